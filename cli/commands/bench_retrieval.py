"""`citewell bench retrieval`."""

import re
from pathlib import Path
from typing import Annotated, get_args

import typer

from cli.benchmarking import SampleOption, chosen_cases, load_set, locate
from cli.evaluating import (
    HtmlOption,
    JunitOption,
    NightlyOption,
    Outputs,
    PinOption,
    RequireOption,
    SuiteOption,
    TimezoneOption,
    gate_fields,
    present,
    run_to_end,
)
from cli.groups import bench
from cli.options import JsonOption, open_client
from cli.trying import SaveOption, TryOption, for_one_run, read_variants
from evals.remote import Evals
from evals.retrieval import beir


def retrieval(
    source: Annotated[
        str,
        typer.Argument(
            metavar="DIR", help="A folder in BEIR's layout, a BEIR set's name, or a file of judged queries."
        ),
    ],
    collection: Annotated[
        str | None, typer.Option("--collection", "-c", help="Search this collection, and load no corpus.")
    ] = None,
    modes: Annotated[
        str,
        typer.Option(
            help="Any of hybrid, keyword, vector, rerank and current. The first is gated and written out."
        ),
    ] = "hybrid,keyword,vector",
    run_file: Annotated[
        Path | None, typer.Option(dir_okay=False, help="Write the first mode's TREC run.")
    ] = None,
    split: Annotated[str, typer.Option(help="Which file in qrels/ to use.")] = "test",
    sample: SampleOption = None,
    model: Annotated[str | None, typer.Option(help="Embed the corpus with this model.")] = None,
    language: Annotated[str | None, typer.Option(help="Stem the corpus in this language.")] = None,
    suite: SuiteOption = None,
    tried: TryOption = None,
    save: SaveOption = False,
    require: RequireOption = None,
    pin: PinOption = False,
    nightly: NightlyOption = None,
    timezone: TimezoneOption = None,
    html: HtmlOption = None,
    junit: JunitOption = None,
    as_json: JsonOption = False,
) -> None:
    """Score search on judged queries. Exits with 1 if it misses a threshold or falls below its baseline."""
    from evals.retrieval.kind import Arm
    from evals.retrieval.trec import run_file as trec_run

    outputs, gate = Outputs(as_json, html, junit), gate_fields(require, nightly, timezone)
    save = save or pin or bool(gate.get("nightly"))
    variants = read_variants(tried, changes_suite=save or bool(gate))
    arms = [mode.strip() for mode in modes.split(",")]
    if not set(arms) <= set(get_args(Arm)):
        raise typer.BadParameter(f"choose from {', '.join(get_args(Arm))}.", param_hint="--modes")
    if run_file and not run_file.parent.is_dir():
        raise typer.BadParameter(f"there is no folder {run_file.parent}.", param_hint="--run-file")
    if collection and (model or language):
        raise typer.BadParameter(
            "--model and --language apply to a loaded corpus, and not with --collection."
        )
    path = locate(source)
    if not collection and not path.is_dir():
        raise typer.BadParameter(
            "a file of judged queries needs a collection to search.", param_hint="--collection"
        )
    cases = chosen_cases(path, split, sample)
    # Runs that differ in one of these cannot be held to one baseline.
    parts = [path.resolve().stem, split, arms[0], sample, language, model and Path(model).name]
    name = (
        suite or "-".join(re.sub(r"[^\w.]+", "-", str(part))[:32] for part in parts if part).strip("-.")[:120]
    )
    with open_client() as client:
        evals = Evals(client)
        collection = collection or load_set(client, path, model=model, language=language)
        before = next((each for each in evals.suites(collection) if each.name == name), None)
        # A trial of variants has its own arms.
        once = {} if variants else for_one_run(before, {"modes": arms}, save=save)
        kept = before.options.get("modes", arms) if before and not save else arms
        options = {"modes": kept, "skip_own_id": path.name in beir.QUERIES_ARE_DOCUMENTS}
        stored = evals.put_suite(collection, name, "retrieval", cases, options=options, **gate)
        run = run_to_end(evals, stored, pin=pin, options=once, variants=variants)
        if run_file and run.arms:
            rankings = {
                r.case.id: r.detail.get("ranking", []) for r in evals.results(run.id) if r.arm == run.arms[0]
            }
            run_file.write_text(trec_run(rankings, f"citewell-{run.arms[0]}"), encoding="utf-8")
        present(evals, run, outputs)


def register(app: typer.Typer) -> None:
    bench.command()(retrieval)
