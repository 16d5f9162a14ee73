// What the Quality pages share: a run's state, its figures, and what one case gave.

import { fill, h } from "../lib/dom.js";
import { count, measure, number } from "../lib/format.js";
import { badge, button, table, words } from "./controls.js";

const CASES_AT_ONCE = 25;
const TOP = 10;

export const KINDS = { grounding: "Grounding eval", retrieval: "Retrieval benchmark" };

export const isOver = ({ status }) => status === "done" || status === "failed";
export const hasFigures = (run) => run.verdict?.figures.length > 0;

/** The figures of the first arm, which is the one that is gated. */
export const gatedFigures = (run) => run.verdict?.figures.filter(({ arm }) => arm === run.arms[0]) ?? [];

export function runBadge({ status, done, total, verdict, variants }) {
  if (status === "queued") return badge("plain", "Queued");
  if (status === "running") return badge("busy", `Running ${number(done)} of ${number(total)}`);
  if (status === "failed") return badge("bad", "Could not finish");
  if (variants.length) return badge("plain", "Finished");
  return verdict.passed ? badge("good", "Passed") : badge("bad", "Did not pass");
}

export function schedule({ nightly }) {
  if (!nightly) return "on demand";
  return `nightly at ${clock(nightly)} ${nightly.timezone}`;
}

export const clock = ({ hour, minute }) => [hour, minute].map((part) => String(part).padStart(2, "0")).join(":");

export function changeTable(changes, before, after) {
  return table(["Metric", `>${before}`, `>${after}`, "~>Cases worse", "~>Cases better", "~>p"], changes.map((change) => [
    [change.label, change.regressed && [" ", badge("bad", "Regressed")]],
    measure(change.before, change.unit),
    h(change.worse === change.better ? "span" : `strong.moved.${change.worse > change.better ? "bad" : "good"}`, measure(change.after, change.unit)),
    number(change.worse),
    number(change.better),
    change.p_value.toFixed(3),
  ]));
}

/** `[isRight, words]`, or null where nothing is known of the case. */
export function mark({ scores }) {
  if ("mrr" in scores) {
    const rank = Math.round(1 / scores.mrr);
    return rank <= TOP ? [true, `Found at ${rank}`] : [false, scores.mrr ? `Only at ${rank}` : "Not found"];
  }
  if (scores.repeats_rejected) return [false, "Wrong: rated down before"];
  if ("right_abstention" in scores) return scores.right_abstention ? [true, "Right: declined"] : [false, "Wrong: should decline"];
  if (scores.wrong_abstention) return [false, "Wrong: declined"];
  if ("right" in scores) return scores.right ? [true, "Right"] : [false, scores.too_long ? "Wrong: too long" : "Wrong"];
  return null;
}

function markBadge(result) {
  const [isRight, text] = mark(result) ?? [];
  return text ? badge(isRight ? "good" : "bad", text) : badge("plain", "Not judged");
}

export function expected({ expect, answers, needles, all_needles: all, evidence, rejected }) {
  if (!expect) return rejected ? `Anything but “${rejected}”` : "Not known";
  if (expect !== "answer") return "An abstention";
  return all.join(" and ") || [...needles, ...answers].join(" or ") || [...new Set(evidence.filter(({ grade }) => grade > 0).map(({ document }) => document))].join(", ") || "An answer";
}

/** `sides` are `[label, result]`s for the same case. */
export function caseCard(sides, remarks) {
  const asked = sides[0][1].case;
  return h(
    "li.card.case",
    h("h3", words(asked.question)),
    remarks,
    h("p", h("span.muted", "Expected: "), words(expected(asked))),
    h(".sides", sides.map(side)),
  );
}

function side([label, result]) {
  const { text, citations = [] } = result.detail;
  const cited = [...new Set(citations.map((each) => each.document_name))];
  return h(
    "div",
    h(".row.spread", h("p.label", words(label)), markBadge(result)),
    h("p", { dir: "auto" }, text),
    cited.length > 0 && h("p.muted.small", "Cites ", words(cited.join(", "))),
  );
}

/** A suite can hold thousands of cases, so they are drawn a few at a time. */
export function caseList(items, draw, atLeast = 0) {
  if (!items.length) return h("p.muted", "There are none that you can see.");
  const [list, foot] = [h("ol.cases"), h(".row")];
  const more = button("Show more", extend);
  const left = h("span.muted.small");

  function extend() {
    list.append(...items.slice(list.children.length, list.children.length + CASES_AT_ONCE).map(draw));
    left.textContent = `${number(list.children.length)} of ${count(items.length, "case")}`;
    foot.hidden = list.children.length === items.length;
  }

  do extend();
  while (list.children.length < Math.min(atLeast, items.length));
  return [list, fill(foot, more, left)];
}
