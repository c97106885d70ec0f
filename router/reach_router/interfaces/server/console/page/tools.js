// The catalogue.

import { api, get, listing, searchBox, session } from "./api.js";
import { confirmFirst, dialog } from "./dialog.js";
import { badge, button, count, empty, facts, h, json, plain, table } from "./dom.js";
import { uploadOpenApi } from "./openapi.js";
import { editTool } from "./tool-editor.js";

const effect = (tool) => badge(tool.effect, tool.effect === "read" ? "plain" : "warn");
const pathOf = (tool) => `tools/${encodeURIComponent(tool.tool)}`;

export function tools() {
  const words = searchBox("Search tools", () => list.restart());
  const list = listing(
    (offset) => get("console/tools", { words: words.value, offset }),
    (items, { total }) => {
      const headings = [
        "Tool.key.lead",
        "Description",
        "Effect",
        ...(session.isAdmin ? ["Source.whole"] : []),
      ];
      const rows = items.map((tool) => {
        const name = button(tool.tool, () => show(tool, list.refresh), { kind: "link" });
        return [
          name,
          h("span.clamp", tool.description),
          effect(tool),
          h("small", tool.file ?? "registered"),
        ].slice(0, headings.length);
      });
      return total
        ? [h("div.card.flush", table(headings, rows)), h("p.dim", count(total, "tool"))]
        : empty("No tool is found.");
    },
  );
  const add = session.isAdmin && [
    button("Import from OpenAPI…", () => uploadOpenApi(list.refresh)),
    button("Add a tool…", () => editTool(null, list.refresh), { kind: "primary" }),
  ];
  return [h("div.toolbar", words, add), list.element];
}

async function show(tool, done) {
  const definition = await get(pathOf(tool));
  const parameters = tool.parameters.map(({ name, type, required, description, values }) => [
    h("code", name),
    [type, required && [" ", badge("required", "info")]],
    [
      h("div.text", description),
      type !== "boolean" && values.length > 0 && h("small", values.map(plain).join(" · ")),
    ],
  ]);
  const examples = (definition.examples ?? []).map((example) => h("li", h("q", example.text)));
  const instead = (open) => () => (box.close(), open());
  const box = dialog(
    tool.tool,
    h("p.text", tool.description),
    facts([
      ["Effect", effect(tool)],
      ["Version", definition.version],
      ["Owner", definition.owner],
      ["Tags", definition.tags?.join(", ")],
      ["Defined in", tool.file],
    ]),
    parameters.length > 0 && table(["Parameter.key.lead", "Type.whole", "Description"], parameters),
    examples.length > 0 && h("div", h("h3", "Examples"), h("ul.lines", examples)),
    h("details", h("summary", "Definition"), h("pre", json(definition, 2))),
    tool.file === null &&
      h(
        "div.actions",
        button(
          "Unregister…",
          instead(() => unregister(tool, done)),
        ),
        button(
          "Edit…",
          instead(() => editTool(definition, done)),
        ),
      ),
  );
}

function unregister(tool, done) {
  const work = () => api("DELETE", pathOf(tool)).then(() => `Unregistered ${tool.tool}.`);
  const text = `No agent will be able to call ${tool.tool}.`;
  confirmFirst("Unregister a tool", text, { label: "Unregister", work, done });
}
