"""A search: what is asked, and what is found."""

from dataclasses import dataclass, field
from typing import Any, Literal

from citewell.records.spans import Span

Mode = Literal["hybrid", "keyword", "vector"]
KEYWORD_BACKEND = "tantivy"


@dataclass(frozen=True, kw_only=True)
class Query:
    """What to look for, and among which documents. `exact` compares every vector, with no approximation.

    A `mode` or `rerank` of None is the collections' own. With `cosines`, keyword hits have that score too.
    """

    text: str
    k: int = 10
    mode: Mode | None = None
    filter: dict[str, Any] | None = None
    document_ids: tuple[str, ...] | None = None
    rerank: bool | None = None
    per_document: int | None = None
    exact: bool = False
    cosines: bool = False
    generation: int | None = None
    """A trial generation, to search in place of its collection's active one."""


@dataclass(frozen=True, kw_only=True)
class Hit(Span):
    """A passage that matched. `scores` holds the parts of `score`: keyword, vector and rerank."""

    score: float
    scores: dict[str, float] = field(default_factory=dict)
    metadata: dict[str, Any]


@dataclass(frozen=True, kw_only=True)
class Results:
    """The hits, best first, with the backend that served them and anything the caller should know."""

    hits: tuple[Hit, ...]
    backend: str
    notices: tuple[str, ...] = ()
    timings: dict[str, float] = field(default_factory=dict)
