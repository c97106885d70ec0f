// The audit trail, and each tool's health.

import { get, listing, searchBox, session } from "./api.js";
import { call } from "./decision.js";
import {
  badge,
  bar,
  button,
  dialog,
  empty,
  facts,
  field,
  fill,
  h,
  milliseconds,
  options,
  percent,
  table,
  time,
} from "./dom.js";

const PAGE = 50;
const TOOLS_SHOWN = 10;
const HOUR = 3_600_000;
const PERIODS = [
  [24, "Past 24 hours"],
  [1, "Past hour"],
  [168, "Past 7 days"],
  [720, "Past 30 days"],
  ["", "All time"],
];
const OUTCOMES = [
  "ok",
  "failed",
  "not_routed",
  "forbidden",
  "approval_required",
  "rate_limited",
  "timeout",
  "outcome_unknown",
];
const NOT_FAILURES = ["not_routed", "approval_required"];

const outcome = ({ error_code: code }) =>
  code ? badge(code, NOT_FAILURES.includes(code) ? "warn" : "bad") : badge("ok", "good");

export function audit() {
  const onchange = () => list.restart();
  const period = h("select", { onchange }, options(PERIODS));
  const ending = h(
    "select",
    { onchange },
    options([["", "Any"], ...OUTCOMES.map((code) => [code, code.replaceAll("_", " ")])]),
  );
  const [tool, agent] = [searchBox("Tool id", onchange), searchBox("Agent name", onchange)];
  const health = h("div.stack");
  let stats;

  async function read(until) {
    const since = period.value && new Date(Date.now() - period.value * HOUR).toISOString();
    const filters = { since, tool: tool.value.trim(), agent: agent.value.trim() };
    // A success rate of one outcome would say nothing, so that filter is for the records alone.
    const [{ records }, found] = await Promise.all([
      get("audit", { ...filters, outcome: ending.value, until, limit: PAGE }),
      until ? { tools: stats } : get("audit/stats", filters),
    ]);
    return {
      items: records,
      stats: found.tools,
      next: records.length === PAGE ? records.at(-1).created_at : null,
    };
  }

  const list = listing(read, (records, page) => {
    fill(health, summary((stats = page.stats)));
    const headings = ["Time.key", "Agent.key", "Request", "Outcome", "Took.number"];
    return records.length
      ? h("div.card.flush", table(headings, records.map(row)))
      : empty("No record is found.");
  });
  const filters = [
    field("Period", period),
    field("Tool", tool),
    session.isAdmin && field("Agent", agent),
    field("Outcome", ending),
  ];
  return [h("div.toolbar", filters, button("Refresh", onchange)), health, list.element];
}

function summary(tools) {
  if (!tools.length) return null;
  const sum = (key) => tools.reduce((total, one) => total + one[key], 0);
  const tried = sum("ok") + sum("failed");
  const slowest = tools.reduce((worst, one) => (one.p95_ms > worst.p95_ms ? one : worst));
  const tile = (name, figure, note) => h("div.card.tile", h("small", name), h("b", figure), h("small", note));
  const rows = [...tools]
    .sort((a, b) => b.calls - a.calls)
    .map((one) => [
      h("code", one.tool),
      one.calls,
      one.refused,
      one.failed,
      [
        one.success_rate !== null && bar(one.success_rate, `Success rate of ${one.tool}`),
        h("span.share", percent(one.success_rate)),
      ],
      milliseconds(one.p50_ms),
      milliseconds(one.p95_ms),
    ]);
  const headings = [
    "Tool",
    ...["Calls", "Refused", "Failed", "Success rate", "P50", "P95"].map((name) => `${name}.number`),
  ];
  const rest = rows.splice(TOOLS_SHOWN);
  return [
    h(
      "div.tiles",
      tile(
        "Calls",
        sum("calls").toLocaleString("en"),
        `${sum("refused").toLocaleString("en")} refused before they ran`,
      ),
      tile(
        "Success rate",
        percent(tried ? sum("ok") / tried : null),
        `${sum("failed").toLocaleString("en")} of ${tried.toLocaleString("en")} failed`,
      ),
      tile("Highest P95", milliseconds(slowest.p95_ms), tried > 0 && slowest.tool),
    ),
    h(
      "section.card.flush",
      { "aria-label": "By tool" },
      table(headings, rows),
      rest.length > 0 && h("details", h("summary", `${rest.length} more`), table(headings, rest)),
    ),
  ];
}

function row(record) {
  const what = record.tool && call(record.tool, record.text ? null : record.arguments);
  const verb = !["ask", "call"].includes(record.action) && [badge(record.action), " "];
  return [
    button(time(record.created_at), () => show(record), { kind: "link" }),
    h("span.text", record.agent),
    [record.text && h("span.clamp", record.text), h("small.clamp", verb, what || (verb && record.message))],
    outcome(record),
    milliseconds(record.duration_ms),
  ];
}

async function show({ request_id, reference }) {
  // The approval and run of a call stand under its reference, which an approver may not be able to read.
  const read = (id) => get(`audit/${id}`);
  const { records } = await (reference ? read(reference).catch(() => read(request_id)) : read(request_id));
  dialog("Audit record", records.map(described));
}

function described(record) {
  const { decision, timings_ms: timings } = record;
  const stages = Object.entries(timings ?? {})
    .map(([stage, ms]) => `${stage} ${milliseconds(ms)}`)
    .join(" · ");
  return h(
    "section.card",
    h("div.verdict", h("b", record.action), outcome(record), h("small", time(record.created_at))),
    facts([
      ["Request", record.text && h("q", record.text)],
      [
        "Decision",
        decision && [`${decision.status} by ${decision.stage}`, ...(decision.issues ?? [])].join(" · "),
      ],
      ["Call", record.tool && call(record.tool, record.arguments)],
      ["Version", record.version],
      ["Message", record.message],
      ["Agent", `${record.agent} (${record.roles.join(", ")})`],
      ["Conversation", record.conversation],
      ["Policy", record.policy],
      ["Approved by", record.approved_by],
      ["Took", [milliseconds(record.duration_ms), " ", h("small", stages)]],
      ["Request id", h("code", record.request_id)],
    ]),
  );
}
