"""Keeps what each user has asked and spent, and sums it up. Days are in UTC, by the database's clock."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Literal

from psycopg import sql

from citewell.errors import Forbidden, Invalid, TooLarge
from citewell.records.usage import DIMENSIONS, Budget, Dimension, Usage, UsageRow
from citewell.store import users
from citewell.store.access import Caller, readable
from citewell.store.database import Connection, Database

Outcome = Literal["answered", "declined", "stopped", "failed"]

DEFAULT_DAYS = 30
MAX_ROWS = 100_000

_TODAY = "(now() AT TIME ZONE 'UTC')::date"
_COLUMNS = {"day": sql.SQL("e.day"), "user": sql.SQL("u.name"), "collection": sql.SQL("e.collection")}
_SUMS = sql.SQL(
    """count(outcome) AS questions,
       count(*) FILTER (WHERE outcome = 'declined') AS declined,
       count(*) FILTER (WHERE outcome = 'stopped') AS stopped,
       count(*) FILTER (WHERE outcome = 'failed') AS failed,
       coalesce(sum(prompt_tokens + completion_tokens), 0)::bigint AS tokens,
       coalesce(sum(prompt_tokens), 0)::bigint AS prompt_tokens,
       coalesce(sum(completion_tokens), 0)::bigint AS completion_tokens,
       coalesce(sum(estimated_tokens), 0)::bigint AS estimated_tokens,
       round(coalesce(sum(seconds), 0)::numeric, 3)::float AS seconds"""
)


@dataclass(kw_only=True)
class Entry:
    """What one question, or other piece of work, has cost so far. It has an `id` once it is stored."""

    id: int | None = None
    collection: str | None = None
    outcome: Outcome | None = None
    prompt_tokens: int = 0
    completion_tokens: int = 0
    estimated_tokens: int = 0
    seconds: float = 0.0


def save(connection: Connection, caller: Caller, entry: Entry) -> int:
    """Store the entry as it now stands, and give its id. It stays on the day when it was first stored."""
    query = sql.SQL(
        """INSERT INTO usage OVERRIDING SYSTEM VALUE
           VALUES (coalesce(%(id)s, nextval('usage_id_seq')), {}, {},
                   (SELECT name FROM collections c WHERE name = %(collection)s AND {}), %(outcome)s,
                   %(prompt_tokens)s, %(completion_tokens)s, %(estimated_tokens)s, %(seconds)s)
           ON CONFLICT (id) DO UPDATE
           SET (collection, outcome, prompt_tokens, completion_tokens, estimated_tokens, seconds)
               = (excluded.collection, excluded.outcome, excluded.prompt_tokens, excluded.completion_tokens,
                  excluded.estimated_tokens, excluded.seconds)
           RETURNING id"""
    ).format(sql.SQL(_TODAY), caller.id, readable(caller).collections)
    [row] = connection.execute(query, vars(entry), prepare=False)
    return int(row.id)


def locked_budget(connection: Connection, user_id: int, default: int | None) -> Budget | None:
    """The user's budget, if they have one. Until the transaction ends, their other requests wait here."""
    connection.execute("SELECT FROM users WHERE id = %s FOR NO KEY UPDATE", (user_id,))
    return next(iter(_budgets(connection, user_id, default, spenders=False)), None)


def report(
    database: Database,
    caller: Caller,
    *,
    by: Collection[Dimension],
    since: date | None,
    until: date | None,
    user: str | None,
    collection: str | None,
    default_budget: int | None,
) -> Usage:
    """The caller's own usage or, for an administrator, everyone's."""
    if user not in (None, caller.name) and not caller.admin:
        raise Forbidden("Only an administrator may see another user's usage.")
    with database.system() as connection:
        is_everyone = caller.admin and user is None
        user_id = caller.id if user is None else users.id_of(connection, user)
        budgets = _budgets(connection, user_id, default_budget, spenders=is_everyone)
        [(today,)] = connection.execute(f"SELECT {_TODAY}")
    last: date = until or today
    first = since or last - min(timedelta(DEFAULT_DAYS - 1), last - date.min)
    if first > last:
        raise Invalid(f"The first day, {first}, comes after the last, {last}.")
    grouped = tuple(dimension for dimension in DIMENSIONS if dimension in by)
    where = {
        "since": first,
        "until": last,
        "user": None if is_everyone else user_id,
        "collection": collection,
    }
    with database.as_caller(caller) as connection:
        total, *rows = _sums(connection, grouped, where)
    if len(rows) > MAX_ROWS:
        raise TooLarge(f"That is more than {MAX_ROWS:,} rows. Ask for fewer days, or group by less.")
    return Usage(since=first, until=last, by=grouped, rows=tuple(rows), total=total, budgets=tuple(budgets))


def _sums(connection: Connection, by: tuple[Dimension, ...], where: Mapping[str, object]) -> list[UsageRow]:
    """The total, and then a row for each group. One statement gives both, so that they agree."""
    named = [sql.SQL("{} AS {}").format(_COLUMNS[each], sql.Identifier(each)) for each in by]
    groups = sql.SQL("GROUP BY GROUPING SETS ((), ({0})) ORDER BY GROUPING({0}) DESC, {0}").format(
        sql.SQL(", ").join(_COLUMNS[each] for each in by)
    )
    query = sql.SQL(
        """SELECT {} FROM usage e JOIN users u ON u.id = e.user_id
           WHERE e.day BETWEEN %(since)s AND %(until)s
             AND (%(user)s::bigint IS NULL OR e.user_id = %(user)s)
             AND (%(collection)s::text IS NULL OR e.collection = %(collection)s)
           {} LIMIT {}"""
    ).format(sql.SQL(", ").join([*named, _SUMS]), groups if by else sql.SQL(""), MAX_ROWS + 2)
    return [UsageRow(**row._asdict()) for row in connection.execute(query, where, prepare=False)]


def _budgets(connection: Connection, user_id: int, default: int | None, *, spenders: bool) -> list[Budget]:
    """The user's and, with `spenders`, those of all who have spent tokens today. The fullest comes first."""
    rows = connection.execute(
        f"""WITH today AS (
                SELECT user_id, sum(prompt_tokens + completion_tokens)::bigint AS spent FROM usage
                WHERE day = {_TODAY} AND (%(spenders)s OR user_id = %(user)s) GROUP BY user_id)
            SELECT name AS user, allowed AS daily_tokens, coalesce(spent, 0) AS spent,
                   ({_TODAY} + 1)::timestamp AT TIME ZONE 'UTC' AS resets_at
            FROM users LEFT JOIN today ON user_id = id, coalesce(daily_tokens, %(default)s::bigint) AS allowed
            WHERE allowed IS NOT NULL AND (id = %(user)s OR spent > 0)
            ORDER BY coalesce(spent, 0)::float / greatest(allowed, 1) DESC, name""",
        {"user": user_id, "default": default, "spenders": spenders},
        prepare=False,
    )
    return [Budget(**row._asdict()) for row in rows]
