"""Routes for search."""

from collections.abc import Sequence
from typing import Annotated, Any

from fastapi import APIRouter, Response
from pydantic import Field, TypeAdapter

from api.dependencies import App, Searching
from api.fields import Body, Text
from api.services import Services
from api.trials import TrialArm
from citewell.records.search import Mode, Query, Results
from citewell.store import default_scope
from citewell.store.access import Caller

router = APIRouter(prefix="/api", tags=["search"])

MAX_QUERY_CHARACTERS = 10_000
MAX_HITS = 100
MAX_DOCUMENT_IDS = 10_000
MAX_COLLECTIONS = 50

_RESULTS = TypeAdapter(Results)


class Search(Body):
    query: Annotated[Text, Field(max_length=MAX_QUERY_CHARACTERS, examples=["notice period"])]
    """Plain words. A chunk that holds a "quoted phrase" or an identifier goes before those that don't."""
    k: Annotated[int, Field(ge=1, le=MAX_HITS)] = 10
    mode: Mode | None = None
    """By default as the collection's settings say, and `hybrid` among collections that differ."""
    filter: Annotated[
        dict[str, Any] | None, Field(examples=[{"type": "gte", "key": "year", "value": 2025}])
    ] = None
    """OpenAI's attribute-filter grammar, on `metadata` and on the keys `$name` and `$uploaded_at`."""
    document_ids: Annotated[tuple[str, ...] | None, Field(max_length=MAX_DOCUMENT_IDS, examples=[None])] = (
        None
    )
    rerank: bool | None = None
    """Have a cross-encoder reorder the best hits; by default, if any collection's settings say so."""
    per_document: Annotated[int | None, Field(ge=1, examples=[None])] = None
    """The most hits that one document may have."""
    exact: bool = False
    """Compare every vector, to see what the approximate index misses. Slow on a large collection."""
    trial: TrialArm | None = Field(None, examples=[None])


class SearchAcross(Search):
    collections: Annotated[
        list[Text] | None, Field(min_length=1, max_length=MAX_COLLECTIONS, examples=[["default"]])
    ] = None
    """By default, the caller's default scope."""


@router.post("/collections/{name}/search", response_model=Results)
def search(app: App, caller: Searching, name: str, body: Search) -> Response:
    """The best passages among those that the caller can read. There is no cut-off on relevance."""
    return _results(app, caller, [name], body)


@router.post("/search", response_model=Results)
def search_across(app: App, caller: Searching, body: SearchAcross) -> Response:
    """One ranking over several collections, which may use different models."""
    return _results(app, caller, body.collections or default_scope.names(app.database, caller), body)


def _results(app: Services, caller: Caller, collections: Sequence[str], body: Search) -> Response:
    query = Query(text=body.query, **body.model_dump(exclude={"query", "collections", "trial"}))
    searcher = app.searcher
    if body.trial:
        tried = body.trial.find(app, caller, collections)
        searcher = searcher.overriding(tried.settings, tried.generation)
    results = searcher.search(caller, collections, query).results()
    # Written here, since FastAPI would hand it to another thread to be validated first.
    return Response(_RESULTS.dump_json(results), media_type="application/json")
