// Routing a request, and showing why.

import { api, session } from "./api.js";
import { teach } from "./change.js";
import { call, highlighted, hueOf, STAGES, status } from "./decision.js";
import {
  badge,
  bar,
  button,
  empty,
  facts,
  fill,
  form,
  h,
  json,
  milliseconds,
  percent,
  plain,
  table,
} from "./dom.js";

export function tryOut() {
  const placeholder = "Ask as an agent would, in English or Chinese";
  const text = h("input", {
    "aria-label": "Request",
    placeholder,
    required: true,
    autocomplete: "off",
    "data-first": true,
  });
  const result = h("div.stack", { "aria-live": "polite" });

  async function show(path, body) {
    const decision = await api("POST", path, body).catch((error) => {
      if (!body.answer) fill(result); // it was of another request
      throw error;
    });
    const untaken = decision.issues.some(({ code }) => code === "unusable_answer") ? body.answer : null;
    const again = () => show("route", { text: decision.text }).then(() => text.focus());
    const answer = (words) =>
      show("resume", { decision, answer: words }).then(() => (result.querySelector("input") ?? text).focus());
    const fix = session.isAdmin && button("Teach…", () => teach({ decision }, again));
    fill(
      result,
      h(
        "section.card",
        h("div.row", verdict(decision), fix),
        highlighted(decision),
        question(decision, answer, untaken),
      ),
      decision.plan && card("Plan", steps(decision)),
      h(
        "div.columns",
        h("div.stack", card("Arguments", argumentsOf(decision)), card("Doubts", doubts(decision))),
        h("div.stack", card("Candidates", candidates(decision)), card("Trace", trace(decision))),
      ),
    );
  }

  const route = () => show("route", { text: text.value });
  return [form("form.toolbar.large", route, text, h("button.primary", "Route")), result];
}

const card = (title, content) => h("section.card", { "aria-label": title }, h("h2", title), content);

function verdict(decision) {
  const how = decision.tool && `${percent(decision.confidence)} sure · `;
  return h(
    "div.verdict",
    status(decision),
    decision.tool && call(decision.tool),
    h("span.dim", how, STAGES[decision.stage]),
  );
}

function question(decision, answer, value) {
  if (!decision.question) return null;
  const words = h("input", {
    "aria-label": "Answer",
    placeholder: "Answer",
    value,
    required: true,
    autocomplete: "off",
  });
  return form(
    "form.question",
    () => answer(words.value),
    h("p.text", decision.question),
    words,
    h("button.quiet", "Go on"),
  );
}

function steps({ plan, arguments: stated }) {
  const code = (value) => value != null && h("code", plain(value));
  const rows = plan.steps.map((step) => [
    step.id,
    call(step.tool, step.arguments),
    facts([
      ["For each", code(step.forEach)],
      ["When", code(step.when)],
      ["After", step.after?.join(", ")],
    ]),
  ]);
  const inputs = Object.entries(plan.inputs)
    .filter(([name]) => !Object.hasOwn(stated, name))
    .map(([name, value]) => [name, code(value)]);
  return [table(["Step", "Call", "Runs.key"], rows), facts(inputs)];
}

/** With dotted names, as the trace has them. */
function flattened(args, origins, prefix = "") {
  return Object.entries(args).flatMap(([key, value]) => {
    const name = prefix + key;
    const nests =
      Object.keys(origins).some((known) => known.startsWith(`${name}.`)) && value?.constructor === Object;
    return nests ? flattened(value, origins, `${name}.`) : [[name, value]];
  });
}

function argumentsOf(decision) {
  const origins = decision.trace.arguments;
  const rows = flattened(decision.arguments, origins).map(([name, value]) => {
    const origin = Object.hasOwn(origins, name) && origins[name];
    const label = h(origin ? `span.name.${hueOf(decision, name)}` : "span.name", name);
    return [
      label,
      h("code", json(value)),
      origin && [origin.words && h("q", origin.words), " ", h("small", origin.source)],
    ];
  });
  rows.push(...decision.missing.map((name) => [h("span.name", name), badge("missing", "warn"), ""]));
  return rows.length ? table(["Parameter", "Value", "Read from"], rows) : empty("None.");
}

function doubts({ issues }) {
  const items = issues.map(({ code, message }) => h("li", badge(code, "warn"), " ", h("span.text", message)));
  return items.length ? h("ul.lines", items) : empty("None.");
}

function candidates(decision) {
  const rows = decision.candidates.map(({ tool, score }) =>
    h(
      tool === decision.tool ? "li.chosen" : "li",
      h("code", tool),
      bar(score, tool),
      h("span.number", score.toFixed(2)),
    ),
  );
  return rows.length ? h("ol.candidates", rows) : empty("None.");
}

function trace({ trace: { nearest_example, template, llm, timings_ms } }) {
  return facts([
    ["Nearest example", nearest_example && h("q", nearest_example)],
    ["Template", template && h("code", template)],
    ["LLM", llm && `${llm.model}, ${llm.input_tokens} tokens in and ${llm.output_tokens} out`],
    [
      "Time",
      Object.entries(timings_ms).map(([stage, ms]) => [h("span.whole", `${stage} ${milliseconds(ms)}`), " "]),
    ],
  ]);
}
