// Trying a tool before it is saved: how a request would route, and a real call.

import { api, parse } from "./api.js";
import { highlighted, outcome } from "./decision.js";
import { confirmFirst } from "./dialog.js";
import { badge, field, fill, form, h, json, notice, plain, select } from "./dom.js";
import { listed, typeOf } from "./tool-parameters.js";

const UNKNOWN = "The call may have happened. It is listed in Audit, to be resolved there.";
const HINTS = { list: "Separated by commas", other: "As JSON", date: "Such as 2026-03-11" };

/** `trial()` gives the tool as it stands, and throws if it is not filled in. */
export function routeTrial(trial) {
  const text = h("input", { required: true, autocomplete: "off" });
  const result = h("div.stack", { "aria-live": "polite" });

  async function route() {
    const body = trial();
    fill(result);
    const decision = await api("POST", "console/registration/route", { ...body, text: text.value });
    const elsewhere = decision.tool !== body.definition.tool;
    fill(
      result,
      h("div", highlighted(decision), outcome(decision)),
      decision.question && h("p.text.dim", `Reach would ask: ${decision.question}`),
      elsewhere &&
        notice("warn", "This request would not go to this tool. If it should, add it as an example."),
    );
  }

  const content = [
    h("h3", "How would a request route?"),
    field("A request", text, "Nothing runs."),
    h("div", h("button.quiet", "Route")),
    result,
  ];
  return { element: form("form.card.stack", route, content), forget: () => fill(result) };
}

export function callTrial(trial) {
  const typed = new Map(); // by parameter, so that values outlast a change of the table
  const [inputs, result] = [h("div.stack"), h("div.stack", { "aria-live": "polite" })];

  function control(name, schema) {
    const values = typeOf(schema) === "boolean" ? [true, false] : schema.enum;
    const [value, oninput] = [typed.get(name) ?? "", (event) => typed.set(name, event.target.value)];
    const pairs = values && ["", ...values.map(plain)].map((one) => [one, one]);
    return pairs ? select(pairs, value, { oninput }) : h("input", { value, oninput, autocomplete: "off" });
  }

  function show({ parameters }) {
    const fields = Object.entries(parameters?.properties ?? {}).map(([name, schema]) =>
      field(name, control(name, schema), HINTS[typeOf(schema)]),
    );
    fill(inputs, fields);
  }

  async function send(body) {
    const given = Object.entries(body.definition.parameters?.properties ?? {})
      .filter(([name]) => typed.get(name)?.trim())
      .map(([name, schema]) => [name, valueOf(typed.get(name).trim(), typeOf(schema), name)]);
    fill(result);
    const sent = api("POST", "console/registration/call", { ...body, arguments: Object.fromEntries(given) });
    fill(result, await sent.then(replied, failed));
  }

  function test() {
    const body = trial();
    if (!body.definition.execution) throw new Error("Give the tool an address first.");
    if (body.definition.effect === "read") return send(body);
    const text = `${body.definition.tool} is a write, and the test call is real: it changes what any call would.`;
    confirmFirst("Make a real call", text, { label: "Call it", work: () => send(body) });
  }

  const content = [h("h3", "Does it work?"), inputs, h("div", h("button.quiet", "Test call")), result];
  return { element: form("form.card.stack", test, content), show };
}

/** Other types are sent as text, which Reach reads as it reads any caller's. */
function valueOf(text, type, name) {
  if (type === "list") return listed(text);
  if (type !== "other" || !/^[[{]/.test(text)) return text;
  try {
    return parse(text);
  } catch {
    throw new Error(`The value of ${name} is not JSON.`);
  }
}

const replied = ({ data }) => [h("p", badge("ok", "good"), " It answered:"), h("pre", json(data, 2))];

const failed = ({ code, message }) =>
  code === "outcome_unknown" ? notice("warn", `${UNKNOWN}\n${message}`) : notice("bad", message);
