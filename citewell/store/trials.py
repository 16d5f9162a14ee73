"""Trials: runs that try something once. One is never its suite's baseline, and changes nothing in it."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

from psycopg.types.json import Jsonb

from citewell.errors import Conflict, Forbidden, Invalid, NotFound
from citewell.records.collection_settings import CollectionSettings, Variant
from citewell.records.runs import Run
from citewell.store import collections, reindexing, runs, suites, trial_generations
from citewell.store.access import Caller
from citewell.store.database import Connection, Database, missing, parse_id

SETTINGS = "collection_settings"
"""The key under which a run's provenance holds the settings that its collection had."""
EMBEDDINGS_GONE = "What the trial embedded with {} has been dropped, as it is after a week. Try it again."


def rejoin(
    database: Database, caller: Caller, suite_id: str, options: Mapping[str, Any], variants: Sequence[Variant]
) -> Run | None:
    """The same trial, if it is under way. It refuses whatever `start` would, and starts nothing."""
    with database.system() as connection:
        return _same_under_way(connection, caller, suite_id, options, variants)


def start(
    database: Database, caller: Caller, suite_id: str, options: Mapping[str, Any], variants: Sequence[Variant]
) -> Run:
    """Queue a trial. If the same one is under way, this is it."""
    with database.system() as connection:
        if same := _same_under_way(connection, caller, suite_id, options, variants):
            return same
        run_id = runs.queue(connection, suite_id, "trial")
        connection.execute(
            "UPDATE runs SET options = %s, variants = %s WHERE id = %s",
            (Jsonb(dict(options)), Jsonb(list(map(asdict, variants))), run_id),
        )
        return runs.find(connection, caller, run_id)


def being_tried(
    database: Database, caller: Caller, among: Sequence[str] | None, run_id: str, name: str
) -> Variant:
    """A variant of a trial of this collection, while that runs, for those as whom it asks its cases."""
    with database.system() as connection:
        row = connection.execute(
            """SELECT r.variants, c.name FROM runs r
               JOIN suites s ON s.id = r.suite_id JOIN collections c ON c.id = s.collection_id
               WHERE r.id = %(run)s AND r.finished_at IS NULL AND (s.owner_id = %(user)s OR EXISTS (
                   SELECT FROM cases k WHERE k.suite_id = s.id AND k.author_id = %(user)s))""",
            {"run": parse_id(run_id, "trial"), "user": caller.id},
        ).fetchone()
    for stored in row.variants if row and [row.name] == list(among or ()) else ():
        if stored["name"] == name:
            return Variant(**stored)
    raise missing("trial", run_id)


def apply(database: Database, caller: Caller, run_id: str, name: str) -> Run:
    """Make the collection what it was in this arm. Doing so again changes nothing."""
    with database.system() as connection:
        run = runs.find(connection, caller, run_id)
        grant = collections.find(connection, caller, run.collection).require("owner")
        variant = next((each for each in run.variants if each.name == name), None)
        if variant is None:
            names = ", ".join(repr(each.name) for each in run.variants) or "none"
            raise Invalid(f"This run has no variant {name!r}. It has {names}.", code="unknown_variant")
        if run.status != "done":
            raise Conflict("Only a variant of a finished trial can be applied.", code="unfinished")
        _require_as_measured(connection, caller, grant, run, variant)
        collections.change_settings(connection, caller, grant, variant.settings)
        if variant.generation:
            try:
                trial_generations.adopt_within(connection, caller, run.collection, variant.generation)
            except NotFound:
                raise Conflict(EMBEDDINGS_GONE.format(variant.model), code="generation_dropped") from None
        connection.execute("UPDATE runs SET applied = %s WHERE id = %s", (name, run.id))
        runs.note(connection, run.id, {}, [f"{caller.name} applied {name} to the collection."])
        return runs.find(connection, caller, run.id)


def discard(database: Database, caller: Caller, run_id: str) -> None:
    """Delete a run. The collection's owner also drops the generations that only this one tried."""
    run = runs.get(database, caller, run_id)
    runs.delete(database, caller, run.id)
    for generation in filter(None, (variant.generation for variant in run.variants)):
        with database.system() as connection:
            is_owner = collections.find(connection, caller, run.collection).role == "owner"
            wanted = Jsonb([{"generation": generation}])
            is_shared = connection.execute("SELECT FROM runs WHERE variants @> %s", (wanted,)).rowcount
        if is_owner and not is_shared:
            trial_generations.drop(database, caller, run.collection, generation)


def _same_under_way(
    connection: Connection,
    caller: Caller,
    suite_id: str,
    options: Mapping[str, Any],
    variants: Sequence[Variant],
) -> Run | None:
    suite = suites.lock_for_writing(connection, caller, suite_id)
    is_owner = collections.find(connection, caller, suite.collection).role == "owner"
    if not is_owner and any(variant.needs_owner for variant in variants):
        raise Forbidden(
            f"Only the owner of {suite.collection!r} may try an LLM, an embedder or a laxer check."
        )
    other = runs.under_way(connection, suite.id, trial=True)
    if other and (other.options, other.variants) != (options, tuple(variants)):
        raise Conflict(
            f"Another trial of {suite.name!r} is under way ({other.id}). Wait for it, or discard it.",
            code="trial_under_way",
        )
    return other


def _require_as_measured(
    connection: Connection, caller: Caller, grant: collections.Grant, run: Run, variant: Variant
) -> None:
    """The collection must be as the trial found it, or as this variant leaves it."""
    before, serving = (
        CollectionSettings(**run.provenance[SETTINGS]),
        reindexing.owned(connection, caller, grant.name),
    )
    has_embedder = serving.recipe.model == run.provenance["embedder"] or serving.id == variant.generation
    settings = collections.locked_settings(connection, grant)
    if not has_embedder or settings not in (before, before.changed(variant.settings)):
        raise Conflict(
            f"The settings or the embedder of {run.collection!r} have changed since this trial, so it did "
            "not measure what this would make of them. Try it again.",
            code="settings_changed",
        )
