// Search: the passages that match, and why each ranks where it does.

import { Choice, collectionPicker, noCollections } from "../components/collection-picker.js";
import { checkbox, pageHeader, segmented, select } from "../components/controls.js";
import { shareOffers } from "../components/default-scope.js";
import { filterEditor } from "../components/filters.js";
import { hitList } from "../components/hits.js";
import { sourcePane } from "../components/source-pane.js";
import { empty, failure, loading, notice } from "../components/states.js";
import { isAbort, path, post } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { count, seconds } from "../lib/format.js";
import { link, remember } from "../lib/router.js";

const MODES = [["hybrid", "Hybrid"], ["keyword", "Keyword"], ["vector", "Vector"]];
const SIZES = ["10", "25", "100"].map((size) => [size, `Top ${size}`]);
const TIP = 'Use plain words or a question. A "quoted phrase" or an identifier such as AB-1234 is matched exactly.';

export async function searchPage({ query, signal }) {
  const choice = await Choice.load(query.getAll("collection"), signal);
  if (!choice.collections.length) return noCollections();
  // Until the person chooses these, they are left to the collections' settings.
  let mode = query.get("mode");
  let reranked = query.has("rerank") ? query.get("rerank") === "true" : null;
  let request;

  const pane = sourcePane(signal);
  const input = h("input", { type: "search", value: query.get("q"), placeholder: "Words, a phrase or a question", "aria-label": "Query", dir: "auto", "data-first": true });
  const picker = collectionPicker(choice, showSettings);
  const size = select(SIZES, query.get("k") ?? "10", { "aria-label": "Number of hits" });
  const rerank = checkbox("Rerank", { onchange: ({ target }) => (reranked = target.checked), title: "Have a cross-encoder reorder the best hits. Slower." });
  const filters = filterEditor(JSON.parse(query.get("filters") ?? "[]"));
  const modes = h("div");
  const results = h(".stack");
  const offers = h("div");
  const offer = () => fill(offers, shareOffers(choice.collections, () => offer() && search()));

  function showSettings() {
    const [first = "hybrid", ...others] = new Set(choice.chosen.map(({ settings }) => settings.mode));
    fill(modes, segmented("Mode", MODES, mode ?? (others.length ? "hybrid" : first), (chosen) => (mode = chosen)));
    rerank.input.checked = reranked ?? choice.chosen.some(({ settings }) => settings.rerank);
  }

  async function search() {
    request?.abort();
    request = new AbortController();
    const text = input.value.trim();
    const rows = filters.typed();
    remember(link`search`, {
      collection: choice.names, q: text, mode, k: size.value, rerank: reranked, filters: rows.length ? JSON.stringify(rows) : null,
    });
    if (!text) return fill(results, empty("search", "Find the passage", TIP));
    fill(results, loading("Searching…"));
    const body = { query: text, collections: choice.field, k: Number(size.value), mode, rerank: reranked, filter: filters.filter() };
    try {
      const found = await post(path`search`, body, AbortSignal.any([signal, request.signal]));
      // The server's own setting may have decided it.
      if (reranked === null && found.hits.length) rerank.input.checked = found.hits.some((hit) => "rerank" in hit.scores);
      filters.suggest(found.hits.flatMap((hit) => Object.keys(hit.metadata)));
      fill(results, found.notices.map((each) => notice("warn", each)), listing(found, body, pane, choice.chosen.length > 1));
    } catch (error) {
      if (!isAbort(error)) fill(results, failure(error, search));
    }
  }

  const form = h(
    "form.stack",
    { role: "search" },
    h(".search-box", input, h("button.button.primary", "Search")),
    h(".row", picker, modes, size, rerank.element, filters.add),
    filters.element,
  );
  form.addEventListener("change", (event) => event.target !== input && search());
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    search();
  });
  showSettings();
  search();
  return pane.split(h(".page.narrow", pageHeader({ title: "Search" }), form, offer(), results));
}

function listing({ hits, backend, timings }, { query, filter }, pane, across) {
  if (!hits.length) {
    const advice = filter ? "Loosen the filters, or try other words." : "Try other words, or check that the documents are ready.";
    return empty("search", "Nothing matches", advice);
  }
  const took = timings.total ?? Object.values(timings).reduce((sum, each) => sum + each, 0);
  const summary = `${count(hits.length, "passage")} in ${seconds(took)}, by ${backend}`;
  return [h("p.muted.small", { role: "status" }, summary), hitList(hits, query, pane, { across })];
}
