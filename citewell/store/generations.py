"""How a collection is cut and embedded."""

from dataclasses import asdict, dataclass, replace
from typing import Any, Literal

from psycopg.types.json import Jsonb

from citewell.store.database import Connection

State = Literal["trial", "building", "active", "retired"]

# SQL on `generations g`: that it is tuned and its lexicon is gone, and the columns that `recipe_of` reads.
IS_WITHDRAWN = """CASE WHEN g.tuned IS NOT NULL
                  THEN NOT EXISTS (SELECT FROM lexicons WHERE id = (g.tuned->>'lexicon')::uuid) END"""
RECIPE = f"g.model, g.revision, g.prompts, g.dimensions, g.chunker, g.tuned, {IS_WITHDRAWN} AS withdrawn"


@dataclass(frozen=True, kw_only=True)
class Tuned:
    """What tuning adds to a recipe: a lexicon, with its share of a cosine, and the fusion's weights.

    It is `withdrawn` once the lexicon is deleted, with a document that it learned from.
    """

    lexicon: str
    dimensions: int
    share: float
    keyword_share: float
    neighbour_share: float
    withdrawn: bool = False


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """All that decides a collection's chunks and vectors."""

    model: str
    revision: str
    prompts: dict[str, str]
    dimensions: int
    chunker: str
    tuned: Tuned | None = None

    def untuned(self) -> "Recipe":
        added = self.tuned.dimensions if self.tuned else 0
        return replace(self, dimensions=self.dimensions - added, tuned=None)


@dataclass(frozen=True)
class Generation:
    """The chunks and vectors of one collection under one recipe."""

    id: int
    collection_id: int
    recipe: Recipe


def create(connection: Connection, collection_id: int, recipe: Recipe, state: State) -> Generation:
    fields = asdict(recipe) | {"prompts": Jsonb(recipe.prompts), "collection": collection_id, "state": state}
    [(generation_id,)] = connection.execute(
        """INSERT INTO generations
               (collection_id, state, model, revision, prompts, dimensions, chunker, tuned)
           VALUES (%(collection)s, %(state)s, %(model)s, %(revision)s, %(prompts)s,
                   %(dimensions)s, %(chunker)s, %(tuned)s::jsonb - 'withdrawn')
           RETURNING id""",
        fields | {"tuned": fields["tuned"] and Jsonb(fields["tuned"])},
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
        f"""SELECT id, {RECIPE} FROM generations g
            WHERE collection_id = %s AND state = %s ORDER BY retired_at DESC""",
        (collection_id, state),
    )
    return [Generation(row.id, collection_id, recipe_of(row)) for row in rows]


def state_of(connection: Connection, generation_id: int | None) -> State | None:
    rows = connection.execute("SELECT state FROM generations WHERE id = %s", (generation_id,))
    return next((state for (state,) in rows), None)


def recipe_of(row: Any) -> Recipe:
    return Recipe(
        model=row.model,
        revision=row.revision,
        prompts=row.prompts,
        dimensions=row.dimensions,
        chunker=row.chunker,
        tuned=row.tuned and Tuned(**row.tuned, withdrawn=row.withdrawn),
    )
