// One question and its answer, drawn as the events arrive or all at once from a stored answer.

import { fill, h } from "../lib/dom.js";
import { count, oneLine, seconds } from "../lib/format.js";
import { answerActions } from "./answer-actions.js";
import { Citations } from "./citations.js";
import { button, facts, words } from "./controls.js";
import { hitList } from "./hits.js";
import { icon } from "./icon.js";
import { loading, notice } from "./states.js";
import { stepItem } from "./steps.js";
import { verdictBadge, verdictList } from "./verdicts.js";

// A list item or a table's row stands on a line of its own.
const STANDS_ALONE = /^\s*(?:[-*+–•]\s|\(?\d{1,2}[.)]\s)| \| |\n/;

export class Turn {
  #citations;
  #rewritten = h("p.rewritten");
  #steps = h("ol.steps");
  #stepsSummary = h("summary");
  #stepsBox = h("details.fold", { hidden: true, open: true }, this.#stepsSummary, this.#steps);
  #prose = h(".prose", { dir: "auto", "aria-live": "polite" });
  #rest = h(".stack", loading("Searching…"));
  #sentences = [];

  constructor(question, collection, pane) {
    Object.assign(this, { collection, pane });
    this.#citations = new Citations(pane);
    const heading = h("h2.question", { dir: "auto" }, question);
    this.element = h("article.turn", heading, this.#rewritten, this.#stepsBox, this.#prose, this.#rest);
  }

  step(step) {
    this.#steps.append(stepItem(step));
    this.#stepsBox.hidden = false;
    this.#stepsSummary.textContent = count(this.#steps.children.length, "step");
    fill(this.#rest, loading("Working…"));
  }

  sources({ hits, rewritten_question: rewritten }) {
    this.#understood(rewritten);
    fill(this.#rest, loading(`Reading ${count(hits.length, "passage")}…`));
  }

  sentence(sentence) {
    this.#sentences.push(sentence);
    this.#prose.append(this.#drawn(sentence), " ");
    fill(this.#rest, loading("Checking the next sentence…"));
  }

  answer(answer, { stored = false } = {}) {
    this.#understood(answer.rewritten_question);
    answer.steps.slice(this.#steps.children.length).forEach((step) => this.step(step));
    answer.sentences.slice(this.#sentences.length).forEach((sentence) => this.sentence(sentence));
    this.#stepsBox.open = false;
    const abstained = answer.status === "abstained";
    if (abstained) fill(this.#prose, h(".abstention", h("strong", "The documents don't say."), h("p", answer.reason)));
    fill(
      this.#rest,
      answer.values.length > 0 && this.#values(answer.values),
      answer.notices.map((text) => notice("warn", text)),
      this.#citations.list(answer.sentences),
      answer.nearest.length > 0 && this.#nearest(answer),
      answer.withheld.length > 0 && this.#withheld(answer.withheld),
      h("footer.turn-foot", answerActions(answer, this.collection, () => this.#asText(answer), stored), provenance(answer)),
    );
  }

  /** What was shown stays, since each sentence of it has passed its check. */
  cutShort(error, retry) {
    const again = button("Ask again", retry, { kind: "small", picture: "retry" });
    const why = error ? notice("bad", error.message) : h("p.muted", "Stopped. This answer was not saved.");
    fill(this.#rest, this.#citations.list(this.#sentences), why, h(".row", again));
  }

  #understood(question) {
    fill(this.#rewritten, question && [h("span.muted", "Understood as "), words(question)]);
  }

  #drawn(sentence) {
    // The word joiner keeps a marker from starting a line of its own.
    const markers = (citations) => h("span.markers", "\u2060", citations.map((citation) => this.#citations.marker(citation)));
    return h(
      STANDS_ALONE.test(sentence.text) ? "span.sentence.alone" : "span.sentence",
      h(sentence.quoted ? "q" : "span", sentence.text),
      sentence.verdict !== "supported" && [" ", verdictBadge(sentence)],
      markers(sentence.citations),
      sentence.conflicts.length > 0 && h("span.disputed", " but see", markers(sentence.conflicts)),
    );
  }

  #values(values) {
    return facts(values.map(({ path, value, citations, reason }) => [
      path.slice(1),
      value === null ? h("span.muted", reason) : [String(value), citations.map((each) => this.#citations.marker(each))],
    ]));
  }

  #nearest({ nearest, question, rewritten_question: rewritten }) {
    return h("div", h("p.label", "The nearest passages"), hitList(nearest, rewritten ?? question, this.pane, { brief: true }));
  }

  #withheld(sentences) {
    const summary = h("summary", `${count(sentences.length, "sentence")} withheld by the checker`);
    return h("details.fold.withheld", summary, verdictList(sentences, this.pane));
  }

  #asText(answer) {
    const lines = answer.sentences.map(({ text, quoted, verdict, citations, conflicts }) => {
      const flag = verdict === "supported" ? "" : ` [${verdict}]`;
      const dispute = conflicts.length ? ` (but see${this.#citations.markers(conflicts)})` : "";
      return (quoted ? `“${oneLine(text)}”` : oneLine(text)) + flag + this.#citations.markers(citations) + dispute;
    });
    const blocks = [answer.rewritten_question ?? answer.question, lines.join("\n") || answer.text];
    return [...blocks, answer.notices.join("\n"), this.#citations.footnotes().join("\n")].filter(Boolean).join("\n\n");
  }
}

function provenance({ sentences, documents_cited: cited, generator, timings }) {
  const checked = sentences.length > 0 && sentences.every((sentence) => sentence.verdict === "supported");
  const how = sentences.every((sentence) => sentence.quoted) ? "Quoted from" : "Checked against";
  const parts = [checked && `${how} ${count(cited, "document")}`, timings.total && seconds(timings.total)];
  return h("p.provenance", { title: `By ${generator}` }, checked && icon("check"), parts.filter(Boolean).join(" · "));
}
