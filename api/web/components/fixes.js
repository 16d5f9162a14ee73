// The steps from an item of the review to a fix: an eval case, a glossary term or an approved answer.

import { get, path, post, put } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { field, select } from "./controls.js";
import { formDialog } from "./dialog.js";
import { correctionInput } from "./rating.js";
import { toast } from "./states.js";

const AUDIENCES = [["sources", "Those who may read its sources"], ["all", "All of the collection's readers"]];

const line = (value, maxlength, more) => h("input", { value, maxlength, required: true, dir: "auto", autocomplete: "off", ...more });
const correctionOf = (item) => (item?.removed ? "" : item?.correction);

export async function makeCase(collection, item) {
  const suites = (await get(path`suites`, { collection })).filter(({ kind }) => kind === "grounding");
  const suite = line(suites[0]?.name ?? "review", 128, { list: "suite-names" });
  const question = line(item.question, 4000);
  const hint = item.rating === "up" ? "Leave it empty if the answer was right." : "Without it, a run cannot tell a right answer from a wrong one.";
  const [correction, correctionField] = correctionInput(hint, correctionOf(item));
  const made = await formDialog({
    title: "Make an eval case",
    content: [
      field("Question", question, "It is asked on its own. The suite's readers will see it."),
      correctionField,
      field("Suite", suite, "A new name makes a new suite."),
      h("datalist", { id: "suite-names" }, suites.map(({ name }) => h("option", { value: name }))),
    ],
    action: "Add",
    submit: () => post(path`collections/${collection}/review/${item.id}/case`, { suite: suite.value.trim(), question: question.value, correction: correction.value }),
  });
  if (made) toast(`Added to “${suite.value.trim()}”. Run it before and after your fix.`);
  return made;
}

/** For a new term, perhaps one of `question`'s words, or for a new meaning of `entry`. */
export async function editTerm(collection, { question, entry } = {}) {
  const term = line(entry?.term, 80, { list: "asked-words", readonly: Boolean(entry), pattern: ".*\\p{L}.*", title: "A term needs a letter." });
  const meaning = line(entry?.meaning, 200);
  const asked = new Set(question?.match(/[\p{L}\p{N}&]{2,}/gu));
  const saved = await formDialog({
    title: entry ? "Change a term" : "Add a term",
    content: [
      question && h("p.muted", { dir: "auto" }, question),
      field("People say", term, "An abbreviation or a nickname, such as pto."),
      h("datalist", { id: "asked-words" }, [...asked].map((value) => h("option", { value }))),
      field("The documents say", meaning, "Search and the checker will take the two as the same. All of the collection's readers can see them."),
    ],
    action: "Save",
    submit: () => put(path`collections/${collection}/glossary/${term.value.trim()}`, { meaning: meaning.value }),
  });
  if (saved) toast(`“${saved.term}” now means “${saved.meaning}”.`);
  return saved;
}

export async function approveAnswer(collection, item) {
  const question = line(item?.question, 500);
  const wasRight = item?.rating === "up" && !item.removed;
  const draft = correctionOf(item) || (wasRight ? item.sentences.map(({ text }) => text).join("\n") : "");
  const answer = h("textarea", { rows: 5, required: true, maxlength: 10_000, dir: "auto" }, draft);
  const audience = select(AUDIENCES, "sources");
  const stored = await formDialog({
    title: "Write an approved answer",
    content: [
      field("Question", question, "It becomes the title of a document, so leave out anything personal."),
      field("Answer", answer, "It is quoted word for word, so write full sentences."),
      field("Who may read it", audience, "Its sources are the documents that the old answer drew on, and any that you copy from."),
    ],
    action: "Approve",
    submit() {
      const readers = audience.value === "all" ? null : undefined;
      return post(path`collections/${collection}/approved-answers`, { question: question.value, answer: answer.value, answer_id: item?.id, readers });
    },
  });
  if (stored?.warnings.length) await formDialog({ title: "Stored, for fewer readers", content: h("p", stored.warnings.join(" "), " You can change that on its page."), cancel: "Close" });
  else if (stored) toast("Stored as a document. Answers can cite it in a moment.");
  return stored;
}
