// A request's records in the audit trail, and resolving a write of unknown outcome.

import { api, get, session } from "./api.js";
import { call, STAGES } from "./decision.js";
import { confirmFirst, dialog } from "./dialog.js";
import { difference } from "./difference.js";
import { badge, button, choices, facts, field, h, milliseconds, time } from "./dom.js";

export const ENDINGS = {
  ok: ["ok", "good"],
  outcome_unknown: ["may have happened", "warn"],
  not_applied: ["had no effect", "bad"],
  not_routed: ["not understood", "warn"],
  waiting: ["waiting for approval", "warn"],
  approved: ["approved", "info"],
  business: ["failed", "bad"],
};
const FINDINGS = [
  ["applied", "It took effect", "Do not repeat it"],
  ["not applied", "It had no effect", "It can be asked for again"],
];

/** A call that was held shows what has become of it. */
export function ending({ approval, error_code }) {
  const code = approval ?? error_code ?? "ok";
  return badge(...(ENDINGS[code] ?? [code, "bad"]));
}

/** The button for a write of unknown outcome, if this key may resolve it. */
export function resolving(record, done) {
  const approves = record.action === "approve";
  const may = session.isAdmin || approves || record.approved_by === session.caller.agent;
  if (record.outcome !== "outcome_unknown" || !may) return null;
  const id = approves ? record.reference : record.request_id;
  return button("Resolve…", () => resolve(id, record, done), { kind: "soft", about: record.tool });
}

function resolve(id, record, done) {
  const finding = choices("What you found", FINDINGS);
  const note = h("input", { maxlength: 1000 });
  const work = async () => {
    await api("POST", `audit/${id}/resolve`, { applied: finding.value === "applied", note: note.value });
    return "Recorded.";
  };
  const text = [
    call(record.tool, record.arguments),
    " was sent, and no answer says how it ended. Look in the system behind it, and record what you find.",
  ];
  const fields = [finding.element, field("Note", note, "Optional. How do you know?")];
  confirmFirst("Resolve a call", text, { label: "Record", work, done, fields });
}

/** The approval and run of a call stand under its reference. Where that cannot be read, `otherwise` is shown. */
export async function showRequest(id, done, otherwise = id) {
  const read = (request) => get(`audit/${request}`);
  const { records } = await read(id ?? otherwise).catch(() => read(otherwise));
  const instead = (work) => () => (box.close(), work());
  const open = (label, other) =>
    other &&
    other !== id &&
    button(
      label,
      instead(() => showRequest(other, done)),
      { kind: "link" },
    );
  const first = records.toSorted((a, b) => new Date(a.created_at) - new Date(b.created_at));
  const box = dialog(
    "Audit record",
    first.map((record) => described(record, open, instead(done))),
  );
}

/** `open(label, id)` gives a link to another request. */
function described(record, open, done) {
  const { action, decision, step, timings_ms: timings } = record;
  const stages = Object.entries(timings ?? {}).map(([stage, ms]) => `${stage} ${milliseconds(ms)}`);
  const how = decision && [`${decision.status} ${STAGES[decision.stage]}`, ...(decision.issues ?? [])];
  const definitions = action.endsWith("register") && record.arguments;
  const heading = [h("b", action.replace("_", " ")), ending(record), h("small", time(record.created_at))];
  return h(
    "section.card",
    h("div.row", h("div.verdict", heading), resolving(record, done)),
    facts([
      ["Request", record.text && h("q", record.text)],
      ["Decision", how?.join(" · ").replaceAll("_", " ")],
      ["Step", step && [step, " ", open("Show its request", record.plan)]],
      [
        definitions ? "Tool" : "Call",
        record.tool && call(record.tool, definitions ? null : record.arguments),
      ],
      ["Approval", step && record.approval && open("Show what became of it", record.reference)],
      ["Version", record.version],
      ["Message", (record.approval ?? "waiting") === "waiting" && record.message],
      ["Agent", `${record.agent} (${record.roles.join(", ")})`],
      ["Conversation", record.conversation],
      ["Policy", record.policy],
      ["Approved by", record.approved_by],
      ["Resolved by", record.resolved_by],
      ["Took", [milliseconds(record.duration_ms), " ", h("small", stages.join(" · "))]],
      ["Request id", h("code", record.request_id)],
    ]),
    definitions && difference(definitions.old, definitions.new),
  );
}
