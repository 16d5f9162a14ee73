"""`citewell bench embedders`."""

from statistics import fmean
from typing import Annotated

import typer

from citewell.settings import load_settings
from citewell.settings.search import embedder_named
from cli.benchmarking import locate
from cli.evaluating import print_table
from cli.groups import bench
from cli.options import JsonOption, comma_separated
from cli.output import err, print_json
from evals.reports.blocks import Table


def embedders(
    sources: Annotated[list[str], typer.Argument(metavar="DIR...", help="Sets in BEIR's layout.")],
    models: Annotated[
        str, typer.Option(help="Presets, names or folders, with commas. The first is the baseline.")
    ] = "quick,best,multilingual",
    sample: Annotated[
        int | None, typer.Option(min=1, help="Use this many queries of a set, and five documents for each.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Compare embedders by vector search and by CPU time. It needs no server."""
    from evals.retrieval.embedders import sample_of, score
    from evals.statistics import paired_test
    from index.embedder import load_embedder

    if not (names := list(dict.fromkeys(comma_separated(models)))):
        raise typer.BadParameter("name at least one.", param_hint="--models")
    samples = {path.resolve().name: sample_of(path, sample) for path in map(locate, sources)}
    documents = sum(len(each.documents) for each in samples.values())
    figures: dict[str, dict[str, float]] = {}
    baseline: list[float] = []
    for name in names:
        embedder = load_embedder(embedder_named(name), load_settings())
        scored = {title: score(embedder, each) for title, each in samples.items()}
        every = [value for each in scored.values() for value in each.scores]
        baseline = baseline or every
        means = {title: fmean(each.scores) for title, each in scored.items()}
        figures[name] = means | {
            "mean": fmean(means.values()),
            "p": paired_test(baseline, every).p_value,
            "ms a document": 1000 * sum(each.document_seconds for each in scored.values()) / documents,
            "ms a query": 1000 * sum(each.query_seconds for each in scored.values()) / len(every),
        }
        err.print(f"{name}: {figures[name]['mean']:.3f}")
    if as_json:
        print_json(figures)
        return
    rows = [[name, *(f"{value:.3f}" for value in row.values())] for name, row in figures.items()]
    note = (
        f"{len(baseline):,} queries and {documents:,} documents. p is against the first. Times are the CPU's."
    )
    print_table(Table("nDCG@10 of vector search", ["", *figures[names[0]]], rows, note))


def register(app: typer.Typer) -> None:
    bench.command()(embedders)
