"""A trigger that notes each time an upload ends. It commits with the ending, so no kill can hide one."""

from collections import Counter

import psycopg

_INSTALL = """
CREATE TABLE endings (id uuid, version integer, waited interval);
CREATE FUNCTION note_ending() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO endings SELECT NEW.id, NEW.version, clock_timestamp() - created_at
    FROM versions WHERE document_key = NEW.key AND number = NEW.version;
    RETURN NULL;
END $$;
CREATE TRIGGER note_ending AFTER UPDATE OF status ON documents FOR EACH ROW
    WHEN (NEW.status = 'ready' OR NEW.status = 'failed' AND OLD.status <> 'failed')
    EXECUTE FUNCTION note_ending();
"""


def install(database_url: str) -> None:
    """Only for a database that will be thrown away."""
    with psycopg.connect(database_url) as connection:
        connection.execute(_INSTALL)


def endings(database_url: str) -> Counter[tuple[str, int]]:
    """How often each version of each document became ready or failed."""
    with psycopg.connect(database_url) as connection:
        return Counter(connection.execute("SELECT id::text, version FROM endings"))


def longest_wait(database_url: str) -> float:
    """The most seconds from an upload to its ending."""
    with psycopg.connect(database_url) as connection:
        [(seconds,)] = connection.execute("SELECT coalesce(extract(epoch FROM max(waited)), 0) FROM endings")
    return float(seconds)
