// What the checker said of each sentence, with its reason and the spans that bear on it.

import { h } from "../lib/dom.js";
import { capitalised } from "../lib/format.js";
import { citationCard } from "./citations.js";
import { badge } from "./controls.js";

const TONES = { supported: "good", unsupported: "warn", contradicted: "bad" };
const EVIDENCE = { supported: "Supported by", unsupported: "The nearest evidence", contradicted: "Contradicted by" };

export const verdictBadge = ({ verdict }) => badge(TONES[verdict], capitalised(verdict));

export function verdictList(sentences, pane) {
  const spans = (label, citations) =>
    citations.length > 0 && [h("p.label", label), citations.map((citation) => citationCard(citation, pane))];
  return h("ul.verdicts", sentences.map((sentence) => h(
    "li",
    h(".row", verdictBadge(sentence), h("span.muted.small", sentence.quoted ? "Quoted word for word" : `Score ${sentence.score.toFixed(2)}`)),
    h("p.claim", { dir: "auto" }, sentence.text),
    sentence.reason && h("p.muted", sentence.reason),
    spans(EVIDENCE[sentence.verdict], sentence.citations),
    spans("But another source says", sentence.conflicts),
  )));
}
