// The catalogue, and registering tools.

import { api, get, listing, parse, searchBox, session } from "./api.js";
import {
  badge,
  button,
  confirmFirst,
  count,
  dialog,
  empty,
  facts,
  field,
  form,
  h,
  json,
  notify,
  plain,
  table,
} from "./dom.js";

const STARTER = {
  tool: "weather.get",
  description: "Get the weather forecast for a city",
  effect: "read",
  parameters: {
    type: "object",
    properties: { city: { type: "string", description: "The city" } },
    required: ["city"],
  },
  examples: [{ text: "weather in Lisbon", arguments: { city: "Lisbon" } }],
};

const effect = (tool) => badge(tool.effect, tool.effect === "read" ? "plain" : "warn");
const pathOf = (tool) => `tools/${encodeURIComponent(tool.tool)}`;

export function tools() {
  const words = searchBox("Search tools", () => list.restart());
  const list = listing(
    (offset) => get("console/tools", { words: words.value, offset }),
    (items, { total }) => {
      const headings = ["Tool.key", "Description", "Effect", ...(session.isAdmin ? ["Source.whole"] : [])];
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
  const add =
    session.isAdmin && button("Register a tool…", () => register(STARTER, list.refresh), { kind: "primary" });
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
    parameters.length > 0 && table(["Parameter.key", "Type.whole", "Description"], parameters),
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
          instead(() => register(definition, done)),
        ),
      ),
  );
}

function register(definition, done) {
  const text = h(
    "textarea",
    { rows: 20, spellcheck: "false", required: true, autofocus: true },
    json(definition, 2),
  );
  const submit = async () => {
    let written;
    try {
      written = parse(text.value);
    } catch (error) {
      throw new Error(`This is not JSON: ${error.message}`);
    }
    const { tool } = await api("POST", "tools/register", written);
    box.close();
    await done();
    notify(`Registered ${tool}.`);
  };
  const hint =
    "One tool as JSON, in Reach's, OpenAI's or MCP's form. It replaces a registered tool of the same id.";
  const box = dialog(
    "Register a tool",
    form(
      "form.stack",
      submit,
      field("Definition", text, hint),
      h("div.actions", h("button.primary", "Register")),
    ),
  );
}

function unregister(tool, done) {
  const remove = () => api("DELETE", pathOf(tool));
  confirmFirst(
    "Unregister a tool",
    `No agent will be able to call ${tool.tool}.`,
    "Unregister",
    remove,
    done,
    `Unregistered ${tool.tool}.`,
  );
}
