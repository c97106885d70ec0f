// Registering tools. None is overwritten or renamed until the difference has been shown.

import { api } from "./api.js";
import { confirmFirst } from "./dialog.js";
import { difference } from "./difference.js";
import { count, h, notify, section } from "./dom.js";

/** Each of `tools` has a `definition` and, if it was edited, the id that it `replaces`. */
export async function register(tools, done) {
  const { replacements, stamp } = await api("POST", "console/registration/preview", { tools });

  async function work() {
    const ids = await api("POST", "console/registration", { tools, stamp });
    await done();
    return `Saved ${ids.length === 1 ? ids[0] : count(ids.length, "tool")}.`;
  }

  const replaced = replacements.filter(({ old, renamed }) => old || renamed);
  if (!replaced.length) return notify(await work());
  const isEdit = ({ old }) => !old || tools.some(({ replaces }) => replaces === old.tool);
  const [title, text, label] = replaced.every(isEdit)
    ? ["Save these changes?", "Every agent gets them at once.", "Save changes"]
    : ["This name is taken", "Saving replaces the tool that has it, for every agent.", "Replace"];
  confirmFirst(title, text, { label, work, fields: replaced.map(described), narrow: false });
}

function described({ new: changed, old, renamed }) {
  const gone =
    renamed && `No agent will be able to call it as ${renamed.tool}, and policy goes by the new name.`;
  return [
    renamed && section(`Renames ${renamed.tool}`, h("p.dim", gone), difference(renamed, changed)),
    old && section(`Replaces ${old.tool}`, difference(old, changed)),
  ];
}
