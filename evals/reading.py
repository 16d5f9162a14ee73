"""What a caller is shown of stored runs: two side by side, and the reports."""

from contextlib import suppress

from citewell.errors import Conflict, Invalid, NotFound
from citewell.records.runs import Run, SideBySide
from citewell.store import results, runs
from citewell.store.access import Caller
from citewell.store.database import Database
from evals import gate
from evals.kind import kind_of
from evals.reports.junit import junit
from evals.reports.run import html

# Two months of nights still fit a small chart.
TREND_RUNS = 60


def side_by_side(database: Database, caller: Caller, before_id: str, after_id: str) -> SideBySide:
    before, after = runs.get(database, caller, before_id), runs.get(database, caller, after_id)
    if before.kind != after.kind:
        raise Invalid(f"A {before.kind} run cannot be compared with a {after.kind} run.")
    metrics = kind_of(after.kind).metrics
    with database.as_caller(caller) as connection:
        old, new = results.scores(connection, before.id), results.scores(connection, after.id)
    shown = (results.list_visible(database, caller, run.id) for run in (before, after))
    return SideBySide(
        before=before,
        after=after,
        changes=tuple(gate.compare(metrics, after.arms, old, new)),
        pairs=tuple(gate.pair_up(metrics, *shown)),
    )


def html_report(database: Database, caller: Caller, run_id: str) -> str:
    run = runs.get(database, caller, run_id)
    return html(
        kind_of(run.kind),
        run,
        results.list_visible(database, caller, run.id),
        [] if run.trigger == "trial" else runs.history(database, caller, run.suite_id, limit=TREND_RUNS),
        _against_baseline(database, caller, run),
    )


def junit_report(database: Database, caller: Caller, run_id: str) -> str:
    run = runs.get(database, caller, run_id)
    if run.verdict is None:
        raise Conflict("The run has not finished, so it has no verdict yet.", code="unfinished")
    against = _against_baseline(database, caller, run)
    return junit(run, run.verdict, against.pairs if against else ())


def _against_baseline(database: Database, caller: Caller, run: Run) -> SideBySide | None:
    if run.verdict and run.verdict.baseline_id:
        # The baseline may have been deleted since.
        with suppress(NotFound):
            return side_by_side(database, caller, run.verdict.baseline_id, run.id)
    return None
