"""`citewell eval suites`, `runs`, `show`, `pin`, `apply`, `discard`, `take-over` and `forget`."""

from typing import Annotated

import typer
from rich.table import Table

from citewell import Invalid
from citewell.client import collection_path
from citewell.records.reindexing import Reindexing
from citewell.records.runs import Run
from citewell.records.suites import Suite
from cli import evaluating, groups
from cli.options import JsonOption, open_client
from cli.output import err, plain, print_json, print_listing
from cli.reindexing import wait_for_switch
from evals.remote import Evals
from evals.reports.blocks import formatted

SuiteArgument = Annotated[str, typer.Argument(help="A suite's id, or its name if no other has it.")]
RunArgument = Annotated[str, typer.Argument(help="A run's id.")]


def suites(as_json: JsonOption = False) -> None:
    """List the stored suites."""
    with open_client() as client:
        found = Evals(client).suites()
    if as_json:
        print_json(found)
        return
    table = Table("id", "name", "collection", "kind", "owner", "cases", "next run", box=None, pad_edge=False)
    for suite in found:
        names = suite.id, suite.name, suite.collection, suite.kind, suite.owner
        next_run = f"{suite.next_run_at:%d %b %H:%M %Z}" if suite.next_run_at else ""
        table.add_row(*map(plain, names), str(suite.cases), next_run)
    print_listing(table)


def runs(suite: SuiteArgument, as_json: JsonOption = False) -> None:
    """List a suite's latest runs and trials."""
    with open_client() as client:
        evals = Evals(client)
        stored = _find(evals, suite)
        found = evals.runs(stored.id, trials=True)
    if as_json:
        print_json(found)
        return
    table = Table("id", "started", "outcome", box=None, pad_edge=False)
    for run in found:
        table.add_row(run.id, f"{run.created_at:%d %b %H:%M}", plain(_outcome(run, stored)))
    print_listing(table)


def show(
    run: RunArgument,
    html: evaluating.HtmlOption = None,
    junit: evaluating.JunitOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show a stored run, and exit with 1 if it failed."""
    outputs = evaluating.Outputs(as_json, html, junit)
    with open_client() as client:
        evals = Evals(client)
        evaluating.present(evals, evals.run(run), outputs)


def pin(run: RunArgument) -> None:
    """Make a run the baseline of its suite."""
    with open_client() as client:
        evals = Evals(client)
        err.print(plain(f"This run is now the baseline of {evals.pin(evals.run(run)).name}."))


def apply(run: RunArgument, variant: Annotated[str, typer.Argument(help="A variant's name.")]) -> None:
    """Make a collection what it was in one variant of a trial."""
    with open_client() as client:
        applied = Evals(client).apply(run, variant)
        if any(each.model and each.name == variant for each in applied.variants):
            path = collection_path(applied.collection, "/reindex")
            wait_for_switch(client, client.request("GET", path, Reindexing))
    err.print(plain(f"Applied {variant} to {applied.collection}."))


def discard(run: RunArgument) -> None:
    """Delete a run or a trial, and stop it if it is under way."""
    with open_client() as client:
        Evals(client).delete_run(run)


def take_over(suite: SuiteArgument) -> None:
    """Have a suite run with your key, such as when its owner has left."""
    with open_client() as client:
        evals = Evals(client)
        taken = evals.take_over(_find(evals, suite).id)
    err.print(plain(f"{taken.name} now runs as {taken.owner}."))


def forget(suite: SuiteArgument) -> None:
    """Delete a suite with its cases and runs."""
    with open_client() as client:
        evals = Evals(client)
        evals.delete_suite(_find(evals, suite).id)


def _find(evals: Evals, wanted: str) -> Suite:
    found = [suite for suite in evals.suites() if wanted in (suite.id, suite.name)]
    if len(found) != 1:
        raise Invalid(f"{len(found)} suites are called {wanted!r}. `citewell eval suites` lists their ids.")
    return found[0]


def _outcome(run: Run, suite: Suite) -> str:
    if run.verdict is None:
        return f"{run.done} of {run.total} done"
    if run.verdict.judgements:
        return "trial: " + "; ".join(f"{each.variant} {each.outcome}" for each in run.verdict.judgements)
    parts = ["passed" if run.verdict.passed else "failed"]
    parts += [f"{f.metric} {formatted(f.value, f.unit)}" for f in run.verdict.figures[:1]]
    parts += [run.trigger] * (run.trigger != "manual") + ["baseline"] * (run.id == suite.baseline_id)
    return ", ".join(parts)


def register(app: typer.Typer) -> None:
    for command in (suites, runs, show, pin, apply, discard, take_over, forget):
        groups.evaluate.command()(command)
