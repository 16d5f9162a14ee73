// One question and its answer, drawn as the events arrive or all at once from a stored answer.

import { fill, h } from "../lib/dom.js";
import { count, oneLine, seconds } from "../lib/format.js";
import { answerActions } from "./answer-actions.js";
import { actionCards } from "./approval.js";
import { Citations } from "./citations.js";
import { button, facts, words } from "./controls.js";
import { hitList } from "./hits.js";
import { icon } from "./icon.js";
import { Prose } from "./prose.js";
import { rating } from "./rating.js";
import { loading, notice } from "./states.js";
import { stepItem } from "./steps.js";
import { verdictList } from "./verdicts.js";

const DOUBT = "This may not be what you asked for: check it against its source.";

export class Turn {
  #citations;
  #rewritten = h("p.rewritten");
  #steps = h("ol.steps");
  #stepsSummary = h("summary");
  #stepsBox = h("details.fold", { hidden: true, open: true }, this.#stepsSummary, this.#steps);
  #actions = h(".stack", { tabindex: -1 });
  #prose;
  #rest = h(".stack", loading("Searching…"));
  #sentences = [];

  constructor(question, choice, pane, askAgain) {
    Object.assign(this, { choice, pane, askAgain, across: choice.chosen.length > 1 });
    this.#clear();
    const heading = h("h2.question", { dir: "auto" }, question);
    this.element = h("article.turn", heading, this.#rewritten, this.#stepsBox, this.#actions, this.#prose.element, this.#rest);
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
    this.#prose.add(sentence);
    fill(this.#rest, loading("Checking the next sentence…"));
  }

  answer(answer, { stored = false } = {}) {
    this.#understood(answer.rewritten_question);
    answer.steps.slice(this.#steps.children.length).forEach((step) => this.step(step));
    answer.sentences.slice(this.#sentences.length).forEach((sentence) => this.sentence(sentence));
    this.#stepsBox.open = false;
    fill(this.#actions, actionCards(answer, (decided) => this.#redraw(decided)));
    // The cards say what became of each call, and how to go on.
    const notices = answer.notices.filter((text) => !answer.actions.some(({ outcome }) => outcome === text)).map((text) => notice("warn", text));
    const isPaused = answer.status === "awaiting_approval" || (answer.interrupted && answer.actions.length > 0);
    if (isPaused) return fill(this.#rest, notices);
    if (answer.interrupted) return this.#unfinished(h("p.muted", answer.reason ?? "This answer was cut short here."));
    // Only the reason knows why: it may be the filter or the draft, and not the documents.
    if (answer.status === "abstained" && !answer.actions.length) fill(this.#prose.element, h(".abstention", h("strong", "No answer."), h("p", answer.reason)));
    if (answer.doubtful) this.#prose.element.before(notice("warn", h("strong", "Doubtful. "), DOUBT));
    this.element.classList.toggle("doubtful", answer.doubtful);
    const withheld = answer.withheld.filter(({ kind }) => kind !== "removed");
    const { thumbs, sharing } = rating(answer, this.choice.chosen, stored);
    fill(
      this.#rest,
      answer.values.length > 0 && this.#values(answer.values),
      notices,
      this.#citations.list(answer.sentences),
      sharing,
      answer.nearest.length > 0 && this.#nearest(answer),
      withheld.length > 0 && this.#withheld(withheld),
      h("footer.turn-foot", answerActions(answer, this.#collectionOf(answer), () => this.#asText(answer), thumbs), provenance(answer)),
    );
  }

  /** What was shown stays, since each sentence of it has passed its check. */
  cutShort(error) {
    this.#unfinished(error ? notice("bad", error.message) : h("p.muted", "Stopped. The question stays in this conversation."));
  }

  #clear() {
    const before = this.#prose?.element;
    this.#citations = new Citations(this.pane, { across: this.across });
    this.#prose = new Prose(this.#citations);
    this.#sentences = [];
    fill(this.#steps);
    before?.replaceWith(this.#prose.element);
  }

  /** The focus goes to the cards and never to a button, so that a second press approves nothing unread. */
  #redraw(answer) {
    this.#clear();
    this.answer(answer, { stored: true });
    this.#actions.focus();
  }

  #unfinished(why) {
    const again = button("Ask again", this.askAgain, { kind: "small", picture: "retry" });
    fill(this.#rest, this.#citations.list(this.#sentences), why, h(".row", again));
  }

  /** The one collection that was asked or cited, if there is just one. */
  #collectionOf({ sentences }) {
    const cited = new Set(sentences.flatMap(({ citations }) => citations.map((each) => each.collection)));
    const found = this.choice.chosen.filter(({ name }) => !this.across || cited.has(name));
    return found.length === 1 ? found[0] : null;
  }

  #understood(question) {
    fill(this.#rewritten, question && [h("span.muted", "Understood as "), words(question)]);
  }

  #values(values) {
    return facts(values.map(({ path, value, citations, reason }) => [
      path.slice(1),
      value === null ? h("span.muted", reason) : [String(value), citations.map((each) => this.#citations.marker(each))],
    ]));
  }

  #nearest({ nearest, question, rewritten_question: rewritten }) {
    return h("div", h("p.label", "The nearest passages"), hitList(nearest, rewritten ?? question, this.pane, { brief: true, across: this.across }));
  }

  #withheld(sentences) {
    const summary = h("summary", `${count(sentences.length, "sentence")} withheld by the checker`);
    return h("details.fold.withheld", summary, verdictList(sentences, this.pane));
  }

  #asText(answer) {
    const lines = answer.sentences.map(({ text, kind, quoted, verdict, citations, conflicts }) => {
      if (kind === "removed") return text;
      const flag = verdict === "supported" ? "" : ` [${verdict}]`;
      const dispute = conflicts.length ? ` (but see${this.#citations.markers(conflicts)})` : "";
      const said = kind === "code" ? `${text}\n` : quoted && kind === "prose" ? `“${oneLine(text)}”` : oneLine(text);
      return said + flag + this.#citations.markers(citations) + dispute;
    });
    const blocks = [answer.rewritten_question ?? answer.question, lines.join("\n") || answer.text];
    const caveats = answer.doubtful ? [DOUBT, ...answer.notices] : answer.notices;
    return [...blocks, caveats.join("\n"), this.#citations.footnotes().join("\n")].filter(Boolean).join("\n\n");
  }
}

function provenance({ sentences, documents_cited: cited, generator, timings }) {
  const checked = sentences.length > 0 && sentences.every((sentence) => sentence.verdict === "supported");
  const how = sentences.every((sentence) => sentence.quoted) ? "Quoted from" : "Checked against";
  const calls = new Set(sentences.flatMap(({ citations }) => citations.filter(({ kind }) => kind === "tool").map(({ result }) => result))).size;
  const queries = new Set(sentences.flatMap(({ citations }) => citations.filter(({ tables }) => tables?.[0]?.database).map(({ sql }) => sql))).size;
  const others = [queries && count(queries, "query", "queries"), calls && count(calls, "tool result")].filter(Boolean);
  const sources = [(cited || !others.length) && count(cited, "document"), ...others].filter(Boolean).join(" and ");
  const parts = [checked && `${how} ${sources}`, timings.total && seconds(timings.total)];
  return h("p.provenance", { title: `By ${generator}` }, checked && icon("check"), parts.filter(Boolean).join(" · "));
}
