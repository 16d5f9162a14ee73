// A collection's review, for its owner: ratings, declined questions, what is cited, and the glossary.

import { button, checkbox, iconButton, pageHeader, section, segmented, table, words } from "../components/controls.js";
import { confirmDanger } from "../components/dialog.js";
import { approveAnswer, editTerm } from "../components/fixes.js";
import { reviewItem } from "../components/review-item.js";
import { sourcePane } from "../components/source-pane.js";
import { empty, toast } from "../components/states.js";
import { tuningPanel } from "../components/tuning.js";
import { get, isAbort, path, remove } from "../lib/api.js";
import { fill, h, refill } from "../lib/dom.js";
import { count, number } from "../lib/format.js";
import { link, remember } from "../lib/router.js";
import { mayWrite } from "../lib/session.js";

const VIEWS = { ratings: "Ratings", declined: "Declined", cited: "Cited", glossary: "Glossary", tuning: "Tuning" };
const ABOUT = "Your own questions, and those that people chose to send you.";
const COUNTED = "Answers of the last three months. Yours, and those sent to you, count at once. Others count once their week is over, and only if three people or more were given that document in it, so that no count shows what one person asked.";

export async function reviewPage({ params: { name }, query, signal }) {
  let review, glossary;
  const pane = sourcePane(signal);
  const body = h(".stack");
  const totals = Object.fromEntries(Object.keys(VIEWS).map((key) => [key, h("span.muted")]));
  const done = checkbox("Show what is done", { checked: query.has("done"), onchange: () => update() });

  async function load() {
    [review, glossary] = await Promise.all([
      get(path`collections/${name}/review`, { done: done.input.checked, signal }),
      get(path`collections/${name}/glossary`, { signal }),
    ]);
    fill(totals.ratings, number(review.ratings.length));
    fill(totals.declined, number(review.declined.flatMap(({ items }) => items).length));
    fill(totals.glossary, number(glossary.length));
  }

  function draw() {
    const items = (list) => h("ul.stack", list.map((item) => reviewItem(item, name, pane, update)));
    const nothing = (picture, title, text) => (done.input.checked ? empty("check", "Nothing is marked done", "What you mark done is kept here.") : empty(picture, title, text));
    const views = {
      ratings: () => (review.ratings.length ? items(review.ratings) : nothing("thumbDown", "No ratings to review", "Whoever rates an answer down can send it to you.")),
      declined: () => (review.declined.length
        ? review.declined.map((subject) => section([words(subject.label), " ", h("span.muted.small", count(subject.items.length, "question"))], items(subject.items)))
        : nothing("ask", "No declined questions", "Whoever gets no answer can send their question to you.")),
      cited: () => cited(review),
      glossary: () => terms(name, glossary, update),
      tuning: () => tuning,
    };
    const listsItems = view === "ratings" || view === "declined";
    done.element.hidden = !listsItems;
    refill(body, views[view](), listsItems && review.more && h("p.muted.small", "Older items come as these are marked done."));
    remember(link`library/${name}/review`, { show: view, done: done.input.checked || null });
  }

  const update = () => load().then(draw, (error) => isAbort(error) || toast(error.message, "bad"));

  await load();
  const tuning = await tuningPanel(name, signal);
  const first = !review.ratings.length && review.declined.length ? "declined" : "ratings";
  let view = Object.hasOwn(VIEWS, query.get("show")) ? query.get("show") : first;
  draw();
  const tabs = Object.entries(VIEWS).map(([key, label]) => [key, [label, totals[key]]]);
  return pane.split(h(
    ".page.narrow",
    pageHeader({ title: "Review", about: ABOUT, back: { href: link`library/${name}`, label: name } }, mayWrite() && [
      button("New term", async () => (await editTerm(name)) && update(), { picture: "plus" }),
      button("New answer", async () => (await approveAnswer(name)) && update(), { picture: "plus" }),
    ]),
    h(".row.spread", segmented("Show", tabs, view, (chosen) => draw((view = chosen))), done.element),
    body,
  ));
}

function cited({ most_cited: most, least_cited: least }) {
  if (!least.length) return empty("file", "No documents yet", "Those that answers cite most and least will be listed here.");
  const list = (title, documents) => section(title, documents.length
    ? table(["Document", ">Answers"], documents.map(({ id, name, answers }) => [h("a.name", { href: link`documents/${id}` }, words(name)), number(answers)]))
    : h("p.muted", "No citation has been counted yet."));
  return [h("p.muted.small", COUNTED), h(".cards.pair", list("Most cited", most), list("Least cited", least))];
}

function terms(collection, entries, changed) {
  if (!entries.length) return empty("library", "No terms yet", "Add the abbreviations and nicknames that people use and the documents don't, such as pto for paid time off.");
  const drop = ({ term }) =>
    confirmDanger("Remove this term?", `“${term}” will be a word like any other again.`, "Remove", () => remove(path`collections/${collection}/glossary/${term}`));
  return table(["People say", "The documents say", ">"], entries.map((entry) => [
    h("span.name", words(entry.term)),
    h("p", words(entry.meaning)),
    mayWrite() && h(
      ".row.end",
      button("Edit", async () => (await editTerm(collection, { entry })) && changed(), { kind: "quiet", "aria-label": `Edit ${entry.term}`, "data-key": entry.term }),
      iconButton("trash", `Remove ${entry.term}`, async () => (await drop(entry)) && changed()),
    ),
  ]));
}
