"""Copies everything out of Postgres, and back in. All else can be rebuilt from that."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psycopg
from psycopg import sql
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from citewell import credentials, programs
from citewell.errors import Conflict, Invalid, Unavailable
from citewell.settings import Settings
from citewell.store.migrate import MIGRATIONS
from citewell.store.users import FIRST_ADMIN
from cli.stack import presence
from cli.stack.connection import exit_on_sigterm, local_stack, sole_owner
from cli.stack.home import Home
from cli.stack.postgres import check_database, data_major, prepare_postgres
from cli.stack.supervisor import Supervisor

# A dump holds grants to the role, but not the role, which belongs to the server.
_MAKE_ROLE = """
DO $$ BEGIN
    IF to_regrole('citewell_caller') IS NULL THEN CREATE ROLE citewell_caller NOLOGIN; END IF;
    IF NOT pg_has_role('citewell_caller', 'SET') THEN GRANT citewell_caller TO CURRENT_USER; END IF;
END $$;
"""
# The rows that starting a stack and signing in to it leave.
_MADE_BY_STARTING = {
    **dict.fromkeys(("installation", "migrations", "workers", "jobs", "job_turns"), "true"),
    **dict.fromkeys(("sessions", "audit_log"), "true"),
    "users": f"name = '{FIRST_ADMIN}'",
    "api_keys": "configured",
}
_CLEAR = "DROP SCHEMA public CASCADE; CREATE SCHEMA public; GRANT USAGE ON SCHEMA public TO PUBLIC;\n"
# Index folders follow change numbers, which the restored database will now give out a second time.
_FINISH = f"""
RESET search_path;
DO $$ BEGIN
    IF to_regclass('installation') IS NULL THEN RAISE 'it holds no Citewell database'; END IF;
    IF (SELECT max(number) FROM migrations) > {max(MIGRATIONS)} THEN
        RAISE 'it is from a newer release of Citewell';
    END IF;
    -- An action that was waiting may have been approved and made since the backup.
    IF to_regclass('actions') IS NOT NULL THEN
        UPDATE actions SET state = 'unknown' WHERE state = 'awaiting'
            AND expires_at > (SELECT coalesce(max(at), '-infinity') FROM audit_log);
    END IF;
END $$;
UPDATE installation SET epoch = gen_random_uuid();
ANALYZE;
COMMIT;
"""


def back_up(settings: Settings, target: Path) -> None:
    """Write one snapshot of the database to a file that only its owner can read, whole or not at all."""
    if target.exists():
        raise Conflict(f"{target} already exists, and a backup never replaces a file.")
    try:
        handle, name = tempfile.mkstemp(dir=target.parent, prefix=f".{target.name}.")
    except OSError as error:
        raise Invalid(f"Cannot write to {target.parent}: {error.strerror}.") from None
    os.close(handle)
    draft = Path(name)
    try:
        with exit_on_sigterm(), _source(settings) as url:
            if not _has_schema(url):
                raise Invalid("The database holds nothing of Citewell's to back up.")
            conninfo, env = _login(url)
            # Vectors and uploaded files are most of it, and barely repay a slower compressor.
            options = ["--format=custom", "--compress=zstd:1", f"--file={draft}", conninfo]
            dump = _tools(settings, url) / "pg_dump"
            result = subprocess.run([dump, *options], env=env, capture_output=True, text=True)
            if result.returncode:
                raise Unavailable(f"The backup failed: {result.stderr.strip()}", code="backup_failed")
        credentials.copy_keys(credentials.key_file(settings), key_beside(target))
        draft.rename(target)
    finally:
        draft.unlink(missing_ok=True)


def restore(settings: Settings, source: Path) -> tuple[int, int]:
    """Fill an empty database in one transaction. Gives the numbers of documents and users."""
    with exit_on_sigterm(), _destination(settings) as url:
        prelude = "BEGIN;" + _MAKE_ROLE
        if _has_schema(url):
            if settings.database_url or not _is_unused(url):
                raise Conflict(
                    "The database is not empty, and a restore never replaces data. "
                    "Restore into a new CITEWELL_HOME or a new database.",
                    code="not_empty",
                )
            prelude += _CLEAR
        _replay(_tools(settings, url), source, url, prelude)
        credentials.copy_keys(key_beside(source), credentials.key_file(settings))
        return _count(url, "documents"), _count(url, "users")


def key_beside(backup: Path) -> Path:
    """The key to sources' credentials is a file of its own, so that the dump alone gives none away."""
    return backup.with_name(f"{backup.name}.key")


def _replay(tools: Path, source: Path, url: str, prelude: str) -> None:
    """pg_restore's own transaction has no room for ours, so its script goes through psql."""
    conninfo, env = _login(url)
    read = [f"{tools}/pg_restore", "--file=-", "--no-owner", "--no-comments", str(source.absolute())]
    run = [f"{tools}/psql", "--no-psqlrc", "--set=ON_ERROR_STOP=1", "--set=VERBOSITY=terse", conninfo]
    with tempfile.TemporaryFile() as errors:
        with (
            suppress(BrokenPipeError),  # psql met an error, and has said which
            subprocess.Popen(read, stdout=subprocess.PIPE, stderr=errors) as reader,
            subprocess.Popen(
                run, env=env, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, stderr=errors
            ) as runner,
        ):
            assert reader.stdout and runner.stdin
            runner.stdin.write(prelude.encode())
            shutil.copyfileobj(reader.stdout, runner.stdin)
            # A script that was cut short gets no COMMIT.
            if reader.wait() == 0:
                runner.stdin.write(_FINISH.encode())
        if reader.returncode or runner.returncode:
            errors.seek(0)
            cause = errors.read(2000).decode(errors="replace").strip()
            raise Invalid(f"{source} was not restored, and nothing changed. {cause}", code="restore_failed")


@contextmanager
def _source(settings: Settings) -> Iterator[str]:
    home = Home(settings.home)
    if settings.database_url or settings.url:
        yield _external(settings)
    elif presence.running(home):
        with local_stack(settings) as running:
            yield running.database_url
    elif data_major(home) is None:
        raise Invalid(f"There is no database in {home.path} to back up.")
    else:
        with _postgres_alone(settings) as url:
            yield url


@contextmanager
def _destination(settings: Settings) -> Iterator[str]:
    if settings.database_url or settings.url:
        yield _external(settings)
    else:
        with _postgres_alone(settings) as url:
            yield url


def _external(settings: Settings) -> str:
    if not settings.database_url:
        raise Invalid(
            "Backups go straight to Postgres, not through CITEWELL_URL. "
            "Set CITEWELL_DATABASE_URL, or unset CITEWELL_URL to use the local stack's database."
        )
    check_database(settings.database_url)
    return settings.database_url


@contextmanager
def _postgres_alone(settings: Settings) -> Iterator[str]:
    home = Home(settings.home)
    with sole_owner(home), Supervisor(home) as supervisor:
        server = prepare_postgres(settings)
        supervisor.start(server.service())
        yield server.url()


def _tools(settings: Settings, url: str) -> Path:
    """Postgres's tools handle any server that is no newer than they are."""
    with psycopg.connect(url) as connection:
        major = connection.info.server_version // 10_000
    return programs.postgres(max(major, programs.POSTGRES_MAJOR)).bin(settings)


def _login(url: str) -> tuple[str, dict[str, str]]:
    """The password goes in the environment, because anyone can read a command line."""
    parts = {name: str(value) for name, value in conninfo_to_dict(url).items()}
    password = {"PGPASSWORD": parts.pop("password")} if "password" in parts else {}
    return f"--dbname={make_conninfo('', **parts)}", {**os.environ, **password}


def _has_schema(url: str) -> bool:
    return _count(url, "to_regclass('installation') AS found WHERE found IS NOT NULL") > 0


def _is_unused(url: str) -> bool:
    """Whether the stack has merely been started, which makes the schema and the first administrator.

    Every table is looked at, so one that a later release adds is guarded too.
    """
    with psycopg.connect(url) as connection:
        for (table,) in connection.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'public'"):
            query = sql.SQL("SELECT FROM {} WHERE NOT ({}) LIMIT 1")
            expected = sql.SQL(_MADE_BY_STARTING.get(table, "false"))
            if connection.execute(query.format(sql.Identifier(table), expected)).rowcount:
                return False
    return True


def _count(url: str, rows: str) -> int:
    with psycopg.connect(url) as connection:
        return int(connection.execute(f"SELECT count(*) FROM {rows}").fetchall()[0][0])
