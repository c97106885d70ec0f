// Dialogs. None closes on what was typed into it without asking.

import { button, fill, form, h, notify } from "./dom.js";

/** A modal dialog. The browser keeps the focus within it, and gives it back afterwards. */
export function dialog(title, ...content) {
  const element = h("dialog", { "aria-label": title, onclose: () => element.remove() });
  const stay = button("Keep editing", keepEditing, { kind: "primary" });
  const discard = button("Discard", () => element.close());
  const question = h("p", "Close, and lose what you typed?");
  const leaving = h("div.leaving.row", { hidden: true }, question, h("div.verdict", stay, discard));
  let focused;

  function keepEditing() {
    leaving.hidden = true;
    focused?.focus();
  }

  function leave() {
    if (!element.hasAttribute("data-unsaved")) return element.close();
    focused = document.activeElement;
    leaving.hidden = false;
    stay.focus();
  }

  // Chromium lets a second Escape through whatever `cancel` says, so the key itself is caught too.
  function escape(event) {
    if (event.type === "keydown" ? event.key !== "Escape" || event.isComposing : event.target !== element)
      return;
    event.preventDefault();
    if (leaving.hidden) leave();
    else keepEditing();
  }

  element.addEventListener("keydown", escape);
  element.addEventListener("cancel", escape);
  element.addEventListener("input", () => element.toggleAttribute("data-unsaved", true));
  fill(
    element,
    h("header", h("h2", title), button("Close", leave)),
    leaving,
    h("div.body", content),
    h("div.notices", { role: "status" }),
  );
  document.body.append(element);
  element.showModal();
  return element;
}

/**
 * Asks before `work`, which gives what to say afterwards: a text, or a text and its tone.
 * If it fails, the dialog stays. `done` is called either way.
 */
export function confirmFirst(title, text, { label, work, done = () => {}, fields, narrow = true }) {
  const submit = async () => {
    const said = await work().catch(async (error) => {
      if (error.code) await done(); // without a code, the server was not reached
      throw error;
    });
    box.close();
    await done();
    if (said) notify(...[said].flat());
  };
  const agree = h("button.primary", label); // not focused, or a held Enter would agree
  const box = dialog(title, form("form.stack", submit, h("p.text", text), fields, h("div.actions", agree)));
  box.classList.toggle("narrow", narrow);
}
