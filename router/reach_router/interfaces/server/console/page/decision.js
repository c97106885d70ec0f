// A decision, as the views show it.

import { badge, h, json } from "./dom.js";

const TONES = { ready: "good", plan: "good", needs_input: "warn", ambiguous: "warn" };
const HUES = 5;

export const STAGES = {
  rule: "by a rule",
  template: "by a learned template",
  retrieval: "by its meaning",
  llm: "by the LLM",
};

export const status = (decision) => badge(decision.status, TONES[decision.status]);

export function call(tool, args) {
  const written = Object.entries(args ?? {}).map(([name, value]) => `${name}: ${json(value)}`);
  return h("code.call", h("b", tool), args && `(${written.join(", ")})`);
}

export function outcome(decision) {
  const steps = decision.plan?.steps.map((step) => step.tool).join(", then ");
  const made = decision.tool ? call(decision.tool, decision.arguments) : steps && h("code", steps);
  const how = decision.stage === "template" && [" ", h("small", STAGES.template)];
  return h("span.outcome", status(decision), made, how);
}

/** A template's wording, with its gaps marked. */
export const wording = (sentence) =>
  sentence.split(/(\{[^{}]+\})/).map((part, at) => (at % 2 ? h("span.name.hue0", part) : part));

/** The class that colours an argument, in the text and beside its name. */
export function hueOf(decision, name) {
  const origins = decision.trace.arguments;
  const starts = [...new Set(Object.values(origins).map((origin) => origin.start))].sort((a, b) => a - b);
  return `hue${starts.indexOf(origins[name].start) % HUES}`;
}

/** The request, with each argument's words marked and named, and the doubted words underlined. */
export function highlighted(decision) {
  const letters = [...decision.text]; // the server counts code points
  const owners = letters.map(() => []);
  const doubted = letters.map(() => false);
  const spans = Object.entries(decision.trace.arguments).filter(
    ([, { start, end, words }]) => letters.slice(start, end).join("") === words,
  );
  // The widest first, so that one within another, as a currency within an amount, keeps its own words.
  for (const [, { start, end }] of spans.toSorted(([, a], [, b]) => b.end - b.start - (a.end - a.start))) {
    const alike = spans.filter(([, other]) => other.start === start && other.end === end);
    owners.fill(
      alike.map(([name]) => name),
      start,
      end,
    );
  }
  for (const { words } of decision.issues) {
    const start = words ? placeOf(words, decision.text) : -1;
    if (start >= 0) doubted.fill(true, start, start + [...words].length);
  }
  const runs = [];
  letters.forEach((letter, at) => {
    const look = json([owners[at], doubted[at]]);
    if (runs.at(-1)?.look === look) runs.at(-1).text += letter;
    else runs.push({ look, text: letter, names: owners[at], doubted: doubted[at] });
  });
  return h(
    "p.request",
    runs.map(({ text, names, doubted }) => {
      const words = doubted ? h("u", text) : text;
      return names.length
        ? h(`mark.${hueOf(decision, names[0])}`, { "data-name": names.join(" · ") }, words)
        : words;
    }),
  );
}

/** A doubt has no offsets, so "or" is sought as a word before it is sought within "order". */
function placeOf(words, text) {
  const escaped = words.replace(/[.*+?^${}()|[\]\\]/g, "\\$&");
  const whole = text.search(new RegExp(`(?<!\\w)${escaped}(?!\\w)`));
  const at = whole >= 0 ? whole : text.indexOf(words);
  return at < 0 ? -1 : [...text.slice(0, at)].length;
}
