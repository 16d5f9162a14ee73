// A ranked list of passages, each with the parts of its score.

import { h } from "../lib/dom.js";
import { capitalised, whereabouts } from "../lib/format.js";
import { LongNumber } from "../lib/json.js";
import { marked } from "../lib/matches.js";
import { badge, words } from "./controls.js";
import { steeringBadge } from "./steering.js";
import { spanTable } from "./text-view.js";

const PARTS = ["keyword", "vector", "rerank"];
const METADATA_SHOWN = 4;

/** `brief` leaves out the scores and metadata, and `across` adds the collection. `label(hit)` may add to a hit's title. */
export function hitList(hits, query, pane, { brief = false, across = false, label = () => null } = {}) {
  return h(`ol.hits${brief ? ".brief" : ""}`, hits.map((hit) => {
    const title = h("button.hit-title", { type: "button", onclick: () => pane.open(hit, title) }, words(hit.document_name));
    return h(
      "li.hit",
      h(".hit-head", title, h("span.muted.small", words(whereabouts(hit))), across && badge("plain", words(hit.collection)), label(hit), steeringBadge(hit)),
      quote(hit, query, brief),
      !brief && h(".hit-foot", scores(hit), metadata(hit)),
    );
  }));
}

function quote(hit, query, brief) {
  const text = h("p.hit-quote", { dir: "auto" }, marked(hit.quote.replace(/\n\s+/g, "\n"), query));
  if (brief || hit.row == null) return text;
  // A sheet's header lies outside the hit, so it is fetched, for those hits that come into view.
  const watcher = new IntersectionObserver(async (changes) => {
    if (!changes.some((change) => change.isIntersecting)) return;
    watcher.disconnect();
    // The rows are shown already as text, which stays if this fails.
    const table = await spanTable(hit, (cell) => marked(cell, query)).catch(() => null);
    if (table) text.replaceWith(h(".hit-table", { tabindex: 0 }, table));
  });
  watcher.observe(text);
  return text;
}

function scores(hit) {
  const parts = PARTS.filter((name) => name in hit.scores).map((name) => [capitalised(name), hit.scores[name]]);
  const all = [["Score", hit.score], ...parts];
  return h("dl.scores", all.map(([name, value]) => h("div", h("dt", name), h("dd", value.toFixed(3)))));
}

function metadata(hit) {
  const simple = Object.entries(hit.metadata).filter(([, value]) => typeof value !== "object" || value instanceof LongNumber);
  return simple.slice(0, METADATA_SHOWN).map(([key, value]) => badge("plain", `${key}: ${value}`));
}
