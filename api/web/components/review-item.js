// One rating or declined question of a review, with what the owner can do about it.

import { patch, path } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { link } from "../lib/router.js";
import { mayWrite } from "../lib/session.js";
import { Citations } from "./citations.js";
import { badge, button, when, words } from "./controls.js";
import { approveAnswer, editTerm, makeCase } from "./fixes.js";
import { Prose } from "./prose.js";

const RATINGS = { up: ["good", "Rated up"], down: ["bad", "Rated down"] };
const HIDDEN = "The asker's correction is hidden too, since it may repeat what was removed.";

export function reviewItem(item, collection, pane, changed) {
  const act = (label, action, picture) =>
    button(label, async () => (await action()) && changed(), { kind: "small", picture, "data-key": label + item.id });
  const mark = () => patch(path`collections/${collection}/review/${item.id}`, { done: !item.done }).then(() => true);
  const said = (label, text) => text && h("div", h("p.label", label), h("p.remark", { dir: "auto" }, text));
  const isDecline = item.status === "abstained";
  return h(
    "li.card.stack.review-item",
    h(
      "div",
      h("h3", { dir: "auto" }, item.question),
      h(
        ".row.muted.small",
        h("span", words(item.asker), " · ", when(item.asked_at)),
        item.rating && !(isDecline && item.rating === "down") && badge(...RATINGS[item.rating]),
        item.narrowed && badge("plain", "Asked of some documents"),
        item.suite_id && h("a", { href: link`quality/${item.suite_id}` }, "Its suite"),
        item.approved_id && h("a", { href: link`documents/${item.approved_id}` }, "Its approved answer"),
      ),
    ),
    isDecline ? h("p.muted.small", item.reason ?? "No answer was found.") : answer(item, collection, pane),
    said("Comment", item.comment),
    item.removed && item.correction ? h("p.muted.small", HIDDEN) : said("The right answer", item.correction),
    mayWrite() && h(
      ".row.fixes",
      act("Make an eval case", () => makeCase(collection, item)),
      act("Add a term", () => editTerm(collection, { question: item.question })),
      act("Write an answer", () => approveAnswer(collection, item)),
      item.done ? act("Reopen", mark, "retry") : act("Done", mark, "check"),
    ),
  );
}

function answer({ sentences }, collection, pane) {
  const across = sentences.some(({ citations }) => citations.some((each) => each.collection !== collection));
  const citations = new Citations(pane, { across });
  const prose = new Prose(citations);
  sentences.forEach((sentence) => prose.add(sentence));
  prose.element.ariaLive = null;
  return h(".stack.given", prose.element, citations.list(sentences));
}
