// A suite: its metrics over time, and its runs, any two of which can be compared.

import { armsOf, chart, legend } from "../components/chart.js";
import { badge, button, checkbox, field, iconButton, pageHeader, section, table } from "../components/controls.js";
import { confirmDanger, formDialog } from "../components/dialog.js";
import { clock, gatedFigures, hasFigures, isOver, KINDS, runBadge, schedule } from "../components/runs.js";
import { empty, quietNotice } from "../components/states.js";
import { get, path, post, put, remove } from "../lib/api.js";
import { h, refill } from "../lib/dom.js";
import { capitalised, count, measure, moment } from "../lib/format.js";
import { poll } from "../lib/polling.js";
import { go, link, redraw } from "../lib/router.js";
import { mayWrite } from "../lib/session.js";

// A kind of eval lists its chief metrics first.
const CHARTS_SHOWN = 6;

export async function suitePage({ params: { id }, signal }) {
  let suite, runs, charted;
  const [charts, list] = [h(".stack"), h(".stack")];
  const stale = quietNotice("warn");
  const chosen = new Set();
  const compare = button("Compare", () => {
    const [after, before] = runs.filter((run) => chosen.has(run.id));
    go(link`runs/${after.id}/against/${before.id}`);
  }, { kind: "small", disabled: true });

  async function refresh() {
    runs = await get(path`suites/${id}/runs`, { signal });
    suite = await get(path`suites/${id}`, { signal });
    const measured = runs.filter(hasFigures);
    if (measured[0]?.id !== charted) refill(charts, measured.length > 0 && trends(measured));
    charted = measured[0]?.id;
    refill(list, runs.length
      ? [h(".row.spread", h("h2", "Runs"), h(".row", h("span.muted.small", "Tick two runs"), compare)), runTable()]
      : empty("quality", "Never run", "The first run that passes becomes the baseline that later runs are held to."));
  }

  function runTable() {
    const headline = runs.flatMap(gatedFigures)[0];
    return table(["Started", "Result", "~Trigger", `>${headline?.label ?? ""}`, ">Compare"], runs.map((run) => {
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
  const writable = mayWrite(await get(path`collections/${suite.collection}`, { signal }));
  const update = poll(signal, { refresh, stale, isBusy: () => !runs.every(isOver) });
  const about = `${KINDS[suite.kind]} of ${suite.collection} · ${count(suite.cases, "case")} · ${schedule(suite)}`;
  const header = pageHeader({ title: suite.name, about, back: { href: link`quality`, label: "Quality" } }, writable && [
    iconButton("trash", "Delete the suite", async () => (await deleteSuite(suite)) && go(link`quality`)),
    button("Schedule", async () => (await editSchedule(suite)) && redraw(), { picture: "history" }),
    button("Run now", () => post(path`suites/${id}/runs`).then(update), { kind: "primary" }),
  ]);
  return h(".page", header, stale, charts, list);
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

function editSchedule({ collection, name, kind, nightly }) {
  const enabled = checkbox("Run every night", { checked: nightly !== null });
  const time = h("input", { type: "time", required: true, value: nightly ? clock(nightly) : "02:00" });
  const zone = h("input", { required: true, value: nightly?.timezone ?? Intl.DateTimeFormat().resolvedOptions().timeZone });
  return formDialog({
    title: "Schedule",
    content: [enabled.element, field("Time", time), field("Time zone", zone, "An IANA name, such as Europe/Berlin.")],
    action: "Save",
    submit() {
      const [hour, minute] = time.value.split(":").map(Number);
      const chosen = enabled.input.checked ? { hour, minute, timezone: zone.value.trim() } : null;
      return put(path`collections/${collection}/suites/${name}`, { kind, nightly: chosen });
    },
  });
}
