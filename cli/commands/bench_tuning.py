"""`citewell bench tuning`."""

import random
import time
from collections.abc import Sequence
from statistics import fmean
from typing import Annotated

import typer

from citewell import Client
from citewell.client import collection_path
from citewell.errors import Invalid
from citewell.records.reindexing import Reindexing
from citewell.records.suites import Case
from cli.benchmarking import chosen_cases, load_set, locate
from cli.evaluating import print_table
from cli.groups import bench
from cli.options import JsonOption, open_client
from cli.output import print_json
from cli.reindexing import wait_for_switch
from cli.tuning import judged, wait_for_tuning
from evals.reports.blocks import Table
from evals.retrieval import trec

NOTE = (
    "nDCG@10 on the half of the queries that tuning was not given. `gain` is the tuned model's, and `served` "
    "is that or 0, as tuning's own test decided. Minutes run from its start until the model is built."
)


def tuning(
    sources: Annotated[list[str], typer.Argument(metavar="DIR...", help="Sets in BEIR's layout.")],
    as_json: JsonOption = False,
) -> None:
    """Tune on half of each set's queries, and on none, and score search on the other half."""
    figures: dict[str, dict[str, dict[str, float]]] = {"judged queries": {}, "no judged queries": {}}
    with open_client() as client:
        for path in map(locate, sources):
            cases = chosen_cases(path, "test", None)
            mixed = random.Random(0).sample(cases, len(cases))
            given, held_out = mixed[: len(cases) // 2], mixed[len(cases) // 2 :]
            collection = load_set(client, path)
            before = _score(client, collection, held_out)
            for by_set, queries in zip(figures.values(), (given, []), strict=True):
                by_set[path.resolve().name] = _measure(client, collection, queries, held_out, before)
    for by_set in figures.values():
        rows = list(by_set.values())
        by_set["mean"] = {name: fmean(row[name] for row in rows) for name in rows[0]}
    if as_json:
        print_json(figures)
        return
    for title, by_set in figures.items():
        cells = [[name, *(f"{value:.3f}" for value in row.values())] for name, row in by_set.items()]
        print_table(Table(f"Tuned with {title}", ["", *by_set["mean"]], cells, NOTE))


def _measure(
    client: Client, collection: str, given: Sequence[Case], held_out: Sequence[Case], before: float
) -> dict[str, float]:
    """A trial is built whatever its score, so a model that tuning would refuse is measured too."""
    began = time.monotonic()
    state = wait_for_tuning(client, client.tune(collection, judged(given), trial=True))
    minutes = (time.monotonic() - began) / 60
    if state.score is None:
        raise Invalid(state.reason or "Nothing was learned.", code="invalid_set")
    path = collection_path(collection, "/reindex")
    wait_for_switch(client, client.request("POST", f"{path}/trials/{state.generation}/adopt", Reindexing))
    gain = _score(client, collection, held_out) - before
    wait_for_switch(client, client.request("POST", f"{path}/rollback", Reindexing))
    served = gain if state.score.significant else 0.0
    return {"before": before, "gain": gain, "p": state.score.p_value, "served": served, "minutes": minutes}


def _score(client: Client, collection: str, cases: Sequence[Case]) -> float:
    found = (
        client.search(collection, c.question, mode="hybrid", rerank=False, per_document=1) for c in cases
    )
    rankings = ([hit.document_name for hit in results.hits] for results in found)
    return fmean(trec.score(case, ranking)["ndcg@10"] for case, ranking in zip(cases, rankings, strict=True))


def register(app: typer.Typer) -> None:
    bench.command()(tuning)
