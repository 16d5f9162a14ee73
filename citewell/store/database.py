"""Opens transactions: as Citewell itself, or as a caller behind row-level security."""

import os
import re
import select
import threading
import time
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any, TypeAlias
from weakref import WeakKeyDictionary

import psycopg
from pgvector.psycopg import register_vector
from psycopg import sql
from psycopg.rows import namedtuple_row
from psycopg_pool import ConnectionPool

from citewell.errors import Conflict, NotFound, Unavailable
from citewell.store.access import Caller
from citewell.store.bound import Cursor
from citewell.store.migrate import migrate
from citewell.turns import NOBODY, Turns, current_user

Connection: TypeAlias = psycopg.Connection[Any]

# Long enough to ride out a restart of the local Postgres, short enough to fail a request promptly.
CONNECT_SECONDS = 10
# A connection that was lent this lately has had no time to be dropped as idle by a firewall or a proxy.
FRESH_SECONDS = 1.0
# Of the pool, for one user. Two users with slow statements still leave a quarter to the rest.
USER_SHARE = 3 / 8

_ID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)


class Database:
    """A pool of connections to a database that is migrated on opening. Rows are named tuples."""

    def __init__(self, url: str, *, connections: int = 16, statement_seconds: float = 0) -> None:
        """`statement_seconds` limits each statement that reads for a caller. Zero is no limit."""
        with _explained(), psycopg.connect(url, connect_timeout=CONNECT_SECONDS) as connection:
            migrate(connection)
        self._timeout = str(round(statement_seconds * 1000))
        self._turns = Turns(connections, max(1, int(USER_SHARE * connections)))
        self._scans = Turns.at_cores(min(os.cpu_count() or 1, connections // 2))
        self._thread = threading.local()
        self._lent_at: WeakKeyDictionary[Connection, float] = WeakKeyDictionary()
        self._pool: ConnectionPool[Connection] = ConnectionPool(
            url,
            min_size=1,
            max_size=connections,
            timeout=CONNECT_SECONDS,
            # Give up on a lost server soon, so that the next request reconnects with no long back-off.
            reconnect_timeout=CONNECT_SECONDS,
            kwargs={
                "row_factory": namedtuple_row,
                "cursor_factory": Cursor,
                "connect_timeout": CONNECT_SECONDS,
            },
            configure=_configure,
            check=self._check,
            open=True,
        )

    @contextmanager
    def system(self) -> Iterator[Connection]:
        """A transaction that sees everything: for workers, indexes, and writes whose access was checked."""
        with self._lend(autocommit=False) as connection, connection:
            yield connection

    @contextmanager
    def scan(self) -> Iterator[Connection]:
        """Like `system`, for a caller's filter on a whole collection: in turns, and for a limited time."""
        with self._scans.take(), self.system() as connection:
            connection.execute("SELECT set_config('statement_timeout', %s, true)", (self._timeout,))
            yield connection

    def statement(self) -> AbstractContextManager[Connection]:
        """Like `system`, for one statement on a hot path: it saves the round trips of BEGIN and COMMIT."""
        return self._lend(autocommit=True)

    @contextmanager
    def as_caller(self, caller: Caller) -> Iterator[Connection]:
        """A transaction in which Postgres itself shows only what the caller may read."""
        with self.system() as connection:
            _become(connection, caller, self._timeout)
            yield connection

    def read_as(self, caller: Caller, query: sql.SQL | sql.Composed, values: Sequence[object]) -> list[Any]:
        """Like `as_caller`, for one query on a hot path: it takes one round trip in place of four."""
        # Postgres runs a pipeline as one transaction, so the identity covers the query and ends with it.
        with self.statement() as connection, connection.pipeline():
            _become(connection, caller, self._timeout)
            cursor = connection.execute(query, values, binary=True)
        return cursor.fetchall()

    def close(self) -> None:
        self._pool.close()

    @contextmanager
    def _lend(self, *, autocommit: bool) -> Iterator[Connection]:
        # A thread that has a turn must not wait for a second, which only it could free.
        is_nested = getattr(self._thread, "is_connected", False)
        turn = nullcontext() if is_nested or current_user() == NOBODY else self._turns.take(CONNECT_SECONDS)
        with turn, _explained():
            connection = self._pool.getconn()
            self._thread.is_connected = True
            try:
                if connection.autocommit != autocommit:
                    connection.autocommit = autocommit
                yield connection
            finally:
                self._thread.is_connected = is_nested
                self._pool.putconn(connection)

    def _check(self, connection: Connection) -> None:
        """Spend a round trip only on a connection that has been idle, or that its server has hung up on."""
        before, now = self._lent_at.get(connection), time.monotonic()
        self._lent_at[connection] = now
        if before is not None and now - before < FRESH_SECONDS and _is_silent(connection):
            return
        try:
            ConnectionPool.check_connection(connection)
        except psycopg.OperationalError:
            # One dead connection means a restart, and the pool would find the others one pause at a time.
            self._pool.drain()
            raise


def parse_id(text: str, what: str) -> uuid.UUID:
    """An id from outside. One that is malformed names nothing, like any other unknown id."""
    try:
        return uuid.UUID(text)
    except ValueError:
        raise missing(what, text) from None


def id_array(ids: Iterable[int]) -> str:
    """As an array literal, which is several times quicker than the driver's adapting of a list."""
    return "{" + ",".join(map(str, ids)) + "}"


def missing(what: str, name: object) -> NotFound:
    """The one error for a thing that is missing and for a thing that is hidden."""
    # An id means nothing to a person, who never typed it.
    if _ID.fullmatch(str(name)):
        message = f"There is no such {what}. It may have been deleted, or not be shared with you."
    else:
        message = f"There is no {what} {str(name)!r}."
    return NotFound(message, code=f"{what}_not_found")


def _become(connection: Connection, caller: Caller, timeout: str) -> None:
    connection.execute(
        """SELECT set_config('role', 'citewell_caller', true) AS role,
                  set_config('statement_timeout', %s, true) AS timeout,
                  set_config('citewell.user_id', %s::text, true) AS user_id,
                  set_config('citewell.admin', %s::text, true) AS admin,
                  set_config('citewell.principals', %s::text[]::text, true) AS principals""",
        (timeout, caller.id, caller.admin, caller.principals),
    )


def _is_silent(connection: Connection) -> bool:
    """A backend that stops or dies makes its socket readable."""
    poll = select.poll()
    poll.register(connection.fileno(), select.POLLIN)
    return not poll.poll(0)


def _configure(connection: Connection) -> None:
    register_vector(connection)
    # The policies' subqueries inflate cost estimates, and compiling takes longer than any query here.
    connection.execute("SET jit = off")
    connection.commit()


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except psycopg.errors.DiskFull as error:
        raise Unavailable("The database's disk is full.", code="disk_full") from error
    except (psycopg.errors.DeadlockDetected, psycopg.errors.ForeignKeyViolation) as error:
        raise Conflict("Another request changed the same things. Try again.", code="raced") from error
    except psycopg.errors.QueryCanceled as error:
        raise Unavailable(
            "A query ran for longer than CITEWELL_STATEMENT_SECONDS allows. Try a simpler filter.",
            code="query_timeout",
        ) from error
    except (psycopg.errors.InternalError_, psycopg.errors.ProgramLimitExceeded) as error:
        # How Postgres reports a write that a quota or a limit on file size refused, among other troubles.
        raise Unavailable(f"Postgres failed: {error.diag.message_primary}", code="database_failed") from error
    except psycopg.OperationalError as error:
        cause = str(error).partition("\n")[0]
        raise Unavailable(f"Postgres cannot be reached: {cause}", code="database_unavailable") from error
