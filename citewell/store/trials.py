"""Trials: runs that try something once. One is never its suite's baseline, and changes nothing in it."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

from psycopg.types.json import Jsonb

from citewell.errors import Conflict, Invalid
from citewell.records.collection_settings import CollectionSettings, Variant
from citewell.records.runs import Run
from citewell.store import collections, runs, suites
from citewell.store.access import Caller
from citewell.store.database import Database, missing, parse_id

SETTINGS = "collection_settings"
"""The key under which a run's provenance holds the settings that its collection had."""


def start(
    database: Database, caller: Caller, suite_id: str, options: Mapping[str, Any], variants: Sequence[Variant]
) -> Run:
    """Queue a trial. If the same one is under way, this is it."""
    with database.system() as connection:
        suite = suites.lock_for_writing(connection, caller, suite_id)
        if any(variant.needs_owner for variant in variants):
            collections.find(connection, caller, suite.collection).require("owner")
        if other := runs.under_way(connection, suite.id, trial=True):
            if (other.options, other.variants) == (options, tuple(variants)):
                return other
            raise Conflict(
                f"Another trial of {suite.name!r} is under way. Wait for it, or delete it.",
                code="trial_under_way",
            )
        run_id = runs.queue(connection, suite.id, "trial")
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
        before = CollectionSettings(**run.provenance[SETTINGS])
        if collections.locked_settings(connection, grant) not in (before, before.changed(variant.settings)):
            raise Conflict(
                f"The settings of {run.collection!r} have changed since this trial, so it did not measure "
                "what this would make them. Try it again.",
                code="settings_changed",
            )
        collections.change_settings(connection, caller, grant, variant.settings)
        connection.execute("UPDATE runs SET applied = %s WHERE id = %s", (name, run.id))
        runs.note(connection, run.id, {}, [f"{caller.name} applied {name} to the collection."])
        return runs.find(connection, caller, run.id)
