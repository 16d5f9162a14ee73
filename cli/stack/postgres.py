"""Makes and runs a private Postgres, for an ordinary user or for root."""

import os
import pwd
import shutil
import signal
import stat
import subprocess
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
import psycopg

from citewell import programs
from citewell.errors import Invalid, Unavailable
from citewell.settings.stack import StackSettings
from cli.stack.home import Home, secret
from cli.stack.supervisor import Service, free_port, is_alive

# Postgres refuses to run as root. Distributions leave this id unassigned, so that no other program can
# read the data, as any that runs as `nobody` could.
UNPRIVILEGED_ID = 65529
OLDEST_MAJOR = 17  # The first with the collation pg_c_utf8.
OPTIONS = (
    "listen_addresses=127.0.0.1",
    "unix_socket_directories=",
    # A container's /dev/shm is often 64 MB, which a parallel index build outgrows.
    "dynamic_shared_memory_type=mmap",
    "shared_buffers=256MB",
    "maintenance_work_mem=256MB",
    "jit=off",
)


@dataclass(frozen=True)
class Postgres:
    """A home's Postgres: on loopback, behind a password that only the home's owner can read."""

    bin: Path
    data: Path
    port: int
    password: str

    def url(self, database: str = "postgres") -> str:
        return f"postgresql://citewell:{self.password}@127.0.0.1:{self.port}/{database}"

    def service(self, *options: str) -> Service:
        flags = [f"--{option}" for option in (*OPTIONS, f"port={self.port}", *options)]
        return Service(
            "postgres",
            [self.bin / "postgres", "-D", self.data, *flags],
            env={"LC_ALL": "C"},
            is_ready=self._accepts_connections,
            before_start=self._drop_stale_lock,
            user=UNPRIVILEGED_ID if os.geteuid() == 0 else None,
            stop_signal=signal.SIGINT,  # SIGTERM would wait for every client to leave
            stop_seconds=60,
        )

    def _accepts_connections(self) -> bool:
        try:
            psycopg.connect(self.url(), connect_timeout=5).close()
        except psycopg.OperationalError as error:
            if "password authentication failed" in str(error):
                raise Unavailable(
                    f"The database in {self.data} has another password than the one kept beside it."
                ) from None
            return False
        return True

    def _drop_stale_lock(self) -> None:
        """Postgres takes its lock file for live if a zombie or a stranger now has that process id."""
        lock = self.data / "postmaster.pid"
        with suppress(FileNotFoundError, ValueError, psutil.Error):
            holder = psutil.Process(int(lock.read_text().partition("\n")[0]))
            if is_alive(holder) and holder.name() == "postgres":
                return
        lock.unlink(missing_ok=True)


def check_database(url: str) -> str:
    """Describe a server, or say why Citewell cannot use it."""
    try:
        with psycopg.connect(url, connect_timeout=10) as connection:
            major = connection.info.server_version // 10_000
            row = connection.execute(
                "SELECT coalesce(installed_version, default_version) FROM pg_available_extensions "
                "WHERE name = 'vector'"
            ).fetchone()
    except psycopg.ProgrammingError:
        # libpq's own message would quote the URL, password and all.
        raise Invalid("CITEWELL_DATABASE_URL is not a Postgres URL.", code="invalid_setting") from None
    except psycopg.Error as error:
        raise Unavailable(f"Cannot use the database: {' '.join(str(error).split())}") from None
    if major < OLDEST_MAJOR:
        raise Unavailable(f"Citewell needs Postgres {OLDEST_MAJOR} or newer, and the database runs {major}.")
    if row is None or tuple(map(int, row[0].split(".")[:2])) < (0, 8):
        raise Unavailable(f"The database needs pgvector 0.8 or newer, and has {row[0] if row else 'none'}.")
    return f"PostgreSQL {major} with pgvector {row[0]}"


def data_major(home: Home) -> int | None:
    """The major version that wrote a home's data, if there is any."""
    stamp = home.database / "PG_VERSION"
    return int(stamp.read_text()) if stamp.exists() else None


def prepare_postgres(settings: StackSettings) -> Postgres:
    """Install Postgres and make its data folder, where that is still to do.

    Data is always run by the major version that wrote it, so a newer Citewell opens an older home.
    """
    home = Home(settings.home)
    program = programs.postgres(data_major(home) or programs.POSTGRES_MAJOR)
    if os.geteuid() == 0:
        let_postgres_through(home.path, program.prefix(settings))
    server = Postgres(program.bin(settings), home.database, free_port(), secret(home.password))
    if data_major(home) is None:
        _initialise(server)
    if os.geteuid() == 0 and server.data.stat().st_uid != UNPRIVILEGED_ID:
        for path in [*server.data.rglob("*"), server.data]:
            os.chown(path, UNPRIVILEGED_ID, UNPRIVILEGED_ID, follow_symlinks=False)
    return server


def let_postgres_through(home: Path, prefix: Path) -> None:
    """Let others pass through the home, though not list it. No folder above it is ever changed."""
    check_reachable(home, prefix)
    home.chmod(home.stat().st_mode | stat.S_IXGRP | stat.S_IXOTH)


def can_run(prefix: Path) -> bool:
    """Whether the user that Postgres runs as could get to programs in this folder."""
    return os.geteuid() != 0 or _closed_above(prefix, set()) is None


def check_reachable(home: Path, prefix: Path) -> None:
    """Check that a user other than root could get to a home's data and to Postgres's programs."""
    ours = set() if home.resolve() == Path.home().resolve() else {home, home.resolve()}
    for path in (home / "postgres", prefix):
        if folder := _closed_above(path, ours):
            raise Invalid(
                f"Postgres cannot run as root, and other users cannot enter {folder}. Set CITEWELL_HOME "
                "to a folder outside it, such as /var/lib/citewell, or run as an ordinary user.",
                code="home_unreachable",
            )


def _closed_above(path: Path, ignored: set[Path]) -> Path | None:
    above = sorted({*path.parents, *path.resolve().parents} - ignored)
    return next((each for each in above if each.exists() and not each.stat().st_mode & stat.S_IXOTH), None)


def _initialise(server: Postgres) -> None:
    """Make the data folder under another name, so that an interrupted run leaves no half of one."""
    staging = server.data.with_suffix(".new")
    shutil.rmtree(staging, ignore_errors=True)
    staging.mkdir(mode=0o700)
    password = staging / "password"
    password.write_text(server.password)
    user = None
    if os.geteuid() == 0:
        # Unlike the server, initdb needs a user who has a name.
        user = pwd.getpwnam("nobody").pw_uid
        for path in (password, staging):
            os.chown(path, user, -1)
    result = subprocess.run(
        [
            server.bin / "initdb",
            f"--pgdata={staging / 'data'}",
            "--username=citewell",
            f"--pwfile={password}",
            "--auth=scram-sha-256",
            "--encoding=UTF8",
            "--locale=C",
            # Postgres's own collation never changes under an index, as the system's can.
            "--locale-provider=builtin",
            "--builtin-locale=C.UTF-8",
        ],
        env={"LC_ALL": "C", "TZ": "UTC"},
        cwd="/",
        user=user,
        capture_output=True,
        text=True,
    )
    if result.returncode:
        raise Unavailable(f"Could not make a database in {server.data}: {result.stderr.strip()}")
    (staging / "data").rename(server.data)
    shutil.rmtree(staging)
