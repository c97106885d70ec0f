// Signing in, and the frame around the views.

import { get, session } from "./api.js";
import { approvals } from "./approvals.js";
import { audit } from "./audit.js";
import { button, clearNotices, field, fill, form, h, notify } from "./dom.js";
import { inbox } from "./inbox.js";
import { synonyms } from "./synonyms.js";
import { templates } from "./templates.js";
import { tools } from "./tools.js";
import { tryOut } from "./try.js";

const VIEWS = [
  {
    id: "try",
    title: "Try a request",
    draw: tryOut,
    about: "See what Reach would decide, and why. Nothing runs.",
  },
  {
    id: "inbox",
    title: "Inbox",
    draw: inbox,
    admin: true,
    about: "What waits for your decision, and past requests that went wrong.",
  },
  { id: "tools", title: "Tools", draw: tools, about: "The tools that this key may use." },
  {
    id: "synonyms",
    title: "Synonyms",
    draw: synonyms,
    admin: true,
    about: "Phrases that stand for a value.",
  },
  {
    id: "templates",
    title: "Templates",
    draw: templates,
    admin: true,
    about: "Wordings that Reach has learned.",
  },
  { id: "approvals", title: "Approvals", draw: approvals, about: "Calls that wait for a second person." },
  { id: "audit", title: "Audit", draw: audit, about: "What was asked and run, and how it went." },
];

const brand = () => h("div.brand", h("img", { src: "console/icon.svg", alt: "" }), "Reach");
const notices = () => h("div.notices", { role: "status" });
const permitted = () => VIEWS.filter((view) => session.isAdmin || !view.admin);

function signIn(why) {
  session.caller = null;
  const key = h("input", { type: "password", required: true, autocomplete: "off" });
  const submit = () => {
    if (/[^!-~]/.test(key.value.trim())) throw new Error("A key has no spaces, and only ASCII characters.");
    session.begin(key.value.trim());
    return enter();
  };
  const hint = h("p.dim", "Make one with ", h("code", "reach keys create NAME --role admin"));
  const content = [h("h1", brand()), field("Key", key), h("button.primary", "Sign in"), hint, notices()];
  fill(document.body, h("main.door", form("form.card.stack", submit, content)));
  document.title = "Sign in · Reach";
  if (why) notify(why, "bad");
  key.focus();
}

async function enter() {
  const { agent, tenant, roles } = (session.caller = await get("whoami"));
  const main = h("main", { tabindex: -1 });
  const links = permitted().map((view) => h("a", { href: `#${view.id}` }, view.title));
  const holder = h("div", h("b", agent), h("small", `${roles.join(", ") || "no role"} · ${tenant}`));
  fill(
    document.body,
    button("Skip to content", () => main.focus(), { kind: "skip" }),
    h(
      "aside",
      brand(),
      h("nav", links),
      h(
        "div.holder",
        holder,
        button("Sign out", () => session.end()),
      ),
    ),
    main,
    notices(),
  );
  show();
}

function show() {
  if (!session.caller) return;
  const view = permitted().find(({ id }) => `#${id}` === location.hash) ?? VIEWS[0];
  document.querySelectorAll("dialog:not([data-unsaved])").forEach((box) => box.close());
  clearNotices();
  for (const link of document.querySelectorAll("nav a"))
    link.ariaCurrent = link.hash === `#${view.id}` ? "page" : null;
  document.title = `${view.title} · Reach`;
  const main = document.querySelector("main");
  const problems = h("div");
  fill(main, problems, h("header", h("h1", view.title), h("p.dim", view.about)), view.draw());
  (main.querySelector("[data-first]") ?? main).focus({ preventScroll: true });
  if (session.isAdmin) warnOfBrokenFiles(problems);
}

async function warnOfBrokenFiles(element) {
  const { problems } = await get("status").catch(() => ({ problems: [] })); // the view reports an outage
  const heading = h("b", "The project's files do not load, so their last good version is serving.\n");
  fill(element, problems.length > 0 && h("p.notice.warn", { role: "alert" }, heading, problems.join("\n")));
}

addEventListener("hashchange", show);
addEventListener("beforeunload", (event) => {
  if (document.querySelector("dialog[data-unsaved]")) event.preventDefault();
});
addEventListener("signed-out", (event) => signIn(event.detail));
addEventListener("keydown", (event) => {
  const box = document.querySelector("main [data-first], main [type=search]");
  if (event.key !== "/" || !box || event.target.closest("input, textarea, select, dialog")) return;
  event.preventDefault();
  box.focus();
});

if (session.key) enter().catch((error) => signIn(error.message));
else signIn();
