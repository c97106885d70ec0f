// Reviewing a change. Nothing can be saved until its effect has been shown.

import { call, outcome, wording } from "./decision.js";
import { dialog } from "./dialog.js";
import { badge, busy, button, count, facts, fill, form, h, json, notify, sentence } from "./dom.js";

const TONES = { broken: "bad", changed: "warn", looked_up: "info", fixed: "good" };
const SOURCES = { example: "a tool's example", feedback: "has feedback", audit: "was asked" };

/** `preview()` gives the effect of what is in `content`, and `save(stamp)` makes the change. */
export function review(title, content, { preview, save, done, label = "Save", atOnce = true }) {
  const effect = h("section.stack", { "aria-label": "Preview", "aria-live": "polite" });
  const saving = button(label, saveShown, { kind: "primary" });
  const actions = h("div.actions", h("button.quiet", "Preview"), saving);
  const editor = form("form.stack", show, content, effect, actions);
  let stamp,
    edits = 0;

  function forget() {
    edits += 1;
    saving.disabled = true;
    fill(effect, h("p.empty", "Preview the change to see what else it would do."));
  }

  async function show() {
    forget();
    const asked = edits;
    fill(effect, h("p.empty", "Routing known requests with and without it…"));
    const found = await preview().catch((error) => {
      const stale = asked !== edits;
      forget();
      if (!stale && box.open) throw error;
    });
    if (asked !== edits) return;
    stamp = found.stamp;
    fill(effect, effectOf(found));
    saving.disabled = false;
  }

  async function saveShown() {
    const { changed, retired } = await save(stamp);
    box.close();
    await done();
    const where = changed.length ? `Saved to ${changed.join(" and ")}.` : "Saved.";
    notify(retired ? `${where} Retired ${count(retired, "template")}.` : where);
  }

  editor.addEventListener("input", forget);
  forget();
  const box = dialog(title, editor);
  if (atOnce && editor.checkValidity()) busy(editor, show);
}

/** In a line: what a change does to the requests whose right call is known. */
export function tally({ others, labelled }) {
  const having = (verdict) => others.filter((one) => one.verdict === verdict).length;
  const [fixed, broken, changed, named] = ["fixed", "broken", "changed", "looked_up"].map(having);
  return [
    badge(`fixes ${fixed}`, fixed ? "good" : "plain"),
    " ",
    badge(`breaks ${broken}`, broken ? "bad" : "plain"),
    ` of ${count(labelled, "labelled request")}`,
    named > 0 && `, looks up a name in ${count(named, "request")}`,
    changed > 0 && `, and changes ${count(changed, "other request")}`,
  ];
}

const shift = ({ before, after }) =>
  facts([
    ["Now", outcome(before)],
    ["After", outcome(after)],
  ]);

function isUnchanged({ before, after }) {
  const [was, becomes] = [before, after].map((one) => json([one.status, one.tool, one.arguments, one.plan]));
  return was === becomes;
}

function effectOf(found) {
  const { subject, others, checked, known, retires, warnings, diffs } = found;
  const all = count(known, "other known request");
  const among = checked < known ? `the ${checked} nearest of ${all}` : all;
  const items = others.map((other) => {
    const source = h("small", SOURCES[other.source], other.times > 1 && `, ${other.times} times`);
    const verdict = badge(other.verdict, TONES[other.verdict]);
    return h("li", h("p", verdict, " ", h("q", other.text), " ", source), shift(other));
  });
  const retired = retires.map((one) =>
    h("li", h("p.text", wording(one.sentence)), h("small", call(one.tool, one.set))),
  );
  const line = (text) => h({ "+": "ins", "-": "del" }[text[0]] ?? "span", `${text}\n`);
  return [
    subject &&
      h(
        "div",
        h("h3", "This request"),
        shift(subject),
        isUnchanged(subject) && h("p.dim", "Saving would not change what this request gets."),
      ),
    retired.length > 0 &&
      h("div", h("h3", "Templates that say otherwise, and will be retired"), h("ul.lines", retired)),
    h(
      "div",
      h("h3", "What else it changes"),
      h("p", `${others.length || "None"} of ${among} would be decided differently.`),
      items.length > 0 && [h("p", tally(found)), h("ul.lines.shifts", items)],
    ),
    warnings.map((warning) => h("p.notice.warn", sentence(warning))),
    Object.entries(diffs).map(([file, lines]) =>
      h("div", h("h3", `Change to ${file}`), h("pre.diff", lines.map(line))),
    ),
  ];
}
