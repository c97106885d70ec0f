// Calls that wait.

import { api, get, listing, session } from "./api.js";
import { call } from "./decision.js";
import { button, confirmFirst, empty, facts, field, h, json, time } from "./dom.js";

export function approvals() {
  const list = listing(
    async () => ({ items: (await get("approvals")).approvals, next: null }),
    (items) => (items.length ? h("ul.stack", items.map(card)) : empty("No call waits.")),
  );

  function card({ reference, agent, tool, arguments: args, approvers, created_at, expires_at }) {
    const about = `${tool} by ${agent}`;
    const decide = (verb, body) => api("POST", `approvals/${reference}/${verb}`, body);
    const approve = () => {
      const text = [call(tool, args), ` will run now, for ${agent}.`];
      confirmFirst(
        "Approve a call",
        text,
        "Approve and run",
        () => decide("approve"),
        list.refresh,
        `Approved, and ${tool} has run.`,
      );
    };
    const reject = () => {
      const reason = h("input", { maxlength: 1000, autofocus: true });
      const work = () => decide("reject", { reason: reason.value });
      const why = field("Reason", reason, `Optional. ${agent} will see it.`);
      confirmFirst(
        "Reject a call",
        [call(tool, args), " will not run."],
        "Reject",
        work,
        list.refresh,
        "Rejected.",
        why,
      );
    };
    const actions =
      agent === session.caller.agent
        ? h("small", "Your own call, which another must decide")
        : [button("Approve…", approve, { kind: "soft", about }), button("Reject…", reject, { about })];
    return h(
      "li.card",
      h(
        "div.row",
        h("div.verdict", call(tool), h("span.dim.text", `by ${agent}`)),
        h("div.actions", actions),
      ),
      h(
        "div.columns",
        facts(Object.entries(args).map(([name, value]) => [name, h("code", json(value))])),
        facts([
          ["Needs", approvers.join(" and ")],
          ["Asked", time(created_at)],
          ["Expires", time(expires_at)],
        ]),
      ),
    );
  }

  return [h("div.toolbar", button("Refresh", list.refresh)), list.element];
}
