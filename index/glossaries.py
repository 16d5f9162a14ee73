"""Keeps each collection's glossary in memory, so that a search makes no trip to Postgres for it."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import lru_cache

from citewell.records.search import Query
from citewell.store.database import Database
from citewell.store.glossaries import meanings
from citewell.text.glossary import Glossary
from index.sources import Source

REMEMBERED = 256


class Glossaries:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._remembered = lru_cache(REMEMBERED)(self._read)

    def of(self, sources: Iterable[Source]) -> dict[str, Glossary]:
        """By the name of each collection that has one."""
        return {
            each.name: self._remembered(each.generation.collection_id, (each.epoch, each.glossary_revision))
            for each in sources
            if each.glossary_revision
        }

    def _read(self, collection_id: int, _revision: tuple[str, int]) -> Glossary:
        with self._database.statement() as connection:
            found = meanings(connection, collection_id)
        return Glossary(found)


def expanded(query: Query, glossaries: Mapping[str, Glossary]) -> Query:
    """With the other forms of its terms. It only gains words, so all collections can share the one text."""
    for glossary in glossaries.values():
        query = replace(query, text=glossary.expanded(query.text))
    return query
