// Quality: every suite of evals, with how it has done from run to run.

import { armsOf, chart, legend } from "../components/chart.js";
import { badge, pageHeader, when, words } from "../components/controls.js";
import { reviewOffers } from "../components/review-offers.js";
import { gatedFigures, hasFigures, KINDS, runBadge, schedule } from "../components/runs.js";
import { empty } from "../components/states.js";
import { get, path } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { link } from "../lib/router.js";

const RUNS_CHARTED = 30;
const ABOUT = "A suite asks the same questions again and again, and tells you when the answers get worse.";

export async function qualityPage({ signal }) {
  const suites = await get(path`suites`, { signal });
  const offers = await reviewOffers(signal);
  if (!suites.length) {
    const how = [`${ABOUT} Add an answer to one under Ask, or run `, h("code", "citewell eval grounding"), "."];
    const ask = h("a.button.primary", { href: link`ask` }, "Ask a question");
    return h(".page", pageHeader({ title: "Quality" }), offers, empty("quality", "No eval suites yet", how, ask));
  }
  const loaded = await Promise.all(suites.map(async (suite) => (
    { ...suite, runs: await get(path`suites/${suite.id}/runs`, { limit: RUNS_CHARTED, signal }) }
  )));
  return h(".page", pageHeader({ title: "Quality", about: ABOUT }), offers, h("ul.cards", loaded.map(card)));
}

function card(suite) {
  const [latest] = suite.runs;
  const measured = suite.runs.filter(hasFigures);
  return h("li", h(
    "a.card",
    { href: link`quality/${suite.id}` },
    h(".row.spread", h("h2", words(suite.name)), badge("plain", KINDS[suite.kind])),
    h("p.muted.small", words(suite.collection), ` · ${count(suite.cases, "case")} · ${schedule(suite)}`),
    measured.length > 0 && chart(measured, gatedFigures(measured[0])[0], { linked: false }),
    armsOf(measured).length > 1 && legend(armsOf(measured)),
    h(".row.muted.small", latest ? [runBadge(latest), when(latest.created_at)] : "Never run"),
  ));
}
