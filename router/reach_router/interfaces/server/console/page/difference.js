// How two definitions of a tool differ, in the words of its form.

import { h, json, plain, table } from "./dom.js";

const NAMES = {
  tool: "Name",
  description: "Description",
  effect: "Reads or writes",
  examples: "Example requests",
  "execution.url": "Address",
  "execution.method": "Method",
  "execution.auth": "Credential",
  "execution.type": "Connection",
  "parameters.required": "Required parameters",
};

/** Pairs of a dotted path and its values, each as a line of text. */
function flattened(value, path = "") {
  if (value?.constructor === Object)
    return Object.entries(value).flatMap(([key, inner]) => flattened(inner, path ? `${path}.${key}` : key));
  const shown = (item) => (path === "examples" && !item.arguments ? item.text : plain(item));
  return value == null || (path === "pinned" && !value) ? [] : [[path, [value].flat().map(shown)]];
}

const named = (path) =>
  Object.hasOwn(NAMES, path)
    ? NAMES[path]
    : path
        .replace(/^parameters\.properties\.(.+)\.(\w+)$/s, "Parameter $1: $2")
        .replace(/enum$/, "allowed values");

/** Either may be null, for a tool that was added or removed. */
export function difference(old, changed) {
  const [before, after] = [old, changed].map((definition) => new Map(flattened(definition)));
  const rows = [...new Set([...before.keys(), ...after.keys()])].flatMap((path) => {
    const [was, becomes] = [before, after].map((lines) => lines.get(path) ?? []);
    if (json(was) === json(becomes)) return [];
    const cell = (tag, lines, others) => {
      const own = path === "examples" ? lines.filter((line) => !others.includes(line)) : lines;
      return own.length ? h(tag, own.join(path === "examples" ? "\n" : ", ")) : h("span.dim", "–");
    };
    return [[h("b.text", named(path)), cell("del", was, becomes), cell("ins", becomes, was)]];
  });
  return rows.length ? table(["What.lead", "Old", "New"], rows) : h("p.dim", "The two are the same.");
}
