"""Reads and writes collections' settings. Only those that differ from the defaults are stored."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

from psycopg import sql

from citewell.records.collection_settings import CollectionSettings
from citewell.store.access import Caller, readable
from citewell.store.database import Connection, Database


def read(database: Database, caller: Caller, names: Sequence[str]) -> dict[str, CollectionSettings]:
    """By name, of those among these collections that the caller can read."""
    query = sql.SQL("SELECT c.name, c.settings FROM collections c WHERE c.name = ANY(%s) AND {}")
    storable = [name for name in names if name.isprintable()]
    rows = database.read_as(caller, query.format(readable(caller).collections), (storable,))
    return {row.name: CollectionSettings(**row.settings) for row in rows}


def changed(connection: Connection, collection_id: int, changes: Mapping[str, Any]) -> dict[str, Any]:
    """What to store after these changes. The row stays locked, so that a change beside this is not lost."""
    query = "SELECT settings FROM collections WHERE id = %s FOR NO KEY UPDATE"
    stored = next((row.settings for row in connection.execute(query, (collection_id,))), {})
    default, new = asdict(CollectionSettings()), asdict(CollectionSettings(**stored).changed(changes))
    return {name: value for name, value in new.items() if value != default[name]}
