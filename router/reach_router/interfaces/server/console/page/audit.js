// The audit trail, and each tool's health.

import { get, listing, searchBox, session } from "./api.js";
import { call, STAGES } from "./decision.js";
import {
  badge,
  bar,
  button,
  empty,
  field,
  fill,
  h,
  milliseconds,
  percent,
  select,
  table,
  time,
} from "./dom.js";
import { ending, ENDINGS, resolving, showRequest } from "./record.js";

const PAGE = 50;
const TOOLS_SHOWN = 10;
const PHONE = 704;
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
  "outcome_unknown",
  "waiting",
  "rejected",
  "not_routed",
  "forbidden",
  "rate_limited",
  "timeout",
].map((code) => [code, ENDINGS[code]?.[0] ?? code.replaceAll("_", " ")]);

export function audit() {
  const onchange = () => list.restart();
  const period = select(PERIODS, undefined, { onchange });
  const outcome = select([["", "Any"], ...OUTCOMES], "", { onchange });
  const words = searchBox("Search by any word, value or id", onchange);
  const [tool, agent] = [searchBox("Tool id", onchange), searchBox("Agent name", onchange)];
  const health = h("div.stack");
  let stats;

  async function read(until) {
    const since = period.value && new Date(Date.now() - period.value * HOUR).toISOString();
    const filters = { since, tool: tool.value.trim(), agent: agent.value.trim() };
    // A success rate of one outcome would say nothing, so that filter and the search are for the records alone.
    const [{ records }, found] = await Promise.all([
      get("audit", { ...filters, outcome: outcome.value, words: words.value, until, limit: PAGE }),
      until ? { tools: stats } : get("audit/stats", filters),
    ]);
    return {
      items: records,
      stats: found.tools,
      next: records.length === PAGE ? records.at(-1).created_at : null,
    };
  }

  const list = listing(read, (records, page) => {
    stats = page.stats;
    fill(health, !words.value.trim() && !outcome.value && summary(stats));
    const headings = ["Request.lead", "Time.key", "Agent.key", "Outcome.key", "Took.number"];
    const rows = records.map((record) => row(record, records, list.refresh));
    return records.length ? h("div.card.flush", table(headings, rows)) : empty("No record is found.");
  });
  const filters = [
    field("Period", period),
    field("Tool", tool),
    session.isAdmin && field("Agent", agent),
    field("Outcome", outcome),
  ];
  return [
    h("div.toolbar", words, button("Refresh", onchange)),
    h("div.toolbar", filters),
    health,
    list.element,
  ];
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
    "Tool.lead",
    ...["Calls", "Refused", "Failed", "Success rate", "Typical (P50)", "Slow (P95)"].map(
      (name) => `${name}.number`,
    ),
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
        `${sum("failed").toLocaleString("en")} of ${tried.toLocaleString("en")} failed or may have`,
      ),
      tile("Slowest tool (P95)", milliseconds(slowest.p95_ms), tried > 0 && slowest.tool),
    ),
    h(
      "details.card.flush",
      { role: "region", "aria-label": "By tool", open: innerWidth > PHONE }, // there it would bury the records
      h("summary", "By tool"),
      table(headings, rows),
      rest.length > 0 && h("details", h("summary", `${rest.length} more`), table(headings, rest)),
    ),
  ];
}

/** `records` are all that are listed, among which a step may find the words of its request. */
function row(record, records, done) {
  const { action, plan, step, text, decision } = record;
  const isCall = ["ask", "call"].includes(action);
  const what = record.tool && call(record.tool, isCall && !text ? record.arguments : null);
  const said = !isCall && [badge(action), " ", what, " ", record.message];
  const whole = step && records.find((other) => other.request_id === plan);
  const link = step && button(whole?.text ?? "its plan", () => showRequest(plan, done), { kind: "link" });
  return [
    [
      text && h("span.clamp", text),
      h("small.clamp", said || what, decision?.stage === "llm" && ` ${STAGES.llm}`),
      step && h("small.clamp", `Step ${step} of `, link),
      record.approved_by && h("small.clamp", `approved by ${record.approved_by}`),
    ],
    button(time(record.created_at), () => showRequest(record.reference, done, record.request_id), {
      kind: "link",
    }),
    h("span.text", record.agent),
    h("div.ending", ending(record), resolving(record, done)),
    milliseconds(record.duration_ms),
  ];
}
