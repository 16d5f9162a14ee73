"""How a collection is cut and embedded."""

from dataclasses import asdict, dataclass
from typing import Literal

from psycopg.types.json import Jsonb

from citewell.store.database import Connection

State = Literal["trial", "building", "active", "retired"]


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """All that decides a collection's chunks and vectors."""

    model: str
    revision: str
    prompts: dict[str, str]
    dimensions: int
    chunker: str


@dataclass(frozen=True)
class Generation:
    """The chunks and vectors of one collection under one recipe."""

    id: int
    collection_id: int
    recipe: Recipe


def create(connection: Connection, collection_id: int, recipe: Recipe, state: State) -> Generation:
    [(generation_id,)] = connection.execute(
        """INSERT INTO generations (collection_id, state, model, revision, prompts, dimensions, chunker)
           VALUES (%(collection)s, %(state)s, %(model)s, %(revision)s, %(prompts)s,
                   %(dimensions)s, %(chunker)s)
           RETURNING id""",
        {**asdict(recipe), "prompts": Jsonb(recipe.prompts), "collection": collection_id, "state": state},
    )
    return Generation(generation_id, collection_id, recipe)


def active(connection: Connection, collection_id: int) -> Generation | None:
    """The generation that search uses, or None once the collection is deleted."""
    return find(connection, collection_id, "active")


def find(connection: Connection, collection_id: int, state: State) -> Generation | None:
    """Of several retired generations, the one that was active last."""
    return next(iter(every(connection, collection_id, state)), None)


def every(connection: Connection, collection_id: int, state: State) -> list[Generation]:
    rows = connection.execute(
        """SELECT id, model, revision, prompts, dimensions, chunker FROM generations
           WHERE collection_id = %s AND state = %s ORDER BY retired_at DESC""",
        (collection_id, state),
    )
    return [Generation(each.pop("id"), collection_id, Recipe(**each)) for each in (r._asdict() for r in rows)]
