"""What a tool is, what it may reach, and what it gives back."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Annotated, Any, Generic, TypeVar

from psycopg import sql
from pydantic import BaseModel, ConfigDict, Field, field_validator

from citewell.errors import Invalid
from citewell.passages import Passage
from citewell.records.actions import ToolCall
from citewell.records.search import Query
from citewell.store import default_scope
from citewell.store.access import Caller
from citewell.store.database import Database, missing
from citewell.validation import Bounded
from index.scopes import narrowing
from index.search import Searcher
from serving.retrieval.passages import Retrieved
from serving.tables.catalog import Tables
from serving.tables.records import Figures

MOST_LISTED = 50

CollectionName = Annotated[
    str | None, Field(max_length=128, description="A name from list_collections. Needless if there is one.")
]


class Input(Bounded):
    """No input names a user: identity comes from the key alone."""

    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True)

    @field_validator("*")
    @classmethod
    def _storable(cls, value: object) -> object:
        if isinstance(value, str) and "\0" in value:
            raise ValueError("it holds a NUL character")
        return value


class Output(BaseModel):
    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True)

    def as_text(self) -> str:
        """What a model reads."""
        return self.model_dump_json(exclude_none=True)


@dataclass(frozen=True)
class Reach:
    """What the caller may read, narrowed to what a question was asked of. No argument can widen it."""

    caller: Caller
    collections: tuple[str, ...] = ()
    """With none, any that the caller names, or else their default scope."""
    filter: dict[str, Any] | None = None
    document_ids: tuple[str, ...] | None = None

    @property
    def within(self) -> sql.Composable | None:
        """The narrowing, as a condition on `documents d`."""
        return narrowing(Query(text="", filter=self.filter, document_ids=self.document_ids))


@dataclass(frozen=True)
class Context:
    database: Database
    searcher: Searcher
    tables: Tables
    reach: Reach
    cancelled: threading.Event

    def collections(self, named: str | None) -> list[str]:
        """The one that is named, or else all within reach."""
        reachable = self.reach.collections
        if named and reachable and named not in reachable:
            raise missing("collection", named)
        if named or reachable:
            return [named] if named else list(reachable)
        return default_scope.names(self.database, self.reach.caller)

    def collection(self, named: str | None) -> str:
        names = self.collections(named)
        if len(names) != 1:
            raise Invalid(f"Give a `collection`. Choose from: {', '.join(names[:MOST_LISTED]) or 'none'}.")
        return names[0]


@dataclass(frozen=True, kw_only=True)
class Result:
    """`output` is None for an error, which `summary` then explains.

    `passages`, `figures` and an outside tool's `call` may be cited.
    `version_ids` are all that it shows anything of, even a name.
    """

    output: Output | None
    summary: str
    passages: tuple[Passage, ...] = ()
    figures: Figures | None = None
    call: ToolCall | None = None
    version_ids: frozenset[int] = field(default_factory=frozenset)
    notices: tuple[str, ...] = ()
    retrieved: Retrieved | None = None

    @property
    def is_error(self) -> bool:
        return self.output is None

    @property
    def text(self) -> str:
        return self.summary if self.output is None else self.output.as_text()


In = TypeVar("In", bound=Input)


@dataclass(frozen=True)
class Tool(Generic[In]):
    """Every tool only reads. `description` is written for a model."""

    name: str
    description: str
    input: type[In]
    output: type[Output]
    run: Callable[[Context, In], Result]


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
