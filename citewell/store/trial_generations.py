"""Generations on trial: built beside the one that serves, searched by id, then adopted or dropped."""

from collections.abc import Callable
from datetime import timedelta

from citewell.errors import Conflict
from citewell.records.documents import Failure
from citewell.records.reindexing import TrialGeneration
from citewell.store import backfill, collections, generations, reindexing
from citewell.store.access import Caller
from citewell.store.database import Connection, Database, missing
from citewell.store.generations import Generation, Recipe

# Each holds a copy of the collection's chunks and vectors, and embeds every upload once more.
MOST_TRIALS = 3
LIFE = timedelta(days=7)


def start(database: Database, caller: Caller, name: str, recipe_from: Callable[[Recipe], Recipe]) -> int:
    """The id of a generation with the recipe that `recipe_from` makes of the active one.

    One that exists is reused, even the active one. A trial is then resumed, and its life starts again.
    """
    with database.system() as connection:
        current = reindexing.owned(connection, caller, name)
    recipe = recipe_from(current.recipe)
    with database.system() as connection:
        current = reindexing.owned(connection, caller, name)
        if recipe == current.recipe:
            return current.id
        trials = generations.every(connection, current.collection_id, "trial")
        trial = next((each for each in trials if each.recipe == recipe), None)
        if trial is None and len(trials) >= MOST_TRIALS:
            raise Conflict(
                f"{name!r} has {MOST_TRIALS} embedders on trial. Drop one with `citewell reindex --drop`.",
                code="too_many_trials",
            )
        trial = trial or generations.create(connection, current.collection_id, recipe, "trial")
        connection.execute(
            "UPDATE generations SET created_at = now(), error = NULL WHERE id = %s", (trial.id,)
        )
        reindexing.add_job(connection, trial)
        return trial.id


def status(database: Database, caller: Caller, name: str, generation_id: int) -> TrialGeneration:
    """Also of a generation that has been adopted since."""
    with database.system() as connection:
        for each in _described(connection, collections.find(connection, caller, name).id, generation_id):
            return each
    raise missing("generation", generation_id)


def list_all(database: Database, caller: Caller, name: str) -> list[TrialGeneration]:
    with database.system() as connection:
        return _described(connection, collections.find(connection, caller, name).id, None)


def adopt(database: Database, caller: Caller, name: str, generation_id: int) -> None:
    """Make the trial the collection's next generation. The reindex catches it up, and switches."""
    with database.system() as connection:
        adopt_within(connection, caller, name, generation_id)


def adopt_within(connection: Connection, caller: Caller, name: str, generation_id: int) -> None:
    current = reindexing.owned(connection, caller, name)
    if current.id == generation_id:
        return
    building = generations.find(connection, current.collection_id, "building")
    if building and building.id != generation_id:
        raise reindexing.under_way(name, building)
    reindexing.queue(connection, building or _trial(connection, current.collection_id, generation_id))


def drop(database: Database, caller: Caller, name: str, generation_id: int) -> None:
    """A generation that is no longer a trial is left alone."""
    with database.system() as connection:
        connection.execute(
            "DELETE FROM generations WHERE id = %s AND collection_id = %s AND state = 'trial'",
            (generation_id, reindexing.owned(connection, caller, name).collection_id),
        )


def mark_built(connection: Connection, generation: Generation) -> bool:
    """False if it was adopted meanwhile, and its job must go on to the switch."""
    built = connection.execute(
        "UPDATE generations SET built_at = coalesce(built_at, now()) WHERE id = %s AND state = 'trial'",
        (generation.id,),
    )
    return built.rowcount > 0


def tend(connection: Connection) -> bool:
    """Delete old trials, and queue those whose collection has changed. True if one was queued."""
    connection.execute("DELETE FROM generations WHERE state = 'trial' AND created_at < now() - %s", (LIFE,))
    behind = connection.execute(
        """SELECT g.id, g.collection_id FROM generations g JOIN collections c ON c.id = g.collection_id
           WHERE g.state = 'trial' AND g.error IS NULL AND g.checked < c.change"""
    ).fetchall()
    for generation_id, collection_id in behind:
        reindexing.add_job(connection, _trial(connection, collection_id, generation_id))
    return bool(behind)


def _trial(connection: Connection, collection_id: int, generation_id: int) -> Generation:
    for trial in generations.every(connection, collection_id, "trial"):
        if trial.id == generation_id:
            return trial
    raise missing("generation", generation_id)


def _described(connection: Connection, collection_id: int, only: int | None) -> list[TrialGeneration]:
    rows = connection.execute(
        """SELECT id, model, error, built_at IS NOT NULL OR state = 'active' AS ready FROM generations
           WHERE collection_id = %s AND state <> 'retired' AND coalesce(id = %s, state = 'trial')
           ORDER BY id""",
        (collection_id, only),
    ).fetchall()
    return [
        TrialGeneration(
            id=row.id,
            model=row.model,
            ready=row.ready,
            progress=1.0 if row.ready else backfill.progress(connection, row.id),
            error=Failure(**row.error) if row.error else None,
        )
        for row in rows
    ]
