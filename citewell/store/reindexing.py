"""How a collection's owner changes its embedder: start, watch, cancel, roll back."""

from collections.abc import Callable

from psycopg.types.json import Jsonb

from citewell.errors import CitewellError, Conflict
from citewell.records.documents import Failure
from citewell.records.reindexing import Reindexing
from citewell.store import backfill, collections, generations, jobs
from citewell.store.access import Caller
from citewell.store.database import Connection, Database, missing
from citewell.store.generations import Generation, Recipe

JOB = "reindex"


def status(database: Database, caller: Caller, name: str) -> Reindexing:
    with database.system() as connection:
        row = connection.execute(
            """SELECT active.model, next.model AS next_model, next.error, next.id AS next_id,
                      (SELECT model FROM generations WHERE collection_id = %(id)s AND state = 'retired'
                       ORDER BY retired_at DESC LIMIT 1) AS previous_model
               FROM generations active
               LEFT JOIN generations next ON next.collection_id = %(id)s AND next.state = 'building'
               WHERE active.collection_id = %(id)s AND active.state = 'active'""",
            {"id": collections.find(connection, caller, name).id},
        ).fetchone()
        if row is None:
            raise missing("collection", name)
        progress = backfill.progress(connection, row.next_id) if row.next_id else 1.0
    return Reindexing(
        collection=name,
        model=row.model,
        next_model=row.next_model,
        progress=progress,
        error=Failure(**row.error) if row.error else None,
        previous_model=row.previous_model,
    )


def start(database: Database, caller: Caller, name: str, recipe_from: Callable[[Recipe], Recipe]) -> None:
    """Build the recipe that `recipe_from` makes of the active one. Asking again resumes after a failure.

    `recipe_from` loads a model, so it is called only for the owner, and outside any transaction.
    """
    with database.system() as connection:
        current = owned(connection, caller, name)
    recipe = recipe_from(current.recipe)
    with database.system() as connection:
        current = owned(connection, caller, name)
        building = generations.find(connection, current.collection_id, "building")
        if building and building.recipe != recipe:
            raise under_way(name, building)
        if building or recipe != current.recipe:
            queue(
                connection,
                building or generations.create(connection, current.collection_id, recipe, "building"),
            )


def roll_back(database: Database, caller: Caller, name: str) -> None:
    """Return to the previous generation, once it has caught up with what was uploaded since."""
    with database.system() as connection:
        collection_id = owned(connection, caller, name).collection_id
        if building := generations.find(connection, collection_id, "building"):
            raise under_way(name, building)
        previous = generations.find(connection, collection_id, "retired")
        if previous is None:
            raise Conflict(f"{name!r} has no earlier model to return to.", code="nothing_to_roll_back")
        queue(connection, previous)


def cancel(database: Database, caller: Caller, name: str) -> None:
    """Give up the generation that is being built. One that served before stays, to roll back to later."""
    with database.system() as connection:
        where = (owned(connection, caller, name).collection_id,)
        connection.execute(
            """UPDATE generations SET state = 'retired', error = NULL
               WHERE collection_id = %s AND state = 'building' AND retired_at IS NOT NULL""",
            where,
        )
        connection.execute("DELETE FROM generations WHERE collection_id = %s AND state = 'building'", where)


def wanted(connection: Connection, job: jobs.Job) -> Generation | None:
    """The generation that this job builds, or None if that was cancelled or is done."""
    collection_id = job.payload["collection"]
    # Trials first, so that one which is adopted between the two statements is still found.
    trials = generations.every(connection, collection_id, "trial")
    building = generations.every(connection, collection_id, "building")
    return next((each for each in (*trials, *building) if each.id == job.payload["generation"]), None)


def is_moving(connection: Connection, collection_id: int) -> bool:
    """Whether workers are building the collection's next generation."""
    query = "SELECT FROM generations WHERE collection_id = %s AND state = 'building' AND error IS NULL"
    return connection.execute(query, (collection_id,)).rowcount > 0


def mark_failed(connection: Connection, lease: jobs.Lease, job: jobs.Job, error: CitewellError) -> None:
    """The active generation goes on serving, and what was built is kept for another try."""
    if jobs.finish(connection, lease, [job]):
        connection.execute(
            "UPDATE generations SET error = %s WHERE id = %s AND state IN ('building', 'trial')",
            (Jsonb({"code": error.code, "message": error.message}), job.payload["generation"]),
        )


def owned(connection: Connection, caller: Caller, name: str) -> Generation:
    """The active generation, with the collection locked against a switch."""
    grant = collections.find(connection, caller, name).require("owner")
    connection.execute("SELECT FROM collections WHERE id = %s FOR NO KEY UPDATE", (grant.id,))
    current = generations.active(connection, grant.id)
    if current is None:
        raise missing("collection", name)
    return current


def queue(connection: Connection, generation: Generation) -> None:
    connection.execute(
        "UPDATE generations SET state = 'building', error = NULL, checked = 0 WHERE id = %s", (generation.id,)
    )
    add_job(connection, generation)


def add_job(connection: Connection, generation: Generation) -> None:
    payload = {"collection": generation.collection_id, "generation": generation.id}
    if not connection.execute(
        "SELECT FROM jobs WHERE kind = %s AND payload = %s", (JOB, Jsonb(payload))
    ).rowcount:
        jobs.add(connection, JOB, payload)


def under_way(name: str, building: Generation) -> Conflict:
    return Conflict(
        f"{name!r} is already moving to {building.recipe.model!r}. Wait for that, or cancel it.",
        code="reindexing",
    )
