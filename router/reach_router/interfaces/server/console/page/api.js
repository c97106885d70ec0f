// The server. URLs are relative, so that the console works under a proxy's prefix.

import { afterPause, button, clearNotices, fill, h, notice } from "./dom.js";

const STORED = "reach-key";

export const session = {
  get key() {
    return sessionStorage.getItem(STORED);
  },
  caller: null,
  get isAdmin() {
    return this.caller.roles.includes("admin");
  },
  begin: (key) => sessionStorage.setItem(STORED, key),
  end(why) {
    sessionStorage.removeItem(STORED);
    dispatchEvent(new CustomEvent("signed-out", { detail: why }));
  },
};

/** JavaScript would round a number past 2**53, and an approver must see the very id that will be used. */
export function parse(text) {
  const exact = (value, source) => Number.isInteger(value) && !Number.isSafeInteger(value) && source;
  return JSON.parse(text, (_, value, { source } = {}) =>
    exact(value, source) ? JSON.rawJSON(source) : value,
  );
}

export async function api(method, path, body) {
  const headers = { Authorization: `Bearer ${session.key}`, "Content-Type": "application/json" };
  const request = { method, headers, body: JSON.stringify(body), cache: "no-store" };
  const response = await fetch(`v1/${path}`, request).catch(() => {
    throw new Error("The server cannot be reached. Nothing that you typed is lost, so try again.");
  });
  const reply = await response
    .text()
    .then(parse)
    .catch(() => null);
  if (response.ok && !reply?.error) return reply;
  const message = reply?.error?.message ?? `The server answered ${response.status}.`;
  if (response.status === 401) session.end(message);
  throw Object.assign(new Error(message), { code: reply?.error?.code });
}

export function get(path, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value != null && value !== "");
  return api("GET", `${path}?${new URLSearchParams(given)}`);
}

/**
 * A list that grows by pages. `read(next)` gives `{items, next}`, and `draw(items, page)` their elements.
 * Only the latest reading is shown. Where it removes the focused element, the focus stays at that place.
 */
export function listing(read, draw, label = "Results") {
  const element = h("section.listing", { tabindex: -1, "aria-label": label }, h("p.empty", "Loading…"));
  const buttons = () => [...element.querySelectorAll("button")];
  let latest,
    pages = 1;

  async function load(wanted, kept = [], from = undefined) {
    const mine = (latest = Symbol());
    let items = kept,
      page = { next: from };
    try {
      for (let left = wanted; left && page.next !== null; left--) {
        page = await read(page.next);
        items = [...items, ...page.items];
      }
    } catch (error) {
      if (mine !== latest || !element.isConnected) return;
      clearNotices();
      fill(
        element,
        notice("bad", error.message),
        h(
          "div.more",
          button("Try again", () => load(pages)),
        ),
      );
      return;
    }
    if (mine !== latest) return;
    const more = () => ((pages += 1), load(1, items, page.next));
    const focused = buttons().indexOf(document.activeElement);
    fill(element, draw(items, page), page.next !== null && h("div.more", button("Show more", more)));
    if (focused >= 0) (buttons()[focused] ?? element).focus();
  }

  load(1);
  return { element, refresh: () => load(pages), restart: () => load((pages = 1)) };
}

export function searchBox(label, changed) {
  const oninput = afterPause(changed);
  return h("input", { type: "search", "aria-label": label, placeholder: label, maxlength: 500, oninput });
}
