// A suite: its metrics over time, its runs, any two of which can be compared, and its trials.

import { armsOf, chart, legend } from "../components/chart.js";
import { badge, button, checkbox, iconButton, pageHeader, section, table, words } from "../components/controls.js";
import { confirmDanger } from "../components/dialog.js";
import { gatedFigures, hasFigures, isOver, KINDS, runBadge, schedule } from "../components/runs.js";
import { empty, quietNotice } from "../components/states.js";
import { editSchedule, editThresholds, metricsOf, thresholdsInWords } from "../components/suite-forms.js";
import { outcomeBadge, tryVariants } from "../components/trials.js";
import { get, path, post, remove } from "../lib/api.js";
import { h, refill } from "../lib/dom.js";
import { capitalised, count, measure, moment } from "../lib/format.js";
import { poll } from "../lib/polling.js";
import { go, link, redraw } from "../lib/router.js";
import { mayWrite } from "../lib/session.js";

// A kind of eval lists its chief metrics first.
const CHARTS_SHOWN = 6;
const RUNS_SHOWN = 80;

export async function suitePage({ params: { id }, signal }) {
  let suite, runs, trials, charted;
  const [charts, list, tried] = [h(".stack"), h(".stack"), h(".stack")];
  const stale = quietNotice("warn");
  const chosen = new Set();
  const compare = button("Compare", () => {
    const [after, before] = runs.filter((run) => chosen.has(run.id));
    go(link`runs/${after.id}/against/${before.id}`);
  }, { kind: "small", disabled: true });

  async function refresh() {
    const all = await get(path`suites/${id}/runs`, { trials: true, limit: RUNS_SHOWN, signal });
    [runs, trials] = [all.filter(({ trigger }) => trigger !== "trial"), all.filter(({ trigger }) => trigger === "trial")];
    suite = await get(path`suites/${id}`, { signal });
    const measured = runs.filter(hasFigures);
    if (measured[0]?.id !== charted) refill(charts, measured.length > 0 && trends(measured));
    charted = measured[0]?.id;
    refill(list, runs.length
      ? [h(".row.spread", h("h2", "Runs"), h(".row", h("span.muted.small", "Tick two runs"), compare)), runTable()]
      : empty("quality", "Never run", "The first run that passes becomes the baseline that later runs are held to."));
    refill(tried, trials.length > 0 && [h("h2", "Trials"), trialTable(trials)]);
  }

  function runTable() {
    const headline = runs.flatMap(gatedFigures)[0];
    return table(["Started", "Result", "~Trigger", `>${headline?.label.split(",")[0] ?? ""}`, ">Compare"], runs.map((run) => {
      const figure = gatedFigures(run).find(({ metric }) => metric === headline.metric);
      return [
        h("a.name", { href: link`runs/${run.id}`, "data-key": run.id }, moment(run.created_at)),
        h(".row", runBadge(run), run.id === suite.baseline_id && badge("plain", "Baseline")),
        capitalised(run.trigger),
        figure && measure(figure.value, figure.unit),
        hasFigures(run) && tick(run),
      ];
    }));
  }

  function tick(run) {
    const onchange = ({ target }) => {
      chosen[target.checked ? "add" : "delete"](run.id);
      compare.disabled = chosen.size !== 2;
    };
    const label = `Compare the run of ${moment(run.created_at)}`;
    return checkbox(null, { checked: chosen.has(run.id), "aria-label": label, "data-key": `tick${run.id}`, onchange }).element;
  }

  await refresh();
  const [collection, metrics] = await Promise.all([get(path`collections/${suite.collection}`, { signal }), metricsOf(suite, signal)]);
  const update = poll(signal, { refresh, stale, isBusy: () => ![...runs, ...trials].every(isOver) });
  const about = [`${KINDS[suite.kind]} of `, words(suite.collection), ` · ${count(suite.cases, "case")} · ${schedule(suite)}`];
  const limits = thresholdsInWords(suite, metrics);
  const tryOne = async () => {
    const trial = await tryVariants(suite, collection);
    if (trial) go(link`runs/${trial.id}`);
  };
  const header = pageHeader({ title: suite.name, about, back: { href: link`quality`, label: "Quality" } }, mayWrite(collection) && [
    iconButton("trash", "Delete the suite", async () => (await deleteSuite(suite)) && go(link`quality`)),
    button("Try", tryOne),
    button("Run now", () => post(path`suites/${id}/runs`).then(update), { kind: "primary" }),
  ]);
  const edit = (label, dialog) => mayWrite(collection) && button(label, async () => (await dialog(suite, metrics)) && redraw(), { kind: "small" });
  const parts = h(".row", h("a.button.small", { href: link`quality/${id}/cases` }, "Cases"), edit("Thresholds", editThresholds), edit("Schedule", editSchedule));
  const gate = limits.length > 0 && h("p.muted.small", `Thresholds · ${limits.join(" · ")}`);
  return h(".page", header, h(".stack", parts, gate), stale, charts, list, tried);
}

function trialTable(trials) {
  const tried = ({ variants, options }) => [...variants.map(({ name }) => name), ...Object.entries(options).map((pair) => pair.join("="))];
  return table(["Started", "Result"], trials.map((trial) => [
    [
      h("a.name", { href: link`runs/${trial.id}`, "data-key": trial.id }, moment(trial.created_at)),
      tried(trial).map((text) => h("p.muted.small.variant", words(text))),
    ],
    h(".row", trial.verdict?.judgements.length ? outcomeBadge(trial.verdict.judgements[0]) : runBadge(trial), trial.applied && badge("good", "Applied")),
  ]));
}

function trends(runs) {
  const grid = (figures) => h("ul.cards", figures.map((figure) => h("li.card", chart(runs, figure))));
  const figures = gatedFigures(runs[0]);
  const rest = figures.slice(CHARTS_SHOWN);
  return section(
    "Run by run",
    h(".row.spread", legend(armsOf(runs)), h("p.muted.small", "Bands are 95% intervals.")),
    grid(figures.slice(0, CHARTS_SHOWN)),
    rest.length > 0 && h("details.fold", h("summary", count(rest.length, "more metric")), grid(rest)),
  );
}

function deleteSuite({ id, name }) {
  const text = `“${name}” will be deleted for good, with its cases and runs.`;
  return confirmDanger("Delete this suite?", text, "Delete", () => remove(path`suites/${id}`));
}
