// Tuning a collection's search: how the last run went, and starting, cancelling or undoing one.

import { get, path, post, remove } from "../lib/api.js";
import { h, refill } from "../lib/dom.js";
import { count, number } from "../lib/format.js";
import { poll } from "../lib/polling.js";
import { mayWrite } from "../lib/session.js";
import { badge, button, facts, field, meter, select, when } from "./controls.js";
import { formDialog } from "./dialog.js";
import { quietNotice } from "./states.js";

const OUTCOMES = {
  running: ["busy", "Tuning"],
  applied: ["good", "Applied"],
  on_trial: ["plain", "On trial"],
  no_gain: ["plain", "No clear gain"],
  failed: ["bad", "Failed"],
};

export async function tuningPanel(name, signal) {
  const card = h(".card.stack");
  const stale = quietNotice("warn");
  let tuning, reindexing, drawn;

  async function refresh() {
    reindexing = await get(path`collections/${name}/reindex`, { signal });
    tuning = await get(path`collections/${name}/tune`, { signal });
    const state = JSON.stringify([tuning, reindexing]);
    if (state !== drawn) refill(card, outcome(tuning), mayWrite() && h(".row", actions()));
    drawn = state;
  }

  function actions() {
    const act = (label, action) => button(label, async () => (await action()) && update(), { "data-key": label });
    if (tuning.status === "running") return act("Cancel", () => remove(path`collections/${name}/tune`));
    if (reindexing.next_model) return h("span.muted.small", "The collection is changing its model.");
    return [
      act("Tune search", () => start(name)),
      tuning.serving && reindexing.previous_model && act("Roll back", () => post(path`collections/${name}/reindex/rollback`)),
    ];
  }

  await refresh();
  const update = poll(signal, { refresh, stale, isBusy: () => tuning.status === "running" || (reindexing.next_model && !reindexing.error) });
  return h(".stack", stale, card);
}

function outcome({ status, serving, progress, score, learned_from: counts, reason, error, finished_at: finished }) {
  const sources = counts && [count(counts.passages, "passage"), count(counts.judged, "judged query", "judged queries"), count(counts.rated, "rating")];
  return [
    h(".row.spread", h("p", serving ? "Search uses a tuned model." : "Search is not tuned."), OUTCOMES[status] && badge(...OUTCOMES[status])),
    status === "idle" && h("p.muted.small", "Tuning learns this collection's words from its documents, judged queries and shared ratings. It switches only if held-out queries gain."),
    status === "running" && meter(progress, "Tuning"),
    counts && facts([
      ["nDCG@10", score && `${score.before.toFixed(3)} → ${score.after.toFixed(3)} (p = ${score.p_value.toFixed(3)})`],
      ["Held out", score && `${number(score.queries)} ${score.labels} queries`],
      ["Learned from", sources.join(", ")],
      ["Missing or restricted", counts.left_out > 0 && count(counts.left_out, "query", "queries")],
      ["Ended", finished && when(finished)],
    ]),
    reason && h("p.muted.small", reason),
    error && h("p.small.problem", error.message),
  ];
}

async function start(name) {
  const suites = await get(path`suites`, { collection: name });
  const chosen = select([["", "Those of the last run, if any"], ...suites.map((suite) => [suite.id, suite.name])], "");
  return formDialog({
    title: "Tune search",
    content: [
      h("p.muted.small", "It learns from shared ratings, and from the documents that all of this collection's readers may read. Search goes on meanwhile."),
      suites.length > 0 && field("Judged queries", chosen, "A suite's cases that name their documents. Once trained on, they no longer test search fairly."),
    ],
    action: "Start",
    async submit() {
      const queries = chosen.value ? judged(await get(path`suites/${chosen.value}/cases`)) : null;
      if (queries?.length === 0) throw new Error("No case of that suite names a document.");
      return post(path`collections/${name}/tune`, { queries });
    },
  });
}

function judged(cases) {
  const named = ({ evidence }) => evidence.filter((gold) => gold.grade > 0).map((gold) => gold.document);
  return cases.filter((each) => !each.history.length && named(each).length).map((each) => ({ query: each.question, relevant: named(each) }));
}
