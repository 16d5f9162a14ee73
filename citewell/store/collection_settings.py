"""Reads collections' settings, which `collections.put` writes."""

from collections.abc import Sequence

from psycopg import sql

from citewell.records.collection_settings import CollectionSettings
from citewell.store.access import Caller, readable
from citewell.store.database import Database


def read(database: Database, caller: Caller, names: Sequence[str]) -> dict[str, CollectionSettings]:
    """By name, of those among these collections that the caller can read."""
    query = sql.SQL("SELECT c.name, c.settings FROM collections c WHERE c.name = ANY(%s) AND {}")
    storable = [name for name in names if name.isprintable()]
    rows = database.read_as(caller, query.format(readable(caller).collections), (storable,))
    return {row.name: CollectionSettings(**row.settings) for row in rows}
