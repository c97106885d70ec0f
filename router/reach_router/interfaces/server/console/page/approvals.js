// Calls that wait, and approved ones that may have happened.

import { api, get, listing, session } from "./api.js";
import { call } from "./decision.js";
import { confirmFirst } from "./dialog.js";
import { button, empty, facts, field, h, json, plain, time } from "./dom.js";
import { ending, resolving } from "./record.js";

const UNKNOWN = "No answer says how it ended. Look in the system behind it before anyone repeats it.";
const REPEATED = "The same call was approved before and may have happened. Resolve that one first.";
const LOST =
  "The server's answer was lost, so the call may have run. Approving it again cannot run it twice.";

const words = ({ text }) =>
  text ? h("p.request", h("q", text)) : h("p.dim", "No request's words are on record.");
const values = (args) =>
  facts(Object.entries(args ?? {}).map(([name, value]) => [name, h("code", plain(value))]));

export function approvals() {
  const list = listing(
    async () => {
      const [{ approvals: items }, unresolved] = await Promise.all([
        get("approvals"),
        get("console/unresolved"),
      ]);
      return { items, unresolved, next: null };
    },
    (items, { unresolved }) => [
      unresolved.length > 0 && h("ul.stack", { "aria-label": "To resolve" }, unresolved.map(unresolvedCard)),
      items.length
        ? h(
            "ul.stack",
            items.map((held) => card(held, unresolved)),
          )
        : empty("No call waits."),
    ],
  );

  function unresolvedCard(run) {
    const heading = h("div.verdict", ending(run), call(run.tool), h("span.dim.text", `by ${run.agent}`));
    const approval = facts([
      ["Approved by", run.approved_by],
      ["Sent", time(run.created_at)],
    ]);
    return h(
      "li.card.warn",
      h("div.row", heading, h("div.actions", resolving(run, list.refresh))),
      words(run),
      h("div.columns", values(run.arguments), approval),
      h("p.notice", UNKNOWN),
    );
  }

  function card(held, unresolved) {
    const { agent, tool, arguments: args, approvers, created_at, expires_at } = held;
    const about = `${tool} by ${agent}`;
    const repeats = unresolved.some((run) => run.tool === tool && json(run.arguments) === json(args));
    const warning = () => repeats && h("p.notice.warn", REPEATED);
    const actions =
      agent === session.caller.agent
        ? h("small", "Your own call, which another must decide")
        : [
            button("Approve…", () => approve(held, warning(), list.refresh), { kind: "soft", about }),
            button("Reject…", () => reject(held, list.refresh), { about }),
          ];
    const terms = facts([
      ["Needs", approvers.join(" and ")],
      ["Asked", time(created_at)],
      ["Expires", time(expires_at)],
    ]);
    return h(
      "li.card",
      h(
        "div.row",
        h("div.verdict", call(tool), h("span.dim.text", `by ${agent}`)),
        h("div.actions", actions),
      ),
      words(held),
      h("div.columns", values(args), terms),
      warning(),
    );
  }

  return [h("div.toolbar", button("Refresh", list.refresh)), list.element];
}

function approve(held, warning, done) {
  const { reference, agent, tool } = held;
  const failed = ({ code, message }) => {
    if (!code) throw new Error(LOST);
    return [message, code === "outcome_unknown" ? "warn" : "bad"];
  };
  const work = () =>
    api("POST", `approvals/${reference}/approve`).then(() => `Approved, and ${tool} has run.`, failed);
  const text = [call(tool, held.arguments), ` will run now, for ${agent}.`];
  const fields = [held.text && words(held), warning];
  confirmFirst("Approve a call", text, { label: "Approve and run", work, done, fields });
}

function reject({ reference, agent, tool, arguments: args }, done) {
  const reason = h("input", { maxlength: 1000, autofocus: true });
  const work = () =>
    api("POST", `approvals/${reference}/reject`, { reason: reason.value }).then(() => "Rejected.");
  const fields = field("Reason", reason, `Optional. ${agent} will see it.`);
  confirmFirst("Reject a call", [call(tool, args), " will not run."], {
    label: "Reject",
    work,
    done,
    fields,
  });
}
