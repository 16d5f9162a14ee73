"""How a database is brought up to this release's schema."""

from pathlib import Path
from typing import Any

import psycopg

from citewell.errors import Unavailable

MIGRATIONS = {
    int(path.name[:4]): path for path in sorted(Path(__file__).with_name("migrations").glob("*.sql"))
}

# Any number will do for an advisory lock, so long as every release uses the same one.
_LOCK = int.from_bytes(b"citewell")


def migrate(connection: psycopg.Connection[Any]) -> None:
    """Apply the missing migrations, all or none, while any other starting process waits."""
    try:
        with connection.transaction():
            connection.execute("SELECT pg_advisory_xact_lock(%s)", (_LOCK,))
            for number in _missing(connection):
                connection.execute(MIGRATIONS[number].read_bytes())
                connection.execute("INSERT INTO migrations (number) VALUES (%s)", (number,))
    except (psycopg.errors.InsufficientPrivilege, psycopg.errors.FeatureNotSupported) as error:
        raise Unavailable(
            f"The database cannot be set up: {error.diag.message_primary}. Citewell needs the vector "
            "extension, and a user that owns the database and may create the role citewell_caller.",
            code="database_unsuitable",
        ) from error


def _missing(connection: psycopg.Connection[Any]) -> list[int]:
    connection.execute(
        """CREATE TABLE IF NOT EXISTS migrations (
               number integer PRIMARY KEY, applied_at timestamptz NOT NULL DEFAULT now())"""
    )
    applied = {number for (number,) in connection.execute("SELECT number FROM migrations")}
    if unknown := applied - MIGRATIONS.keys():
        raise Unavailable(
            f"The database is from a newer release of Citewell: its schema is at version {max(unknown)}, "
            f"and this release knows up to {max(MIGRATIONS)}. Upgrade Citewell, or restore a backup.",
            code="database_too_new",
        )
    return sorted(MIGRATIONS.keys() - applied)
