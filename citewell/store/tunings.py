"""The life of a tuning run: started by a collection's owner, advanced by workers, and ended."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from datetime import timedelta

from psycopg import sql
from psycopg.types.json import Jsonb

from citewell.errors import CitewellError, Conflict, Invalid
from citewell.records.documents import Failure
from citewell.records.tuning import HeldOutScore, TrainingCounts, Tuning, TuningStatus
from citewell.store import collections, generations, jobs, lexicons, reindexing
from citewell.store.access import Caller, readable
from citewell.store.database import Connection, Database, missing
from citewell.store.generations import Generation, Recipe
from citewell.store.training_data import Judged
from citewell.turns import working_for

JOB = "tune"
MOST_QUERIES = 2000
# So that a burst of deletes costs one new run.
RETUNE_AFTER = timedelta(minutes=15)
DROPPED = Failure(code="cancelled", message="Its trial was dropped, or has expired.")
WITHDRAWN = "A document that the tuned model learned from was deleted or restricted, so it is trained again."


@dataclass(frozen=True)
class Run:
    """A run under way. It has a lexicon once its data is chosen, and a generation once it is trained."""

    id: str
    collection_id: int
    queries: list[Judged]
    trial: bool
    lexicon_id: str | None
    generation_id: int | None


def status(database: Database, caller: Caller, name: str) -> Tuning:
    with database.system() as connection:
        collection_id = collections.find(connection, caller, name).require("owner").id
        row = connection.execute(
            """SELECT status, progress, learned_from, score, generation_id AS generation, reason, error,
                      started_at, finished_at FROM tunings WHERE collection_id = %s""",
            (collection_id,),
        ).fetchone()
        if (active := generations.active(connection, collection_id)) is None:
            raise missing("collection", name)
        state = generations.state_of(connection, row and row.generation)
    serving = active.recipe.tuned is not None and not active.recipe.tuned.withdrawn
    if row is None:
        return Tuning(collection=name, status="idle", serving=serving)
    records = {"learned_from": TrainingCounts, "score": HeldOutScore, "error": Failure}
    fields = row._asdict()
    fields |= {field: record(**fields[field]) for field, record in records.items() if fields[field]}
    if row.status == "on_trial" and state is None:
        fields |= {"status": "failed", "generation": None, "error": DROPPED}
    elif row.status == "on_trial" and state != "trial":
        fields["status"] = "applied"
    return Tuning(collection=name, serving=serving, **fields)


def start(
    database: Database,
    caller: Caller,
    name: str,
    queries: Sequence[tuple[str, Sequence[str]]] | None,
    *,
    trial: bool = False,
) -> None:
    """`queries` name their documents, and None keeps the last run's. Asking again joins the run under way."""
    with database.system() as connection:
        collection_id = reindexing.owned(connection, caller, name).collection_id
        last = connection.execute(
            """SELECT status, queries, trial, started_at > now() AS waits
               FROM tunings WHERE collection_id = %s""",
            (collection_id,),
        ).fetchone()
        kept = [Judged(*each) for each in last.queries] if last else []
        judged = kept if queries is None else _with_keys(connection, caller, collection_id, queries)
        if last and last.status == "running" and not last.waits:
            if (judged, trial) != (kept, last.trial):
                raise Conflict(f"{name!r} is being tuned. Wait for that, or cancel it.", code="tuning")
            return
        if building := generations.find(connection, collection_id, "building"):
            raise reindexing.under_way(name, building)
        _begin(connection, collection_id, judged, trial=trial)


def cancel(database: Database, caller: Caller, name: str) -> None:
    """What it has built goes with it, unless that serves already."""
    with database.system() as connection:
        collection_id = reindexing.owned(connection, caller, name).collection_id
        if not (run := _running(connection, sql.SQL("collection_id = {}").format(collection_id))):
            return
        if generations.state_of(connection, run.generation_id) == "active":
            end(connection, run, "applied")
        else:
            fail(connection, run, CitewellError("The tuning was cancelled.", code="cancelled"))


def wanted(connection: Connection, job: jobs.Job) -> Run | None:
    """The job's run, or None if that has ended."""
    return _running(connection, sql.SQL("id = {}").format(job.payload["tuning"]))


def note_data(connection: Connection, run: Run, lexicon_id: str) -> None:
    connection.execute(
        "UPDATE tunings SET lexicon_id = %s, progress = 0, score = NULL WHERE id = %s", (lexicon_id, run.id)
    )


def note_counts(connection: Connection, run: Run, counts: TrainingCounts) -> None:
    connection.execute("UPDATE tunings SET learned_from = %s WHERE id = %s", (Jsonb(asdict(counts)), run.id))


def note_progress(connection: Connection, run: Run, share: float) -> None:
    connection.execute(
        "UPDATE tunings SET progress = %s WHERE id = %s AND status = 'running'", (share, run.id)
    )


def note_score(connection: Connection, run: Run, score: HeldOutScore) -> None:
    connection.execute("UPDATE tunings SET score = %s WHERE id = %s", (Jsonb(asdict(score)), run.id))


def build(connection: Connection, run: Run, compared_with: int, recipe: Recipe) -> None:
    """Hand the tuned recipe to the reindex, if the generation that it was compared with still serves."""
    connection.execute("SELECT FROM collections WHERE id = %s FOR NO KEY UPDATE", (run.collection_id,))
    if not _running(connection, sql.SQL("id = {}").format(run.id)):
        return
    is_moving = generations.find(connection, run.collection_id, "building")
    if is_moving or generations.state_of(connection, compared_with) != "active":
        error = Conflict("The collection's embedder was changed meanwhile. Tune again.", code="reindexing")
        fail(connection, run, error)
        return
    connection.execute(
        "DELETE FROM generations WHERE collection_id = %s AND state = 'trial' AND tuned IS NOT NULL",
        (run.collection_id,),
    )
    built = generations.create(connection, run.collection_id, recipe, "trial" if run.trial else "building")
    reindexing.add_job(connection, built)
    connection.execute("UPDATE tunings SET generation_id = %s WHERE id = %s", (built.id, run.id))


def end_if_built(connection: Connection, run: Run) -> bool:
    """Whether the reindex is through with the run's generation, for better or worse."""
    row = connection.execute(
        """SELECT g.state, g.error, g.built_at, EXISTS (SELECT FROM lexicons WHERE id = %s) AS is_kept
           FROM (SELECT) AS one LEFT JOIN generations g ON g.id = %s""",
        (run.lexicon_id, run.generation_id),
    ).fetchall()[0]
    if row.state in ("active", "retired"):
        end(connection, run, "applied")
    elif row.state is None and not row.is_kept:
        _begin(connection, run.collection_id, run.queries, trial=run.trial, reason=WITHDRAWN)
    elif row.state is None:
        fail(connection, run, CitewellError("Its reindex was cancelled.", code="cancelled"))
    elif row.error:
        fail(connection, run, CitewellError(row.error["message"], code=row.error["code"]))
    elif row.state == "trial" and row.built_at:
        end(connection, run, "on_trial")
    else:
        return False
    return True


def end(connection: Connection, run: Run, outcome: TuningStatus, reason: str | None = None) -> None:
    connection.execute(
        """UPDATE tunings SET status = %s, reason = %s, progress = 1, finished_at = now()
           WHERE id = %s AND status = 'running'""",
        (outcome, reason, run.id),
    )
    connection.execute("DELETE FROM lexicons WHERE id = %s AND content IS NULL", (run.lexicon_id,))


def fail(connection: Connection, run: Run, error: CitewellError) -> None:
    connection.execute("DELETE FROM generations WHERE id = %s AND state <> 'active'", (run.generation_id,))
    connection.execute(
        "UPDATE tunings SET error = %s, generation_id = NULL WHERE id = %s AND status = 'running'",
        (Jsonb({"code": error.code, "message": error.message}), run.id),
    )
    end(connection, run, "failed")


def tend(database: Database) -> bool:
    """Remove the vectors of withdrawn lexicons. True if a collection is to be reindexed for that."""
    with database.system() as connection:
        lexicons.delete_unused(connection)
    with database.system() as connection:
        connection.execute(
            f"DELETE FROM generations g WHERE state <> 'active' AND {generations.IS_WITHDRAWN}"
        )
        serving = connection.execute(
            f"""SELECT c.id, c.owner_id FROM collections c JOIN generations g ON g.collection_id = c.id
                WHERE g.state = 'active' AND {generations.IS_WITHDRAWN}
                  AND NOT EXISTS (SELECT FROM generations WHERE collection_id = c.id AND state = 'building')
                FOR NO KEY UPDATE OF c SKIP LOCKED"""
        ).fetchall()
        for collection_id, owner_id in serving:
            active = generations.active(connection, collection_id)
            if active and not generations.find(connection, collection_id, "building"):
                with working_for(owner_id):
                    _start_over(connection, active)
    return bool(serving)


def _start_over(connection: Connection, active: Generation) -> None:
    """Return to the untuned model, and plan a new run unless one is under way."""
    collection_id, plain = active.collection_id, active.recipe.untuned()
    previous = generations.find(connection, collection_id, "retired")
    if previous is None or previous.recipe != plain:
        previous = generations.create(connection, collection_id, plain, "building")
    reindexing.queue(connection, previous)
    for last in connection.execute(
        "SELECT queries FROM tunings WHERE collection_id = %s AND status <> 'running'", (collection_id,)
    ).fetchall():
        _begin(connection, collection_id, last.queries, trial=False, reason=WITHDRAWN, wait=RETUNE_AFTER)


def _begin(
    connection: Connection,
    collection_id: int,
    queries: Sequence[Judged],
    *,
    trial: bool,
    reason: str | None = None,
    wait: timedelta = timedelta(),
) -> None:
    connection.execute("DELETE FROM tunings WHERE collection_id = %s", (collection_id,))
    [(run_id,)] = connection.execute(
        """INSERT INTO tunings (collection_id, queries, trial, reason, started_at)
           VALUES (%s, %s, %s, %s, now() + %s) RETURNING id::text""",
        (collection_id, Jsonb(queries), trial, reason, wait),
    )
    jobs.add(connection, JOB, {"tuning": run_id}, wait=wait)


def _running(connection: Connection, condition: sql.Composable) -> Run | None:
    query = sql.SQL(
        """SELECT id::text, collection_id, queries, trial, lexicon_id::text, generation_id FROM tunings
           WHERE status = 'running' AND {}"""
    )
    row = connection.execute(query.format(condition), prepare=False).fetchone()
    return row and Run(**row._asdict() | {"queries": [Judged(*each) for each in row.queries]})


def _with_keys(
    connection: Connection, caller: Caller, collection_id: int, queries: Sequence[tuple[str, Sequence[str]]]
) -> list[Judged]:
    """Keys outlast a renaming. A name that is hidden from the caller is as unknown as a misspelt one."""
    query = sql.SQL(
        """SELECT d.name, d.key FROM documents d JOIN collections c ON c.id = d.collection_id
           WHERE c.id = %s AND d.name = ANY(%s::text[]) AND {}"""
    ).format(readable(caller).documents)
    names = sorted({name for _, relevant in queries for name in relevant})
    keys = dict(connection.execute(query, (collection_id, names)).fetchall())
    if names and not keys:
        raise Invalid(
            f"The queries name no document of this collection. One of their names is {names[0]!r}.",
            code="unknown_documents",
        )
    return [Judged(text, sorted({keys[n] for n in relevant if n in keys})) for text, relevant in queries]
