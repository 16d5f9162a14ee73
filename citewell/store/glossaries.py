"""A collection's glossary. Its readers may list it, and its owner changes it."""

from citewell.errors import Invalid, TooLarge
from citewell.records.review import GlossaryEntry
from citewell.store import collections
from citewell.store.access import Caller
from citewell.store.changes import record_change
from citewell.store.database import Connection, Database, missing
from citewell.text.glossary import key_of

MOST_ENTRIES = 5000
# Each is added to any query that has the meaning.
MOST_TERMS_OF_A_MEANING = 8


def entries(database: Database, caller: Caller, collection: str) -> list[GlossaryEntry]:
    with database.as_caller(caller) as connection:
        found = meanings(connection, collections.find(connection, caller, collection).id)
    return [GlossaryEntry(term=term, meaning=meaning) for term, meaning in found.items()]


def meanings(connection: Connection, collection_id: int) -> dict[str, str]:
    """By term, in the order of the terms."""
    query = "SELECT term, meaning FROM glossary WHERE collection_id = %s ORDER BY key"
    return dict(connection.execute(query, (collection_id,)).fetchall())


def put(database: Database, caller: Caller, collection: str, term: str, meaning: str) -> GlossaryEntry:
    """Add the term, or give it a new meaning."""
    term, meaning = " ".join(term.split()), " ".join(meaning.split())
    with database.system() as connection:
        collection_id = _begin_edit(connection, caller, collection)
        _check(term, meaning, meanings(connection, collection_id))
        connection.execute(
            """INSERT INTO glossary VALUES (%s, %s, %s, %s) ON CONFLICT (collection_id, key)
               DO UPDATE SET term = excluded.term, meaning = excluded.meaning""",
            (collection_id, key_of(term), term, meaning),
        )
    return GlossaryEntry(term=term, meaning=meaning)


def delete(database: Database, caller: Caller, collection: str, term: str) -> None:
    with database.system() as connection:
        where = (_begin_edit(connection, caller, collection), key_of(term))
        if not connection.execute(
            "DELETE FROM glossary WHERE collection_id = %s AND key = %s", where
        ).rowcount:
            raise missing("term", term)


def _begin_edit(connection: Connection, caller: Caller, collection: str) -> int:
    """The collection's id. Its row stays locked, so edits of one glossary take turns."""
    grant = collections.find(connection, caller, collection).require("owner")
    connection.execute(
        "UPDATE collections SET glossary_revision = glossary_revision + 1 WHERE id = %s", (grant.id,)
    )
    record_change(connection, grant.id)
    return grant.id


def _check(term: str, meaning: str, known: dict[str, str]) -> None:
    for text in (term, meaning):
        if not any(map(str.isalpha, key_of(text))):
            raise Invalid(f"A term and its meaning each need a letter, and {text!r} has none.")
    own, meant = key_of(term), key_of(meaning)
    if own == meant:
        raise Invalid(f"{term!r} and {meaning!r} are the same words. Give those that the documents use.")
    others = {key: (each, key_of(said)) for each, said in known.items() if (key := key_of(each)) != own}
    # Meanings are not followed from one entry to the next, so a chain would only half work.
    if meant in others:
        raise Invalid(f"{meaning!r} is itself a term. Give its meaning: {known[others[meant][0]]!r}.")
    if pointing := [each for each, said in others.values() if said == own]:
        raise Invalid(f"{term!r} is what {pointing[0]!r} means. Add {meaning!r} as another term for it.")
    if len(others) >= MOST_ENTRIES:
        raise TooLarge(f"A glossary holds up to {MOST_ENTRIES:,} terms.")
    if sum(said == meant for _, said in others.values()) >= MOST_TERMS_OF_A_MEANING:
        raise TooLarge(f"{meaning!r} has {MOST_TERMS_OF_A_MEANING} terms already, which is the limit.")
