// One run: whether it passed, its figures, and what each case gave in each arm.

import { badge, button, facts, iconButton, meter, pageHeader, section, segmented, table } from "../components/controls.js";
import { confirmDanger } from "../components/dialog.js";
import { caseCard, caseList, changeTable, hasFigures, isOver, mark, runBadge } from "../components/runs.js";
import { notice, quietNotice } from "../components/states.js";
import { judgementCards } from "../components/trials.js";
import { get, path, put, remove } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { measure, moment, number } from "../lib/format.js";
import { poll } from "../lib/polling.js";
import { go, link, redraw } from "../lib/router.js";
import { mayWrite } from "../lib/session.js";

export async function runPage({ params: { id }, signal }) {
  const run = await get(path`runs/${id}`, { signal });
  const [suite, collection, results] = await Promise.all(
    [path`suites/${run.suite_id}`, path`collections/${run.collection}`, path`runs/${id}/results`].map((url) => get(url, { signal })),
  );
  if (!isOver(run)) return h(".page", header(run, suite, collection), progress(run, signal));

  const { failures, changes, contrasts, baseline_id: baseline } = run.verdict;
  const inArm = (some, arm) => some.filter((change) => change.arm === arm);
  return h(
    ".page",
    header(run, suite, collection),
    Object.values(failures).map((reason) => notice("bad", reason)),
    run.notices.map((text) => notice("warn", text)),
    run.verdict.judgements.length > 0 && section("Variants, the best first", judgementCards(run, collection.role === "owner" && mayWrite(collection))),
    hasFigures(run) && section("Figures, with 95% intervals", h(".by-arm", figureTable(run))),
    changes.length > 0 && section(
      ["Against the baseline · ", h("a", { href: link`runs/${id}/against/${baseline}` }, "case by case")],
      changeTable(inArm(changes, run.arms[0]), "Baseline", "This run"),
    ),
    run.arms.filter((arm) => inArm(contrasts, arm).length).map((arm) =>
      h("details.fold", h("summary", `The arm ${arm} against ${run.arms[0]}`), changeTable(inArm(contrasts, arm), run.arms[0], arm)),
    ),
    h("details.fold", h("summary", "Settings, models and corpus"), h(".card", facts(flattened(run.provenance)))),
    section("Cases", cases(run, results)),
  );
}

function cases({ arms }, results) {
  const inOrder = results.toSorted((one, other) => arms.indexOf(one.arm) - arms.indexOf(other.arm));
  const all = [...Map.groupBy(inOrder, (result) => result.case.id).values()];
  const views = {
    All: all,
    Wrong: all.filter(([first]) => mark(first)?.[0] === false),
    ...(arms.length > 1 && { "Arms differ": all.filter((sides) => new Set(sides.map((each) => mark(each)?.[1])).size > 1) }),
  };
  const list = h(".stack");
  const card = (sides) => caseCard(sides.map((result) => [result.arm, result]));
  const show = (view) => fill(list, all.length && !views[view].length ? h("p.muted", "There are none.") : caseList(views[view], card));
  const tabs = Object.entries(views).map(([view, { length }]) => [view, [view, h("span.muted", number(length))]]);
  return [h(".row", segmented("Show", tabs, "All", show)), show("All")];
}

function header(run, suite, collection) {
  const back = { href: link`quality/${suite.id}`, label: suite.name };
  const isTrial = run.trigger === "trial";
  const pinned = suite.baseline_id === run.id;
  const pin = () => put(path`suites/${suite.id}/baseline`, { run_id: run.id }).then(redraw);
  const drop = async () => {
    const text = "Its results will be deleted for good. If it is under way, it stops.";
    if (await confirmDanger("Delete this run?", text, "Delete", () => remove(path`runs/${run.id}`))) go(back.href);
  };
  return pageHeader(
    { title: `${isTrial ? "Trial" : "Run"} of ${moment(run.created_at)}`, back, about: isOver(run) && [runBadge(run), " ", pinned && badge("plain", "Baseline")] },
    mayWrite(collection) && [iconButton("trash", "Delete the run", drop), hasFigures(run) && !pinned && !isTrial && button("Make it the baseline", pin)],
    hasFigures(run) && h("a.button", { href: path`runs/${run.id}/report.html`, target: "_blank" }, "Open the report"),
  );
}

function progress(run, signal) {
  const [card, stale] = [h(".card.stack"), quietNotice("warn")];
  const draw = (now, embedding = []) => fill(
    card,
    embedding.map(({ model, progress: share }) => [h("p.small", `Embedding the collection with ${model} first`), meter(share, "Embedded")]),
    h(".row", runBadge(now)),
    meter(now.total && now.done / now.total, "Cases done"),
    now.notices.map((text) => h("p.muted.small", text)),
  );

  async function refresh() {
    const now = await get(path`runs/${run.id}`, { signal });
    if (isOver(now)) return redraw();
    const tried = now.status === "queued" ? now.variants.map(({ generation }) => generation).filter(Boolean) : [];
    const generations = tried.length ? await get(path`collections/${run.collection}/reindex/trials`, { signal }) : [];
    draw(now, generations.filter(({ id, ready }) => tried.includes(id) && !ready));
  }

  poll(signal, { refresh, stale, isBusy: () => true });
  return [stale, draw(run)];
}

function figureTable({ arms, verdict }) {
  const cell = ({ value, low, high, unit, cases }) => [
    h("span.interval.optional", `${measure(low, unit)} to ${measure(high, unit)}, n = ${number(cases)}`),
    h("strong.figure", measure(value, unit)),
  ];
  const rows = [...Map.groupBy(verdict.figures, (figure) => figure.metric).values()];
  return table(["Metric", ...arms.map((arm) => `>${arm}`)], rows.map((figures) => [
    figures[0].label,
    ...arms.map((arm) => figures.filter((figure) => figure.arm === arm).map(cell)),
  ]));
}

function flattened(object, prefix = "") {
  return Object.entries(object).flatMap(([name, value]) =>
    value?.constructor === Object ? flattened(value, `${prefix}${name}.`) : [[prefix + name, String(value)]],
  );
}
