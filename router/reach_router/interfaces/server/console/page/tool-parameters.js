// A tool's parameters, as a table. What the table cannot show of a schema is kept as it is.

import { parse } from "./api.js";
import { button, fill, h, plain, select, table } from "./dom.js";

const TYPES = {
  text: ["Text", { type: "string" }],
  integer: ["Whole number", { type: "integer" }],
  number: ["Number", { type: "number" }],
  boolean: ["Yes or no", { type: "boolean" }],
  date: ["Date", { type: "string", format: "date" }],
  "date-time": ["Date and time", { type: "string", format: "date-time" }],
  list: ["List of texts", { type: "array", items: { type: "string" } }],
};
const HEADINGS = ["Name", "Type", "Required", "Allowed values", "Description", "Actions.controls"];

export const listed = (text) =>
  text
    .split(/[,;，；、]/)
    .map((item) => item.trim())
    .filter(Boolean);

/** A key of `TYPES`, or "other". */
export function typeOf({ type, format, items, enum: values }) {
  if (type === "string") return ["date", "date-time"].includes(format) ? format : "text";
  if (type === "array") return items?.type === "string" ? "list" : "other";
  if (type === undefined && values?.every((value) => typeof value === "string")) return "text";
  return ["integer", "number", "boolean"].includes(type) ? type : "other";
}

/** `changed` is called when a row comes or goes. */
export function parameterTable(given = { type: "object" }, changed) {
  const [properties, required] = [given.properties ?? {}, given.required ?? []];
  let rows = Object.entries(properties).map(([name, schema]) => row(name, schema, required.includes(name)));
  const holder = h("div.parameters");
  const add = button("Add a parameter", () => {
    show([...rows, row("", TYPES.text[1], true)]);
    rows.at(-1).cells[0].focus();
  });

  function show(wanted) {
    rows = wanted;
    const remove = (doomed) => (show(rows.filter((one) => one !== doomed)), add.focus(), changed());
    const cells = rows.map((one) => [...one.cells, button("Remove", () => remove(one))]);
    fill(holder, rows.length > 0 && table(HEADINGS, cells));
  }

  function read() {
    const all = rows.map((one) => one.read()).filter(({ name }) => name);
    const twice = all.find(({ name }, at) => all.findIndex((other) => other.name === name) !== at);
    if (twice) throw new Error(`Two parameters are named “${twice.name}”.`);
    const needed = all.filter((one) => one.required).map(({ name }) => name);
    const kept = required.filter((name) => needed.includes(name) || !Object.hasOwn(properties, name));
    const names = [...new Set([...kept, ...needed])];
    const schemas = Object.fromEntries(all.map(({ name, schema }) => [name, schema]));
    return {
      ...given,
      properties: all.length || given.properties ? schemas : undefined,
      required: names.length ? names : undefined,
    };
  }

  show(rows);
  return { element: [holder, h("div", add)], read };
}

function row(name, given, isRequired) {
  const was = typeOf(given);
  const input = (label, attributes) =>
    h("input", { "aria-label": label, autocomplete: "off", ...attributes });
  const types = Object.entries(TYPES).map(([type, [label]]) => [type, label]);
  const known = ((was === "list" ? given.items : given).enum ?? []).map(plain).join(", ");
  const cells = [
    input("Parameter's name", { value: name, required: true }),
    select(was === "other" ? [...types, ["other", "Other (see JSON)"]] : types, was, {
      "aria-label": "Type",
    }),
    input("Required", { type: "checkbox", checked: isRequired }),
    input("Allowed values", { value: known, placeholder: "any" }),
    input("Parameter's description", { value: given.description }),
  ];
  const [named, type, required, values, description] = cells;
  const limitValues = () => (values.disabled = !["text", "integer", "number", "list"].includes(type.value));
  type.addEventListener("input", limitValues);
  limitValues();

  function typed(value) {
    if (!["integer", "number"].includes(type.value)) return value;
    if (/^-?(0|[1-9]\d*)$/.test(value) || (type.value === "number" && /^-?(0|[1-9]\d*)\.\d+$/.test(value)))
      return parse(value);
    const kind = TYPES[type.value][0].toLowerCase();
    throw new Error(`“${value}” cannot be an allowed value of ${named.value}, which is a ${kind}.`);
  }

  function read() {
    const schema = { ...(type.value === was ? given : TYPES[type.value][1]) };
    if (description.value !== description.defaultValue || type.value !== was)
      schema.description = description.value.trim() || undefined;
    if (!values.disabled && (values.value !== known || type.value !== was)) {
      const allowed = listed(values.value).map(typed);
      const holder = type.value === "list" ? (schema.items = { ...schema.items }) : schema;
      holder.enum = allowed.length ? allowed : undefined;
    }
    return { name: named.value.trim(), schema, required: required.checked };
  }

  return { cells, read };
}
