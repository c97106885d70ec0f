// Making tools of an OpenAPI document's operations.

import { api, get } from "./api.js";
import { dialog } from "./dialog.js";
import { afterPause, badge, button, count, empty, field, fill, form, h, notice, sentence } from "./dom.js";
import { register } from "./registration.js";
import { credentialField } from "./tool-form.js";

export async function uploadOpenApi(done) {
  const allowed = await get("console/registration");
  const file = h("input", { type: "file", accept: ".json,.yaml,.yml", required: true, onchange: read });
  const server = h("input", { inputmode: "url", autocomplete: "off", oninput: afterPause(read) });
  const credential = credentialField(allowed, "", "As the document says");
  const found = h("div.stack", { "aria-live": "polite" });
  const ticked = new Set(); // by id, so that ticks outlast a change of the address
  let usable = [],
    latest;

  async function read() {
    const mine = (latest = Symbol());
    usable = [];
    if (!file.files.length) return fill(found);
    fill(found, empty("Reading it…"));
    try {
      const options = { base_url: server.value.trim() || null, auth: credential.control.value || null };
      const document = { name: file.files[0].name, text: await textOf(file.files[0]) };
      const reply = await api("POST", "console/registration/openapi", { ...document, ...options });
      if (mine === latest) show(reply);
    } catch (error) {
      if (mine === latest) fill(found, notice("bad", error.message), h("div", button("Try again", read)));
    }
  }

  function show(reply) {
    const { title, operations, skipped } = reply;
    usable = operations.filter(({ problem }) => !problem).map(({ definition }) => definition);
    const tickAll = () => (usable.forEach(({ tool }) => ticked.add(tool)), show(reply));
    const heading = h("h3", `${title || "The document"}: ${count(operations.length, "operation")}`);
    fill(
      found,
      h("div.row", heading, usable.length > 1 && button("Tick all", tickAll)),
      h("ul.lines.operations", operations.map(operation)),
      skipped.length > 0 && notice("warn", ["Left out:", ...skipped].join("\n")),
    );
  }

  function operation({ definition: { tool, description, effect, execution }, path, problem, exists }) {
    const onchange = (event) => (event.target.checked ? ticked.add(tool) : ticked.delete(tool));
    const tick = h("input", {
      type: "checkbox",
      checked: !problem && ticked.has(tool),
      disabled: Boolean(problem),
      onchange,
    });
    const marks = [
      badge(effect === "read" ? "read" : "write", effect === "read" ? "plain" : "warn"),
      exists && badge("name taken", "info"),
    ];
    const name = h("span.verdict", h("b.text", tool), marks, h("code.dim", `${execution.method} ${path}`));
    return h(
      "li",
      h("label", tick, name, h("span.clamp", description), problem && h("small.problem", sentence(problem))),
    );
  }

  function save() {
    const tools = usable.filter(({ tool }) => ticked.has(tool)).map((definition) => ({ definition }));
    if (!tools.length) throw new Error("Tick the operations that should become tools.");
    return register(tools, () => (box.close(), done()));
  }

  credential.control.addEventListener("input", read);
  const fields = h(
    "div.fields",
    h("div.wide", field("OpenAPI document", file, "Version 3, as one JSON or YAML file.")),
    field("Server's address", server, "Leave it empty to use the document's own."),
    credential.element,
  );
  const actions = h("div.actions", h("button.primary", "Add the ticked"));
  const box = dialog("Import from OpenAPI", form("form.stack", save, fields, found, actions));
}

/** Windows saves "Unicode" as UTF-16, which its first two bytes betray. */
async function textOf(file) {
  const bytes = new Uint8Array(await file.arrayBuffer());
  const encoding = { "255,254": "utf-16le", "254,255": "utf-16be" }[bytes.slice(0, 2).join()] ?? "utf-8";
  try {
    return new TextDecoder(encoding, { fatal: true }).decode(bytes);
  } catch {
    throw new Error(`${file.name} is not UTF-8 text. Save it as UTF-8, and choose it again.`);
  }
}
