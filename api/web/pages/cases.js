// A suite's cases, to find, add, edit and remove.

import { badge, button, field, iconButton, pageHeader, select, words } from "../components/controls.js";
import { confirmDanger, formDialog } from "../components/dialog.js";
import { caseList, expected } from "../components/runs.js";
import { empty } from "../components/states.js";
import { get, path, put, remove } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { link } from "../lib/router.js";
import { mayWrite } from "../lib/session.js";

const ORIGINS = { given: "From a file", added: "Added", asked: "A recent question", rated: "From a rating", "model-labelled": "Model-labelled" };
const GATHERED = ["asked", "rated", "model-labelled"];
const EXPECTS = [["answer", "An answer"], ["abstain", "An abstention"], ["near_miss", "An abstention: a near miss"], ["absent", "An abstention: an absent subject"], ["", "Not known"]];
const BLANK = { question: "", expect: "answer", answers: [], needles: [], all_needles: [], wrong_needles: [], evidence: [] };
const PHRASES = {
  answers: ["Right answers", "One on each line. Any of them is right."],
  needles: ["Needles", "Matched as characters. Any of them is right."],
  all_needles: ["Needles that must all be shown"],
  wrong_needles: ["Needles that must not come first"],
};

export async function casesPage({ params: { id }, signal }) {
  const suite = await get(path`suites/${id}`, { signal });
  const writable = mayWrite(await get(path`collections/${suite.collection}`, { signal }));
  const finder = h("input", { type: "search", placeholder: "Find by question", "aria-label": "Find by question", oninput: () => draw() });
  const [list, total] = [h(".stack"), h("p.muted.small", { role: "status" })];
  let cases;

  function draw(atLeast) {
    const wanted = finder.value.trim().toLowerCase();
    const found = cases.filter(({ question }) => question.toLowerCase().includes(wanted));
    total.textContent = count(found.length, "case");
    const none = wanted ? empty("search", "No case matches", "Try other words.") : empty("quality", "No cases that you can see", "Add one here, or from an answer under Ask.");
    fill(list, found.length ? caseList(found, card, atLeast) : none);
  }

  async function reload() {
    cases = await get(path`suites/${id}/cases`, { signal });
    draw(list.querySelectorAll(".case").length + 1);
  }

  const change = (action, one) => async () => (await action(suite, one)) && reload();
  const card = (one) => h(
    "li.card.case",
    h(".case-head", h("h3", words(one.question)), writable && [
      button("Edit", change(editCase, one), { kind: "small" }),
      iconButton("trash", "Remove the case", change(removeCase, one)),
    ]),
    h("p", h("span.muted", "Expected: "), words(expected(one))),
    h(".row", badge("plain", ORIGINS[one.origin]), one.kind && badge("plain", words(one.kind)), one.history.length > 0 && badge("plain", "A follow-up")),
  );

  await reload();
  return h(
    ".page",
    pageHeader(
      { title: "Cases", back: { href: link`quality/${id}`, label: suite.name } },
      writable && button("Add a case", change(editCase, BLANK), { kind: "primary", picture: "plus" }),
    ),
    h(".row.spread", total, finder),
    list,
  );
}

function removeCase(suite, { id, question, origin }) {
  const returns = GATHERED.includes(origin) ? " The suite gathers such cases, so a later run may bring it back." : "";
  const text = `“${question}” will be left out of later runs. Its past results stay.${returns}`;
  return confirmDanger("Remove this case?", text, "Remove", () => remove(path`suites/${suite.id}/cases/${id}`));
}

/** What the form has no field for, such as a document's quote and grade, is kept. */
function editCase(suite, old) {
  const answered = suite.kind === "grounding";
  const area = (lines, attributes) => h("textarea", { rows: 2, dir: "auto", ...attributes }, lines.join("\n"));
  const linesOf = ({ value }) => [...new Set(value.split("\n").map((line) => line.trim()).filter(Boolean))];
  const question = area([old.question], { required: true, maxlength: 4000 });
  const expect = select(EXPECTS, old.expect ?? "");
  const shown = Object.keys(PHRASES).filter((name) => answered && (name === "answers" || old[name].length));
  const phrases = shown.map((name) => [name, area(old[name])]);
  const relevant = old.evidence.filter(({ grade }) => grade > 0);
  const documents = area([...new Set(relevant.map(({ document }) => document))], { required: !answered });
  const evidence = () => {
    const named = linesOf(documents);
    const kept = old.evidence.filter(({ document, grade }) => named.includes(document) === grade > 0);
    return [...kept, ...named.filter((name) => !kept.some(({ document }) => document === name)).map((document) => ({ document }))];
  };
  return formDialog({
    title: old.id ? "Edit the case" : "Add a case",
    content: [
      field(answered ? "Question" : "Query", question, "The suite's readers will see it."),
      answered && field("Expected", expect),
      phrases.map(([name, control]) => field(PHRASES[name][0], control, PHRASES[name][1])),
      field(answered ? "Documents that it should cite" : "Relevant documents", documents, "By name, one on each line."),
      old.origin === "given" && h("p.muted.small", "This case came from a file. Running that file again restores it, so mend it there too."),
    ],
    action: "Save",
    submit() {
      const typed = Object.fromEntries(phrases.map(([name, control]) => [name, control.value === control.defaultValue ? old[name] : linesOf(control)]));
      const written = { ...old, ...typed, question: question.value.trim(), expect: expect.value || null, evidence: evidence() };
      return put(path`suites/${suite.id}/cases/${old.id ?? Date.now().toString(36)}`, written);
    },
  });
}
