// What waits for a curator's decision: lessons, drafted examples, lookups and changes to a schema.

import { api, get, listing } from "./api.js";
import { call, wording } from "./decision.js";
import { confirmFirst } from "./dialog.js";
import { badge, button, facts, fill, h, notice, sentence } from "./dom.js";
import { review, tally } from "./review.js";

// Each kind's name, and what turning it down does.
const KINDS = {
  lesson: ["lesson", "The lesson will be deleted. Feedback can propose it again."],
  drafts: ["drafted examples", "These drafts will be deleted."],
  lookup: ["lookup", "It will be hidden. Show dismissed brings it back."],
  schema: ["schema change", "It will be hidden. Show dismissed brings it back."],
};

/** `changed` is called once one was accepted, since that may settle other things. */
export function proposals(showsDismissed, changed) {
  let measuring = Promise.resolve(); // one at a time, since each routes hundreds of requests
  const list = listing(
    (offset) => get("console/proposals", { offset, dismissed: showsDismissed() }),
    (items, { problems }) => [
      problems.map((problem) => notice("warn", problem)),
      items.length > 0 && [h("h2.part", "Waiting for your decision"), h("ul.stack", items.map(card))],
    ],
    "Proposals",
  );

  function card(item) {
    const [path, [kind, consequence]] = [`console/proposals/${item.kind}/${item.id}`, KINDS[item.kind]];
    const done = () => Promise.all([list.refresh(), changed()]);
    const preview = (without = []) => api("POST", `${path}/preview`, { without: [...without] });
    const open = () => {
      const without = new Set();
      const save = (stamp) => api("POST", `${path}/accept`, { stamp, without: [...without] });
      const content = [item.tool && call(item.tool), described(item, without)];
      review(`Review: ${kind}`, content, { preview: () => preview(without), save, done, label: "Accept" });
    };
    const work = () => api("DELETE", path).then(() => "Turned down.");
    const refuse = () => confirmFirst(`Turn down: ${kind}`, consequence, { label: "Turn down", work, done });
    const restore = () => api("DELETE", `console/dismissals/${item.id}`).then(list.refresh);
    const effect = h("span", h("span.dim", "Working it out…"));
    measuring = measuring.then(async () => {
      if (!effect.isConnected) return;
      fill(effect, await preview().then(tally, (error) => h("span.problem", sentence(error.message))));
    });
    const about = item.tool ? `${kind} for ${item.tool}` : kind;
    const actions = [
      button("Review…", open, { kind: "soft", about }),
      showsDismissed() ? button("Restore", restore, { about }) : button("Turn down…", refuse, { about }),
    ];
    return h(
      "li.card.stack",
      { "aria-label": about },
      h(
        "div.row",
        h("div.verdict", badge(kind, "info"), item.tool && call(item.tool)),
        h("div.actions", actions),
      ),
      described(item),
      facts([["Effect", effect]]),
    );
  }

  return list;
}

/** With a set in `without`, each draft has a tick, and the set follows those that lack it. */
function described({ kind, message, quotes, doubts }, without) {
  function quote({ id, text, arguments: args }) {
    const words = [kind === "lesson" ? wording(text) : h("q", text), " ", args && h("small", call("", args))];
    if (!(id && without)) return h("li.text", words);
    const oninput = (event) => (event.target.checked ? without.delete(id) : without.add(id));
    return h(
      "li",
      h("label", h("input", { type: "checkbox", checked: true, oninput }), h("span.text", words)),
    );
  }

  return h(
    "div",
    h("p.text", message),
    h("ul.lines.operations", quotes.map(quote)),
    doubts.map((doubt) => h("p.dim", sentence(doubt))),
  );
}
