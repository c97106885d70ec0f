// Building the page. Strings only ever become text nodes, and the page's policy forbids any other way.

/** `h("td.number", {colspan: 2}, ...children)`. A child that is null, false or "" is left out. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.className = classes.join(" ");
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

export const json = (value, indent) => JSON.stringify(value, null, indent);
export const plain = (value) => (typeof value === "string" ? value : json(value));
export const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
/** Only all is 100%. */
export const percent = (share) =>
  share == null ? "–" : `${Math.min(Math.round(share * 1000), share < 1 ? 999 : 1000) / 10}%`;
export const milliseconds = (ms) => (ms == null ? "–" : `${ms.toFixed(ms < 100 ? 1 : 0)} ms`);
export const empty = (text) => h("p.empty", text);
export const badge = (text, tone = "plain") => h(`span.badge.${tone}`, text.replaceAll("_", " "));
export const bar = (share, label) => h("meter", { value: share, "aria-label": label });
export const field = (label, control, hint) =>
  h("label.field", h("span", label), control, hint && h("small", hint));
export const section = (title, ...content) =>
  h("section.stack", { "aria-label": title }, h("h3", title), content);

/** Pairs of a value and its label. A value that is chosen and not among them is added. */
export function select(pairs, chosen = pairs[0][0], attributes = {}) {
  const all = pairs.some(([value]) => value === chosen) ? pairs : [...pairs, [chosen, chosen]];
  const option = ([value, label]) => h("option", { value, selected: value === chosen }, label);
  return h("select", attributes, all.map(option));
}

/** One of a few choices, each a value, a label and a hint. `value` is the chosen one's. */
export function choices(name, triples, chosen, onchange = () => {}) {
  const choice = ([value, label, hint]) => {
    const radio = h("input", {
      type: "radio",
      name,
      value,
      required: true,
      checked: value === chosen,
      onchange,
    });
    return h("label", radio, h("b", label), h("small", hint));
  };
  const element = h("div.kinds", { role: "radiogroup", "aria-label": name }, triples.map(choice));
  return {
    element,
    get value() {
      return element.querySelector(":checked")?.value;
    },
  };
}

export function time(iso) {
  const shown = new Date(iso).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "medium" });
  return h("time", { datetime: iso }, shown);
}

/** Pairs of a name and a value. Those without a value are left out. */
export function facts(pairs) {
  return h(
    "dl",
    pairs.filter(([, value]) => value).map(([name, value]) => [h("dt", name), h("dd", value)]),
  );
}

/** A heading may end in classes for its column, as in "Calls.number". */
export function table(headings, rows) {
  const columns = headings.map((heading) => heading.split("."));
  const cell = (tag, at, ...content) => h([tag, ...columns[at].slice(1)].join("."), ...content);
  const head = h(
    "tr",
    columns.map(([name], at) => cell("th", at, { scope: "col" }, h("span", name))),
  );
  const body = rows.map((row) =>
    h(
      "tr",
      // On a phone the rows are stacked, and each cell shows its column's name.
      row.map((content, at) => cell("td", at, { "data-label": columns[at][0] }, content)),
    ),
  );
  return h("div.scroll", h("table", h("thead", head), h("tbody", body)));
}

/** The server's messages are clauses, as a log holds them. One that starts with a name is left so. */
export const sentence = (text) =>
  text.replace(
    /^(an?|the|this|these|there|it|no|only|each|someone|cannot)(?= )/,
    (word) => word[0].toUpperCase() + word.slice(1),
  );
export const notice = (tone, text) =>
  h(`p.notice.${tone}`, { role: tone !== "good" && "alert" }, sentence(text));
export const clearNotices = () => document.querySelectorAll(".notices").forEach((within) => fill(within));

/** Only the latest is shown, so that no "Saved" stands beside a later failure. */
export function notify(text, tone = "good") {
  const shown = notice(tone, text);
  const inDialog = [...document.querySelectorAll("dialog[open] .notices")].at(-1);
  clearNotices();
  fill(inDialog ?? document.querySelector(".notices"), shown);
  if (tone === "good") setTimeout(() => shown.remove(), 8000);
  else shown.scrollIntoView({ block: "nearest" });
}

/** Calls `work` once typing has paused. */
export function afterPause(work) {
  let timer;
  return () => {
    clearTimeout(timer);
    timer = setTimeout(work, 150);
  };
}

/** Runs `work` once at a time, and shows its failure. Disabling the control would lose the focus. */
export async function busy(control, work) {
  if (control.hasAttribute("aria-busy")) return;
  control.setAttribute("aria-busy", "true");
  clearNotices();
  try {
    await work();
  } catch (error) {
    notify(error.message, "bad");
  } finally {
    control.removeAttribute("aria-busy");
  }
}

export function button(label, work, { kind = "quiet", about } = {}) {
  const onclick = (event) => busy(event.currentTarget, work);
  return h(`button.${kind}`, { type: "button", onclick, "aria-label": about && `${label}: ${about}` }, label);
}

export function form(selector, work, ...children) {
  const onsubmit = (event) => {
    event.preventDefault();
    busy(event.currentTarget, work);
  };
  return h(selector, { onsubmit }, ...children);
}
