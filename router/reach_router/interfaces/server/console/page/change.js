// Changing a synonym or adding an example. Nothing can be saved until its effect has been shown.

import { api, get } from "./api.js";
import { call, highlighted, outcome } from "./decision.js";
import { badge, busy, button, count, dialog, facts, field, fill, form, h, notify, plain } from "./dom.js";

const TONES = { broken: "bad", changed: "warn", fixed: "good" };
const SOURCES = { example: "a tool's example", feedback: "has feedback", audit: "was asked" };

/** Opens on the likeliest fix for a request. `tool` and `arguments` are what it meant, if that is known. */
export async function teach({ decision, tool, arguments: meant }, done) {
  const { text, now } = decision;
  const proposal = await api("POST", "console/proposal", { text, now, tool, arguments: meant });
  const fields = synonymFields(proposal);
  const words = h("input", { value: text.replace(/\s+/g, " "), required: true });
  const example = field("Example", words, "Examples serve every tenant. Take out what is personal.");
  const radio = (checked) =>
    h("input", { type: "radio", name: "kind", checked, autofocus: checked, onchange: showKind });
  const [asSynonym, asExample] = [radio(Boolean(proposal.phrase)), radio(!proposal.phrase)];
  const kinds = h(
    "div.kinds",
    { role: "radiogroup", "aria-label": "What to add" },
    h("label", asSynonym, h("b", "Synonym"), h("small", "Some words mean a value")),
    h("label", asExample, h("b", "Example"), h("small", "Requests like this mean a tool")),
  );
  const grid = h("div.fields");

  function showKind() {
    fill(grid, asSynonym.checked ? fields.all : [fields.tool, h("div.wide", example)]);
  }

  function read() {
    if (asSynonym.checked) return { add: fields.read() };
    const chosen = fields.read().tool;
    // The labelled arguments hold only for these very words.
    const labelled = chosen === tool && words.value === words.defaultValue;
    return { example: { tool: chosen, text: words.value, arguments: labelled ? meant : null } };
  }

  showKind();
  const meaning = tool && h("p.dim", "Meant ", call(tool, meant));
  review("Teach", [h("div", highlighted(decision), meaning), kinds, grid], read, done, { text, now });
}

export function editSynonym(old, done) {
  const fields = synonymFields(old ?? {});
  const read = () => ({ add: fields.read(), remove: old });
  review(old ? "Edit a synonym" : "Add a synonym", h("div.fields", fields.all), read, done, {
    atOnce: false,
  });
  document.querySelector("dialog[open] input").focus();
}

export function removeSynonym(old, done) {
  const said = h(
    "p.text",
    h("q", old.phrase),
    " will no longer mean ",
    h("code", `${old.parameter} = ${plain(old.value)}`),
    ` in ${old.tool}.`,
  );
  review("Remove a synonym", said, () => ({ remove: old }), done, { label: "Remove" });
}

/** Free text with suggestions, since a tool may be a glob and a value need not be of an enum. */
function synonymFields(given) {
  const inputs = {},
    lists = {};
  const suggesting = (name, label) => {
    lists[name] = h("datalist", { id: `known-${name}` });
    const value = given[name] == null ? "" : plain(given[name]);
    inputs[name] = h("input", { value, required: true, autocomplete: "off", list: `known-${name}` });
    return h("div", field(label, inputs[name]), lists[name]);
  };
  const all = [
    suggesting("tool", "Tool"),
    suggesting("phrase", "Phrase"),
    suggesting("parameter", "Parameter"),
    suggesting("value", "Value"),
  ];
  const offer = (name, values) =>
    fill(
      lists[name],
      [...new Set(values)].map((value) => h("option", { value: plain(value) })),
    );
  let parameters = [];

  async function findTools() {
    const typed = inputs.tool.value;
    const { items } = await get("console/tools", { words: typed.replaceAll("*", " ").trim() }).catch(() => ({
      items: [],
    }));
    if (typed !== inputs.tool.value) return;
    offer(
      "tool",
      items.map((item) => item.tool),
    );
    parameters = (items[0]?.tool === typed ? items.slice(0, 1) : items).flatMap((item) => item.parameters);
    offer(
      "parameter",
      parameters.map(({ name }) => name),
    );
    offerValues();
  }

  function offerValues() {
    const values = parameters
      .filter(({ name }) => name === inputs.parameter.value)
      .flatMap((one) => one.values);
    offer("value", values);
    inputs.value.placeholder = [...new Set(values)].map(plain).join(", ");
  }

  inputs.tool.addEventListener("input", findTools);
  inputs.parameter.addEventListener("input", offerValues);
  findTools();
  const read = () =>
    Object.fromEntries(Object.entries(inputs).map(([name, input]) => [name, input.value.trim()]));
  return { all, tool: all[0], read };
}

function review(title, content, read, done, { text, now, label = "Save", atOnce = true }) {
  const effect = h("section.stack", { "aria-label": "Preview", "aria-live": "polite" });
  const saving = button(label, save, { kind: "primary" });
  const editor = form(
    "form.stack",
    preview,
    content,
    effect,
    h("div.actions", h("button.quiet", "Preview"), saving),
  );
  let shown,
    edits = 0;

  function forget() {
    edits += 1;
    saving.disabled = true;
    fill(effect, h("p.empty", "Preview the change to see what else it would do."));
  }

  async function preview() {
    forget();
    const [asked, change] = [edits, read()];
    fill(effect, h("p.empty", "Routing known requests with and without it…"));
    const found = await api("POST", "console/preview", { change, text, now }).catch((error) => {
      const stale = asked !== edits;
      forget();
      if (!stale && box.open) throw error;
    });
    if (asked !== edits) return;
    shown = { change, stamp: found.stamp };
    fill(effect, effectOf(found));
    saving.disabled = false;
  }

  async function save() {
    const { changed } = await api("POST", "console/changes", shown);
    box.close();
    await done();
    notify(`Saved to ${changed.join(" and ")}.`);
  }

  editor.addEventListener("input", forget);
  forget();
  const box = dialog(title, editor);
  if (atOnce && editor.checkValidity()) busy(editor, preview);
}

const shift = ({ before, after }) =>
  facts([
    ["Now", outcome(before)],
    ["After", outcome(after)],
  ]);

function effectOf({ subject, others, checked, known, warnings, diffs }) {
  const among =
    checked < known
      ? `the ${checked} nearest of ${count(known, "other known request")}`
      : count(known, "other known request");
  const items = others.map((other) => {
    const source = h("small", SOURCES[other.source], other.times > 1 && `, ${other.times} times`);
    return h(
      "li",
      h("p", badge(other.verdict, TONES[other.verdict]), " ", h("q", other.text), " ", source),
      shift(other),
    );
  });
  const line = (text) => h({ "+": "ins", "-": "del" }[text[0]] ?? "span", `${text}\n`);
  return [
    subject && h("div", h("h3", "This request"), shift(subject)),
    h(
      "div",
      h("h3", "What else it changes"),
      h("p", `${others.length || "None"} of ${among} would be decided differently.`),
      items.length > 0 && h("ul.lines.shifts", items),
    ),
    warnings.map((warning) => h("p.notice.warn", warning)),
    Object.entries(diffs).map(([file, lines]) =>
      h("div", h("h3", `Change to ${file}`), h("pre.diff", lines.map(line))),
    ),
  ];
}
