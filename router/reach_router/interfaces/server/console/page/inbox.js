// Requests that went wrong, each a step from its fix.

import { api, get, listing } from "./api.js";
import { teach } from "./change.js";
import { call, highlighted, outcome } from "./decision.js";
import { badge, button, count, empty, facts, h, notify, time } from "./dom.js";
import { proposals } from "./proposals.js";

const TROUBLES = {
  unrouted: ["not understood", "warn"],
  llm: ["needed the LLM"],
  corrected: ["corrected", "info"],
  rejected: ["rejected", "bad"],
};
const ONLY_LEARNED = "A learned template answers this wording. Teach it to make similar ones work too.";

export function inbox() {
  const dismissed = h("input", { type: "checkbox", onchange: () => (proposed.restart(), list.restart()) });
  const list = listing(
    (offset) => get("console/inbox", { offset, dismissed: dismissed.checked }),
    (items, { next, withheld }) => [
      items.length
        ? h("ul.stack", items.map(card))
        : empty(next === null ? "Nothing waits here." : "The commonest are all settled."),
      withheld > 0 && h("p.dim", `Not shown: ${count(withheld, "request")} that may hold a secret.`),
    ],
  );

  function card(item) {
    const { decision } = item;
    const [method, label, said] = dismissed.checked
      ? ["DELETE", "Restore", "Restored."]
      : ["PUT", "Dismiss", "Dismissed."];
    const move = async () => {
      await api(method, `console/dismissals/${item.id}`);
      await list.refresh();
      notify(said);
    };
    const about = decision.text;
    const asked = h(
      "small",
      `asked ${count(item.times, "time")}`,
      item.asked_at && [" · ", time(item.asked_at)],
    );
    const actions = [
      button("Teach…", () => teach(item, list.refresh), { kind: "soft", about }),
      button(label, move, { about }),
    ];
    return h(
      "li.card",
      h("div.row", h("div.verdict", badge(...TROUBLES[item.trouble]), asked), h("div.actions", actions)),
      highlighted(decision),
      facts([
        ["Now", outcome(decision)],
        ["Meant", item.tool && call(item.tool, item.arguments)],
        ["Doubts", decision.issues.map((issue) => issue.message).join(" ")],
      ]),
      decision.stage === "template" && h("p.dim", ONLY_LEARNED),
    );
  }

  const proposed = proposals(() => dismissed.checked, list.refresh);
  const refresh = () => Promise.all([proposed.refresh(), list.refresh()]);
  return [
    h("div.toolbar", h("label.check", dismissed, "Show dismissed"), button("Refresh", refresh)),
    proposed.element,
    h("h2.part", "Requests that went wrong"),
    list.element,
  ];
}
