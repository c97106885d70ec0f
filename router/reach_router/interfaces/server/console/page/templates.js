// What the key's tenant has learned.

import { api, get, listing, searchBox } from "./api.js";
import { call, wording } from "./decision.js";
import { confirmFirst, dialog } from "./dialog.js";
import { badge, button, count, empty, field, h, table, time } from "./dom.js";

const HEADINGS = ["Wording.lead", "State", "Successes.number", "Last used.whole", "Actions.controls"];
const TONES = { active: "good", candidate: "info", pending: "warn", suspended: "warn" };
const NONE = "No template is found. They come from feedback, and from reads that succeed twice.";

export function templates() {
  const words = searchBox("Search templates", () => list.restart());
  const list = listing(
    (offset) => get("console/templates", { words: words.value, offset }),
    (items, { total }) =>
      total
        ? [h("div.card.flush", table(HEADINGS, items.map(row))), h("p.dim", count(total, "template"))]
        : empty(NONE),
  );

  function row({ id, sentence, tool, set, state, taught, agents, successes, used_at }) {
    const action = (label, method, path, consequence, said) => {
      const work = () => api(method, `console/templates/${id}${path}`).then(() => said);
      const text = [h("q", sentence), ` ${consequence}`];
      const ask = () => confirmFirst(`${label} a template`, text, { label, work, done: list.refresh });
      return button(label, ask, { about: sentence });
    };
    const whose = `${state === "pending" ? "proposed by" : "only for"} ${agents.join(", ")}`;
    const origin = taught ? " · taught by feedback" : agents.length > 0 && ` · ${whose}`;
    return [
      [h("p.text", wording(sentence)), h("small", call(tool, Object.keys(set).length ? set : null), origin)],
      badge(state, TONES[state]),
      successes,
      h("small", time(used_at)),
      [
        (state === "pending" || (state === "active" && !taught)) &&
          action("Approve", "POST", "/approve", `will call ${tool} for the whole tenant.`, "Approved."),
        state !== "retired" &&
          action(
            "Retire",
            "POST",
            "/retire",
            "will not be used, and only feedback can bring it back.",
            "Retired.",
          ),
        action(
          "Forget",
          "DELETE",
          "",
          "and its examples will be deleted. It can be learned again.",
          "Forgotten.",
        ),
      ],
    ];
  }

  return [h("div.toolbar", words, button("Export as rules…", exportRules)), list.element];
}

async function exportRules() {
  const { yaml, left_out } = await get("console/templates/rules");
  const text = h("textarea", { rows: 16, readonly: true, autofocus: true }, yaml);
  const note = left_out.length > 0 && h("p.notice.warn", `No rule can express ${left_out.join(", ")}.`);
  dialog(
    "Templates as rules",
    field("The active templates", text, "Save this in rules/, where it serves every tenant."),
    note,
  );
  text.select();
}
