"""Routes for usage: people see their own, and administrators everyone's."""

from datetime import date
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Response

from api.dependencies import App, Reader
from api.fields import Text
from api.routes.documents import INERT
from citewell import export
from citewell.records.usage import DIMENSIONS, Dimension, Usage
from citewell.store import usage

router = APIRouter(prefix="/api", tags=["usage"])


def _report(
    app: App,
    caller: Reader,
    by: Annotated[
        list[Dimension] | None, Query(description="What to group by; by default, all three.")
    ] = None,
    since: Annotated[
        date | None, Query(description="The first day, in UTC; by default, for 30 days.")
    ] = None,
    until: Annotated[date | None, Query(description="The last day; by default, today.")] = None,
    user: Annotated[Text | None, Query(description="Only this user's.")] = None,
    collection: Annotated[Text | None, Query(description="Only this collection's.")] = None,
) -> Usage:
    return usage.report(
        app.database,
        caller,
        by=by or DIMENSIONS,
        since=since,
        until=until,
        user=user,
        collection=collection,
        default_budget=app.settings.daily_tokens,
    )


Report = Annotated[Usage, Depends(_report)]


@router.get("/usage")
def get_usage(report: Report) -> Usage:
    """Questions, declines, tokens and time, and how much of today's budget is spent."""
    return report


@router.get("/usage.csv", response_class=Response, responses={200: {"content": {"text/csv": {}}}})
def get_usage_csv(report: Report) -> Response:
    """The same rows, for a spreadsheet."""
    download = {"Content-Disposition": f'attachment; filename="usage-{report.since}-to-{report.until}.csv"'}
    return Response(export.usage_csv(report), media_type="text/csv", headers=INERT | download)
