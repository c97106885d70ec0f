// Changing a synonym or adding an example.

import { api, get } from "./api.js";
import { call, highlighted } from "./decision.js";
import { button, choices, field, fill, h, percent, plain } from "./dom.js";
import { review } from "./review.js";

const KINDS = [
  ["synonym", "Synonym", "Some words mean a value"],
  ["example", "Example", "Requests like this mean a tool"],
];

/** Opens on the likeliest fix for a request. `tool` and `arguments` are what it meant, if that is known. */
export async function teach({ decision, tool, arguments: meant, rejected }, done) {
  const { text, now } = decision;
  const found = await api("POST", "console/proposal", { text, now, tool, arguments: meant });
  const proposal = found.tool === rejected ? {} : found;
  const fields = synonymFields(proposal);
  const words = h("input", { value: text.replace(/\s+/g, " "), required: true });
  const example = field("Example", words, "Examples serve every tenant. Take out what is personal.");
  const kind = choices("What to add", KINDS, proposal.phrase ? "synonym" : "example", showKind);
  const grid = h("div.fields");

  function showKind() {
    fill(grid, kind.value === "synonym" ? fields.all : [fields.tool, h("div.wide", example)]);
  }

  function read() {
    if (kind.value === "synonym") return { add: fields.read() };
    const chosen = fields.read().tool;
    // The labelled arguments hold only for these very words.
    const labelled = chosen === tool && words.value === words.defaultValue;
    return { example: { tool: chosen, text: words.value, arguments: labelled ? meant : null } };
  }

  showKind();
  kind.element.querySelector(":checked").autofocus = true;
  const meaning = tool && h("p.dim", "Meant ", call(tool, meant));
  const others = decision.candidates.filter((candidate) => candidate.tool !== rejected);
  const content = [h("div", highlighted(decision), meaning), kind.element, grid];
  reviewChange("Teach", [content, !proposal.tool && guesses(others, fields.choose)], read, done, {
    text,
    now,
  });
}

/** Offered and not filled in, since saving a weak guess would teach a mistake. */
function guesses(candidates, choose) {
  const guess = ({ tool, score }) => button(`${tool} (${percent(score)})`, () => choose(tool));
  const said = "Reach cannot tell which tool this means. Choose one only if it is right.";
  return h("div.guesses", h("p.dim", said), h("div.verdict", candidates.slice(0, 3).map(guess)));
}

function reviewChange(title, content, read, done, { text, now, ...options }) {
  const preview = () => api("POST", "console/preview", { change: read(), text, now });
  const save = (stamp) => api("POST", "console/changes", { change: read(), stamp });
  review(title, content, { preview, save, done, ...options });
}

export function editSynonym(old, done) {
  const fields = synonymFields(old ?? {});
  const read = () => ({ add: fields.read(), remove: old });
  reviewChange(old ? "Edit a synonym" : "Add a synonym", h("div.fields", fields.all), read, done, {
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
  reviewChange("Remove a synonym", said, () => ({ remove: old }), done, { label: "Remove" });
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

  function choose(tool) {
    inputs.tool.value = tool;
    inputs.tool.dispatchEvent(new Event("input", { bubbles: true }));
  }

  return { all, tool: all[0], read, choose };
}
