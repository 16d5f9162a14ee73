// How one answer's citations are numbered, shown and written out.

import { h } from "../lib/dom.js";
import { oneLine, whereabouts } from "../lib/format.js";
import { badge, words } from "./controls.js";
import { originalLink } from "./original.js";
import { steeringBadge } from "./steering.js";

const nameOf = (citation) =>
  citation.kind === "sql" ? `Query over ${[...new Set(citation.tables.map((each) => each.database ?? each.document_name))].join(", ")}` : citation.document_name ?? citation.tool;

const keyOf = (citation) =>
  citation.kind === "sql" ? citation.sql : [citation.document_id ?? citation.tool, citation.version ?? citation.result, citation.start, citation.end].join();

/** Numbers are given in order of first use, so they hold still while sentences arrive. */
export class Citations {
  #numbered = new Map();

  /** Asked `across` collections, each citation names its own. */
  constructor(pane, { across }) {
    Object.assign(this, { pane, across });
  }

  number(citation) {
    const key = keyOf(citation);
    if (!this.#numbered.has(key)) this.#numbered.set(key, [this.#numbered.size + 1, citation]);
    return this.#numbered.get(key)[0];
  }

  marker(citation) {
    const number = this.number(citation);
    const label = `Source ${number}: ${describe(citation, this.across)}`;
    const onclick = () => this.pane.open(citation, marker);
    const marker = h("button.marker", { type: "button", "aria-label": label, title: label, onclick }, number);
    return marker;
  }

  /** A sentence that is itself the quote needn't have it repeated. */
  list(sentences) {
    const said = new Set(sentences.map((sentence) => oneLine(sentence.text)));
    const quoted = new Set(sentences.filter((sentence) => sentence.quoted).flatMap(({ citations }) => citations.map(keyOf)));
    const isSaid = (citation) => said.has(oneLine(citation.quote)) || (citation.kind !== "sql" && quoted.has(keyOf(citation)));
    const items = [...this.#numbered.values()].map(([number, citation]) =>
      h("li", citationCard(citation, this.pane, { number, quote: !isSaid(citation), across: this.across }), originalLink(citation)),
    );
    return items.length > 0 && h("ol.citations", { "aria-label": "Sources" }, items);
  }

  markers(citations) {
    return citations.map((citation) => ` [${this.number(citation)}]`).join("");
  }

  footnotes() {
    return [...this.#numbered.values()].map(([number, citation]) => {
      const quote = citation.kind === "sql" ? citation.sql : `“${citation.quote}”`;
      return `[${number}] ${describe(citation, this.across)}: ${oneLine(quote)}${citation.url ? ` ${citation.url}` : ""}`;
    });
  }
}

export function citationCard(citation, pane, { number, quote = true, across = false } = {}) {
  const card = h(
    "button.citation",
    { type: "button", onclick: () => pane.open(citation, card) },
    number && h("span.marker", number),
    h(
      "span.citation-body",
      h(
        "span.citation-place",
        h("strong", words(nameOf(citation))),
        h("span.muted", words(whereabouts(citation))),
        across && citation.collection && badge("plain", words(citation.collection)),
        steeringBadge(citation),
      ),
      quote && h("q", { dir: "auto" }, oneLine(citation.quote)),
    ),
  );
  return card;
}

function describe(citation, across) {
  return [nameOf(citation), whereabouts(citation), across && citation.collection && `in ${citation.collection}`].filter(Boolean).join(", ");
}
