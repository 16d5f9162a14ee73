// How an address becomes a page. Addresses live in the fragment, so no query or name reaches an access log.
//
// A page is `async ({ params, query, signal }) => element`. Its signal aborts when the person leaves.

import { empty, failure, loading } from "../components/states.js";
import { isAbort, withQuery } from "./api.js";
import { h } from "./dom.js";

// A page that loads sooner than this replaces the last one with no flash of a spinner.
const PATIENCE_MS = 200;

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
export const remember = (address, query = {}) => history.replaceState(null, "", withQuery(address, query));

export function startRouter(routes, { main, enter }) {
  let visit;

  async function show() {
    visit?.abort();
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
    main.scrollTop = 0;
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
