"""`citewell bench peers`."""

from collections.abc import Sequence
from contextlib import closing
from statistics import fmean
from typing import Annotated

import typer

from citewell import Client
from citewell.errors import CitewellError, Invalid
from citewell.records.suites import Case
from citewell.settings import Settings, load_settings
from cli.benchmarking import SampleOption, chosen_cases, load_set, locate
from cli.evaluating import print_table, run_to_end
from cli.groups import bench
from cli.options import JsonOption, open_client
from cli.output import err, plain, print_json
from cli.stack import presence
from cli.stack.home import Home
from evals.remote import Evals
from evals.reports.blocks import Cell, Table

METRIC = "ndcg@10"


def peers(
    sources: Annotated[list[str], typer.Argument(metavar="DIR...", help="BEIR-layout folders or BEIR sets.")],
    sample: SampleOption = None,
    as_json: JsonOption = False,
) -> None:
    """Score Citewell, LanceDB, txtai and LlamaIndex on pgvector on the same sets, with the same vectors."""
    from citewell.store.database import Database
    from evals.retrieval import peers as others
    from evals.retrieval import trec
    from evals.retrieval.judged import read_corpus
    from evals.statistics import paired_test

    settings, versions = load_settings(), others.versions()
    sets = {folder: chosen_cases(folder, "test", sample) for folder in map(locate, sources)}
    figures: dict[str, dict[str, dict[str, float]]] = {}
    with open_client() as client, closing(Database(database_url := _database_url(settings))) as database:
        for folder, cases in sets.items():
            name, collection = folder.resolve().name, load_set(client, folder)
            ours = _citewell(client, collection, cases, f"peers-{sample or 'all'}")
            figures.setdefault("Citewell", {})[name] = {METRIC: fmean(ours)}
            err.print(plain(f"Running the peers on {name}.", "dim"))
            corpus = others.embedded_corpus(read_corpus(folder), collection, database, settings)
            systems = {
                "LanceDB": others.lance_db(corpus),
                "txtai": others.txtai(corpus),
                "LlamaIndex": others.llama_index(corpus, database_url),
            }
            for system, opened in systems.items():
                with opened as search:
                    theirs = [trec.score(case, search(case.question))[METRIC] for case in cases]
                p_value = paired_test(theirs, ours).p_value
                figures.setdefault(system, {})[name] = {METRIC: fmean(theirs), "p": p_value}
    means = {system: fmean(each[METRIC] for each in by_set.values()) for system, by_set in figures.items()}
    if as_json:
        print_json({"sets": figures, "means": means, "versions": versions})
        return
    rows: list[list[str | Cell]] = [
        [f"{system} {versions.get(system, '')}", *map(_cell, by_set.values()), f"{means[system]:.3f}"]
        for system, by_set in figures.items()
    ]
    note = "p is from a paired test against Citewell."
    print_table(Table("nDCG@10 of hybrid search", ["", *figures["Citewell"], "mean"], rows, note))


def _citewell(client: Client, collection: str, cases: Sequence[Case], suite: str) -> list[float]:
    evals = Evals(client)
    run = run_to_end(
        evals, evals.put_suite(collection, suite, "retrieval", cases, options={"modes": ["hybrid"]})
    )
    if run.status == "failed" and run.verdict:
        raise CitewellError(" ".join(run.verdict.failures.values()))
    scores = {result.case.id: result.scores[METRIC] for result in evals.results(run.id)}
    return [scores[case.id] for case in cases]


def _database_url(settings: Settings) -> str:
    if settings.database_url:
        return settings.database_url
    if not settings.url and (running := presence.announced(Home(settings.home))):
        return running.database_url
    raise Invalid("The peers need the server's Postgres. Set CITEWELL_DATABASE_URL, or unset CITEWELL_URL.")


def _cell(figure: dict[str, float]) -> Cell:
    return Cell(f"{figure[METRIC]:.3f}", f"p={figure['p']:.3f}" if "p" in figure else "")


def register(app: typer.Typer) -> None:
    bench.command()(peers)
