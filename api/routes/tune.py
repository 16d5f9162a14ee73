"""Routes that tune a collection's search on its own data."""

from typing import Annotated

from fastapi import APIRouter
from pydantic import Field

from api.dependencies import App, Reader, Writer
from api.fields import Body, Text
from api.routes.search import MAX_QUERY_CHARACTERS
from citewell.records.tuning import Tuning
from citewell.store import tunings

router = APIRouter(prefix="/api/collections/{name}/tune", tags=["collections"])

MAX_RELEVANT = 1000


class JudgedQuery(Body):
    query: Annotated[Text, Field(max_length=MAX_QUERY_CHARACTERS, pattern=r"\S", examples=["notice period"])]
    relevant: Annotated[list[Text], Field(max_length=MAX_RELEVANT, examples=[["lease.pdf"]])]
    """The names of the documents that answer it."""


class Tune(Body):
    queries: Annotated[list[JudgedQuery] | None, Field(max_length=tunings.MOST_QUERIES)] = None
    """Left out, those of the last run. Shared ratings and the documents themselves are always used."""
    trial: bool = False
    """Build the result as a trial, whatever its score, and don't switch to it."""


@router.get("")
def get_tuning(app: App, caller: Reader, name: str) -> Tuning:
    return tunings.status(app.database, caller, name)


@router.post("", status_code=202)
def start_tuning(app: App, caller: Writer, name: str, body: Tune | None = None) -> Tuning:
    """Train in the background, and switch if held-out queries show a significant gain."""
    body = body or Tune()
    queries = None if body.queries is None else [(each.query, each.relevant) for each in body.queries]
    tunings.start(app.database, caller, name, queries, trial=body.trial)
    app.nudger.nudge(tunings.JOB)
    return tunings.status(app.database, caller, name)


@router.delete("")
def cancel_tuning(app: App, caller: Writer, name: str) -> Tuning:
    tunings.cancel(app.database, caller, name)
    return tunings.status(app.database, caller, name)
