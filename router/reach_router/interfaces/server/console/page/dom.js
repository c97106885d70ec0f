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
export const options = (pairs) => pairs.map(([value, label]) => h("option", { value }, label));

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
      row.map((content, at) => cell("td", at, content)),
    ),
  );
  return h("div.scroll", h("table", h("thead", head), h("tbody", body)));
}

export function notify(text, tone = "good") {
  const notice = h(`p.notice.${tone}`, { role: tone === "bad" && "alert" }, text);
  const within = document.querySelector("dialog[open] .notices") ?? document.querySelector(".notices");
  fill(within, notice);
  if (tone === "bad") notice.scrollIntoView({ block: "nearest" });
  else setTimeout(() => notice.remove(), 8000);
}

/** Runs `work` once at a time, and shows its failure. Disabling the control would lose the focus. */
export async function busy(control, work) {
  if (control.hasAttribute("aria-busy")) return;
  control.setAttribute("aria-busy", "true");
  document.querySelectorAll(".notices .bad").forEach((notice) => notice.remove());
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

/** A modal dialog. The browser keeps the focus within it, and gives it back on Escape. */
export function dialog(title, ...content) {
  const element = h("dialog", { "aria-label": title, onclose: () => element.remove() });
  const close = button("Close", () => element.close());
  fill(
    element,
    h("header", h("h2", title), close),
    h("div.body", content),
    h("div.notices", { role: "status" }),
  );
  document.body.append(element);
  element.showModal();
  return element;
}

/** Asks before `work`. Afterwards it calls `done`, even on a failure, and says `said`. */
export function confirmFirst(title, text, label, work, done, said, ...fields) {
  const submit = async () => {
    try {
      await work();
    } finally {
      box.close();
      await done();
    }
    notify(said);
  };
  const agree = h("button.primary", label); // not focused, or a held Enter would agree
  const box = dialog(title, form("form.stack", submit, h("p.text", text), fields, h("div.actions", agree)));
  box.classList.add("narrow");
}
