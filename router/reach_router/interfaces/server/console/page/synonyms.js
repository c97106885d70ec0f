// The synonym tables, a row for each phrase.

import { get, listing, searchBox } from "./api.js";
import { editSynonym, removeSynonym } from "./change.js";
import { button, count, empty, h, plain, table } from "./dom.js";

const HEADINGS = ["Phrase.lead", "Means", "Tool.key", "File.whole", "Actions.controls"];

export function synonyms() {
  const words = searchBox("Search synonyms", () => list.restart());
  const list = listing(
    (offset) => get("console/synonyms", { words: words.value, offset }),
    (items, { total }) =>
      total
        ? [h("div.card.flush", table(HEADINGS, items.map(row))), h("p.dim", count(total, "phrase"))]
        : empty("No synonym is found."),
  );

  function row({ synonym, file }) {
    const about = synonym.phrase;
    return [
      h("b.text", about),
      h("code", `${synonym.parameter} = ${plain(synonym.value)}`),
      h("code", synonym.tool),
      h("small", file),
      [
        button("Edit", () => editSynonym(synonym, list.refresh), { about }),
        button("Remove", () => removeSynonym(synonym, list.refresh), { about }),
      ],
    ];
  }

  const add = button("Add a synonym…", () => editSynonym(null, list.refresh), { kind: "primary" });
  return [h("div.toolbar", words, add), list.element];
}
