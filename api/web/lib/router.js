// Turns an address into a page. Addresses live in the fragment, so no query or name reaches an access log.
//
// A page is `async ({ params, query, signal }) => element`. Its signal aborts when the person leaves.

import { empty, failure, loading } from "../components/states.js";
import { isAbort, withQuery } from "./api.js";
import { h } from "./dom.js";

// A page that loads sooner than this replaces the last one with no flash of a spinner.
const PATIENCE_MS = 200;

const left = new Map();
// How far down each entry of the history was scrolled.
const scrolled = new Map();

/** link`library/${name}` escapes what it is given. */
export function link(strings, ...values) {
  return `#/${String.raw({ raw: strings }, ...values.map(encodeURIComponent))}`;
}

export function place() {
  const [, path, query] = location.hash.match(/^#?\/?([^?]*)\??(.*)$/);
  return { parts: path.split("/"), query: new URLSearchParams(query) };
}

export function go(address) {
  if (address === location.hash) redraw();
  else location.hash = address;
}

export const redraw = () => dispatchEvent(new HashChangeEvent("hashchange"));

/** Makes the address say what the page already shows, so that a reload or a bookmark finds it. */
export const remember = (address, query = {}) => history.replaceState(history.state, "", withQuery(address, query));

/** The address with the page number, filters and so on that it had when the person last left it. */
export const asLeft = (address) => left.get(address) ?? address;

/**
 * Lets Back close what covers the page, such as a source on a phone, and not leave the page.
 * Returns a function for when it is closed in some other way.
 */
export function closeOnBack(close, signal) {
  const covering = new AbortController();
  history.pushState({ ...history.state, covered: true }, "");
  addEventListener("popstate", () => {
    covering.abort();
    close();
  }, { signal: AbortSignal.any([signal, covering.signal]) });
  return () => {
    if (!covering.signal.aborted && history.state?.covered) history.back();
    covering.abort();
  };
}

export function startRouter(routes, { main, enter }) {
  let visit, entry;

  async function show(event) {
    visit?.abort();
    if (event?.oldURL) {
      const { hash } = new URL(event.oldURL);
      left.set(hash.split("?")[0], hash);
    }
    scrolled.set(entry, main.scrollTop);
    // What covered the page is gone, and its entry would be a Back that does nothing.
    if (history.state?.covered) history.back();
    if (!history.state) history.replaceState({ entry: Math.random() }, "");
    entry = history.state.entry;
    const { signal } = (visit = new AbortController());
    const { parts, query } = place();
    const route = routes.find((each) => matches(each.path.split("/"), parts));
    for (const dialog of document.querySelectorAll("dialog")) dialog.close();
    enter(route?.section);
    const spinner = setTimeout(() => signal.aborted || main.replaceChildren(loading()), PATIENCE_MS);
    let view;
    try {
      view = route ? await route.page({ params: named(route.path, parts), query, signal }) : lost();
    } catch (error) {
      view = isAbort(error) ? null : failure(error, redraw);
    }
    clearTimeout(spinner);
    if (signal.aborted) return;
    main.replaceChildren(view);
    main.scrollTop = scrolled.get(entry) ?? 0;
    const heading = main.querySelector("h1")?.textContent;
    document.title = heading ? `${heading} · Citewell` : "Citewell";
    (main.querySelector("[data-first]") ?? main).focus({ preventScroll: true });
  }

  addEventListener("hashchange", show);
  // A link to the address already shown changes no fragment, but should still start that page afresh.
  addEventListener("click", (event) => {
    const plain = !(event.ctrlKey || event.metaKey || event.shiftKey);
    if (plain && event.target.closest("a")?.getAttribute("href") === location.hash) show();
  });
  show();
}

function matches(pattern, parts) {
  return pattern.length === parts.length && pattern.every((each, at) => each[0] === ":" || each === parts[at]);
}

function named(path, parts) {
  const pairs = path.split("/").map((name, at) => [name, parts[at]]);
  const variables = pairs.filter(([name]) => name[0] === ":");
  return Object.fromEntries(variables.map(([name, value]) => [name.slice(1), decodeURIComponent(value)]));
}

function lost() {
  const home = h("a.button", { href: link`ask` }, "Go to Ask");
  return empty("search", "There is no such page", "The address may be mistyped.", home);
}
