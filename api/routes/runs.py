"""Routes for the runs of a suite."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import HTMLResponse
from pydantic import Field

from api.dependencies import App, Reader, Writer
from api.fields import Body, Metadata
from api.requests import note
from api.routes.suites import checked_options
from api.trials import Name, VariantFields
from citewell.records.runs import Result, Run, SideBySide
from citewell.store import reindexing, results, runs, suites, trials
from evals import reading
from evals.reports.frame import POLICY
from evals.trials import start as start_trial

router = APIRouter(prefix="/api", tags=["evals"])

MAX_VARIANTS = 8


class RunFields(Body):
    """With either of these the run is a trial, which leaves its suite and the nightly runs as they are."""

    options: Metadata = Field(default={})
    """In place of the suite's, of those that say how its cases are asked."""
    variants: list[VariantFields] = Field(default=[], max_length=MAX_VARIANTS)
    """Each is compared with the collection as it is, on the same cases."""


class ApplyFields(Body):
    variant: Name


class XMLResponse(Response):
    media_type = "application/xml"


@router.post("/suites/{suite_id}/runs", status_code=202)
def start_run(app: App, caller: Writer, suite_id: str, fields: RunFields | None = None) -> Run:
    """Run the suite now, or try something on it. If the same is under way, this returns it."""
    if fields and (fields.options or fields.variants):
        suite = suites.get(app.database, caller, suite_id)
        options = checked_options(app, caller, suite.kind, fields.options)
        options = {name: options[name] for name in fields.options}
        tried = [each.variant(app) for each in fields.variants]
        run = start_trial(app.database, caller, app.settings, suite, options, tried)
        app.nudger.nudge(reindexing.JOB)
    else:
        run = runs.start(app.database, caller, suite_id)
    app.nudger.nudge(runs.JOB)
    return run


@router.get("/suites/{suite_id}/runs")
def list_runs(
    app: App,
    caller: Reader,
    suite_id: str,
    limit: Annotated[int, Query(ge=1, le=1000)] = reading.TREND_RUNS,
    with_trials: Annotated[bool, Query(alias="trials")] = False,
) -> list[Run]:
    """The latest runs with their figures, newest first; with `trials`, those too."""
    return runs.history(app.database, caller, suite_id, limit=limit, trials=with_trials)


@router.get("/runs/{run_id}")
def get_run(app: App, caller: Reader, run_id: str) -> Run:
    return runs.get(app.database, caller, run_id)


@router.delete("/runs/{run_id}", status_code=204)
def delete_run(app: App, caller: Writer, run_id: str) -> None:
    """Delete a run, with what it alone embedded, and stop it if it is under way. The baseline must stay."""
    trials.discard(app.database, caller, run_id)


@router.post("/runs/{run_id}/apply")
def apply_variant(app: App, caller: Writer, request: Request, run_id: str, fields: ApplyFields) -> Run:
    """Make the collection what it was in this variant of a finished trial. Only its owner may."""
    run = trials.apply(app.database, caller, run_id, fields.variant)
    app.nudger.nudge(reindexing.JOB)
    note(request, collection=run.collection, variant=fields.variant)
    return run


@router.get("/runs/{run_id}/results")
def list_results(app: App, caller: Reader, run_id: str) -> list[Result]:
    """Each case in each arm, less those that drew on a document which the caller cannot read."""
    return results.list_visible(app.database, caller, run_id)


@router.get("/runs/{run_id}/against/{other_id}")
def compare_runs(app: App, caller: Reader, run_id: str, other_id: str) -> SideBySide:
    """This run as `after` and the other as `before`, down to the case."""
    return reading.side_by_side(app.database, caller, other_id, run_id)


@router.get("/runs/{run_id}/report.html", response_class=HTMLResponse)
def html_report(app: App, caller: Reader, run_id: str) -> HTMLResponse:
    """One self-contained page, with trends."""
    page = reading.html_report(app.database, caller, run_id)
    return HTMLResponse(page, headers={"Content-Security-Policy": POLICY})


@router.get("/runs/{run_id}/junit.xml", response_class=XMLResponse)
def junit_report(app: App, caller: Reader, run_id: str) -> XMLResponse:
    return XMLResponse(reading.junit_report(app.database, caller, run_id))
