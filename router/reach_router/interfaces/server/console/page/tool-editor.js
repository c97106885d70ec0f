// Adding or editing a tool, as a form or as JSON.

import { get, parse } from "./api.js";
import { dialog } from "./dialog.js";
import { button, field, fill, form, h, json, section } from "./dom.js";
import { register } from "./registration.js";
import { toolForm } from "./tool-form.js";
import { callTrial, routeTrial } from "./tool-trials.js";

/** With no `known` definition, the tool is a new one. */
export async function editTool(known, done) {
  const allowed = await get("console/registration");
  const editor = form("form.stack", save);
  const views = { Form: (given) => toolForm(given, allowed, edited), JSON: jsonView };
  const tabs = Object.keys(views).map((name) => button(name, () => show(name, view.read())));
  const [routing, calling] = [routeTrial(trial), callTrial(trial)];
  let view;

  function show(name, definition) {
    try {
      view = views[name](definition);
    } catch {
      throw new Error("The form cannot show this JSON. Save it, or mend it here.");
    }
    fill(editor, view.element);
    for (const tab of tabs) tab.ariaPressed = tab.textContent === name;
    calling.show(definition);
  }

  function edited() {
    routing.forget();
    try {
      calling.show(view.read());
    } catch {
      // It is half typed. Saving or trying it will say what is wrong.
    }
  }

  function trial() {
    if (!editor.reportValidity()) throw new Error("Fill in the marked field first.");
    return { definition: view.read(), replaces: known?.tool };
  }

  function save() {
    return register([trial()], () => (box.close(), done()));
  }

  editor.id = "tool";
  editor.addEventListener("input", edited);
  show("Form", known ?? {});
  const box = dialog(
    known ? `Edit ${known.tool}` : "Add a tool",
    h("div.tabs", tabs),
    editor,
    section("Try it before saving", h("div.trials", routing.element, calling.element)),
    h("div.actions", h("button.primary", { form: editor.id }, "Save")),
  );
  box.classList.add("broad");
}

function jsonView(given) {
  const text = h("textarea.code", { rows: 22, spellcheck: "false", required: true }, json(given, 2));

  function read() {
    let written;
    try {
      written = parse(text.value);
    } catch (error) {
      throw new Error(`This is not JSON: ${error.message}`);
    }
    if (written?.constructor !== Object) throw new Error("A tool is one JSON object, which starts with {.");
    return inOwnForm(written);
  }

  return { element: field("Definition", text, "The same tool, in Reach's, OpenAI's or MCP's form."), read };
}

/** With the keys under which the form looks for things. */
function inOwnForm(written) {
  const { type, function: inner, ...outer } = written;
  const flat = type === "function" ? { ...outer, ...inner } : written;
  const { name, id, inputSchema, input_schema, ...rest } = flat;
  const effect = rest.effect?.toLowerCase?.() ?? (flat.annotations?.readOnlyHint ? "read" : undefined);
  return {
    tool: name ?? id,
    parameters: inputSchema ?? input_schema,
    ...rest,
    effect: effect ?? rest.effect,
  };
}
