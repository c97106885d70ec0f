// A tool as a form. What the form cannot show of a definition is kept as it is.

import { api } from "./api.js";
import { afterPause, choices, field, fill, h, notice, section, select } from "./dom.js";
import { parameterTable } from "./tool-parameters.js";

const EFFECTS = [
  ["read", "Read", "It only looks things up"],
  ["write", "Write", "It changes something"],
];
const METHODS = [
  ["", "GET for a read, POST for a write"],
  ...["GET", "POST", "PUT", "PATCH", "DELETE"].map((method) => [method, method]),
];

const oneLine = (text) => String(text).trim().replace(/\s+/g, " ");

export function credentialField({ credentials }, chosen = "", none = "None") {
  const control = select([["", none], ...credentials.map((name) => [name, name])], chosen);
  const hint =
    "The key that is sent with each call. The choices are set by registration.credentials in reach.yaml.";
  return { control, element: field("Credential", control, hint) };
}

/** `allowed` holds the hosts and credentials that a registered tool may use. */
export function toolForm(given, allowed, changed) {
  const name = h("input", { value: given.tool, required: true, autocomplete: "off", autofocus: true });
  const description = h("textarea", { rows: 2, required: true }, given.description);
  const effect = choices(
    "Read or write",
    EFFECTS,
    given.effect && (given.effect === "read" ? "read" : "write"),
  );
  const isHttp = (given.execution?.type ?? "http") === "http";
  const address = isHttp && addressFields(given.execution ?? {}, allowed);
  const parameters = parameterTable(given.parameters, changed);
  const known = new Map((given.examples ?? []).map((example) => [oneLine(example.text ?? example), example]));
  const examples = h("textarea", { rows: 3 }, [...known.keys()].join("\n"));

  function read() {
    const lines = examples.value.split("\n").map(oneLine).filter(Boolean);
    return {
      ...given,
      tool: name.value.trim(),
      description: description.value.trim(),
      effect: given.effect === "idempotent" && effect.value === "write" ? given.effect : effect.value,
      execution: isHttp ? address.read() : given.execution,
      parameters: parameters.read(),
      examples: lines.map((text) => known.get(text) ?? text),
    };
  }

  const element = [
    h(
      "div.fields",
      field("Name", name, "Letters, digits and dots, with no spaces, such as weather.get"),
      field("Description", description, "What it does, in the words that people would use"),
    ),
    effect.element,
    section(
      "Where it runs",
      isHttp
        ? address.element
        : h("p.dim", `It runs as “${given.execution.type}”, which the JSON view shows.`),
    ),
    section("Parameters", h("p.dim", "The values that a request gives it."), parameters.element),
    field("Example requests", examples, "One a line, as people would ask. Three or more help most."),
  ];
  return { element, read };
}

function addressFields(given, allowed) {
  const url = h("input", { value: given.url, inputmode: "url", autocomplete: "off" });
  const method = select(METHODS, given.method ?? "");
  const credential = credentialField(allowed, given.auth ?? "");
  const verdict = h("div.wide", { "aria-live": "polite" });
  const hosts = allowed.hosts.length
    ? `Allowed hosts: ${allowed.hosts.join(", ")}.`
    : "No host is allowed yet: list them under registration.hosts in reach.yaml.";

  async function check() {
    const asked = { url: url.value.trim(), auth: credential.control.value || null };
    const found = asked.url && (await api("POST", "console/registration/address", asked).catch(() => null));
    if (asked.url !== url.value.trim()) return;
    fill(verdict, found?.problem && notice("bad", found.problem));
    verdict.hidden = !found?.problem;
  }

  function read() {
    if (!url.value.trim()) return undefined;
    const auth = credential.control.value || undefined;
    const execution = {
      type: "http",
      ...given,
      url: url.value.trim(),
      method: method.value || undefined,
      auth,
    };
    // Another credential is presented as the one before it was.
    const { [given.auth]: way, ...others } = given.credentials ?? {};
    if (way && auth !== given.auth) execution.credentials = auth ? { ...others, [auth]: way } : others;
    return execution;
  }

  url.addEventListener("input", afterPause(check));
  credential.control.addEventListener("input", check);
  check();
  const hint = `Such as https://api.example/weather/{city}, where {city} is a parameter. ${hosts}`;
  const fields = [
    h("div.wide", field("Address", url, hint)),
    verdict,
    field("Method", method),
    credential.element,
  ];
  return { element: h("div.fields", fields), read };
}
