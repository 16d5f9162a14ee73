"""Turns a filter in OpenAI's attribute-filter grammar into a condition on `documents d`.

The whole filter becomes one SQL/JSON path, sent as one parameter. So the statement is short whatever the
filter's size, and holds none of its keys or values.
"""

import json
import re
from calendar import isleap, monthrange
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any, NamedTuple

from psycopg import sql

from citewell.errors import Invalid
from citewell.store.bound import Bound
from citewell.turns import Pace, Turns

ORDERS = {"gt": ">", "gte": ">=", "lt": "<", "lte": "<="}
COMPARISONS = ("eq", "ne", *ORDERS, "in", "nin")
# Keys that name a property of the document itself, not of its metadata. In the path, they are variables.
NAME, UPLOADED_AT = "$name", "$uploaded_at"
MAX_DEPTH = 16
MAX_CHARACTERS = 200_000

# Translating a long filter holds the interpreter, so a user gains nothing from doing several at once.
_translating = Turns(2, share=1)
# A request with the longest filter holds it for some 40 ms in all. At this pace that is 4% of its time, which
# is too little to reach other users' 95th percentile. Short filters never wait.
_long_filters = Pace(per_second=MAX_CHARACTERS, burst=5 * MAX_CHARACTERS)
LONG_CHARACTERS = 10_000
_encode = json.JSONEncoder(allow_nan=False, ensure_ascii=False).encode
_DAY = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")
# A year, a month or a day, in UTC unless it gives its zone.
_PERIOD = re.compile(r"([0-9]{4})(?:-([0-9]{2})(?:-([0-9]{2}))?)?(Z|[+-][0-9]{2}:[0-9]{2})?")
_VARIABLES = {
    NAME: sql.SQL("'name', d.name"),
    UPLOADED_AT: sql.SQL(
        """'uploaded_at', (SELECT extract(epoch FROM created_at) FROM versions
                           WHERE document_key = d.key AND number = coalesce(d.serving_version, d.version))"""
    ),
}


class _Extent(NamedTuple):
    """What a value stands for: its literal, the first one `beyond` it if it is a date, and its test."""

    first: str
    beyond: str | None
    equal: str


def condition(node: Any) -> sql.Composable:
    """A condition that is never null. It can sit beside query parameters."""
    try:
        length = len(json.dumps(node))
    except RecursionError:
        raise _invalid(f"is nested more than {MAX_DEPTH} deep") from None
    if length > MAX_CHARACTERS:
        raise _invalid(f"is longer than {MAX_CHARACTERS:,} characters")
    if length > LONG_CHARACTERS:
        _long_filters.spend(length)
    with _translating.take():
        path = f"$ ? ({_predicate(node, 0)})"
    used = sql.SQL(", ").join(value for name, value in _VARIABLES.items() if name in path)
    return sql.SQL("jsonb_path_exists(d.metadata, {}::jsonpath, jsonb_build_object({}))").format(
        Bound(path), used
    )


def _predicate(node: Any, depth: int) -> str:
    if depth > MAX_DEPTH:
        raise _invalid(f"is nested more than {MAX_DEPTH} deep")
    if not isinstance(node, dict):
        raise _invalid(f"holds {node!r:.60} where an object with a `type` belongs")
    kind = node.get("type")
    if kind in ("and", "or"):
        if not isinstance(node.get("filters"), list):
            raise _invalid(f"has an {kind!r} with no list of `filters`")
        parts = [_predicate(part, depth + 1) for part in node["filters"]]
        return _join("&&" if kind == "and" else "||", parts)
    if kind not in COMPARISONS:
        raise _invalid(f"has the type {kind!r:.60}; use one of: and, or, {', '.join(COMPARISONS)}")
    return _comparison(kind, node.get("key"), node.get("value"))


def _comparison(kind: str, key: Any, value: Any) -> str:
    """Values of different types never match. Strings are ordered by code point, so ISO dates are as dates."""
    if not isinstance(key, str):
        raise _invalid(f"has an {kind!r} with no `key`")
    if isinstance(value, list) != (kind in ("in", "nin")):
        raise _invalid(
            f"needs {'a list' if kind in ('in', 'nin') else 'one value'} for {kind!r} on {key!r:.60}"
        )
    values = value if isinstance(value, list) else [value]
    held = key if key in _VARIABLES else f"@.{_literal(key)}"
    if kind in ORDERS and isinstance(value, bool):
        raise _invalid("cannot order by true or false")
    extents = [_extent(key, each) for each in values]
    if kind in ORDERS:
        first, beyond, _ = extents[0]
        # All of a day is "at most" that day, and none of it is "above".
        whole = {"gt": f">= {beyond}", "lte": f"< {beyond}"} if beyond else {}
        test = whole.get(kind, f"{ORDERS[kind]} {first}")
        return f'({held}.type() != "array" && {held} {test})'
    # The path unwraps a list, so this is equality for one value, and membership where the metadata has many.
    equal = _join("||", [extent.equal for extent in extents])
    return f'{"!" * (kind in ("ne", "nin"))}exists({held} ? (@.type() != "array" && {equal}))'


def _extent(key: str, value: Any) -> _Extent:
    """A date stands for all of its times."""
    literal = _literal(value)
    if key == UPLOADED_AT:
        start, seconds = _period(value)
        first = Decimal(f"{start.timestamp():.6f}")
        return _Extent(f"{first:f}", f"{first + seconds:f}", f"(@ >= {first:f} && @ < {first + seconds:f})")
    if key != NAME and isinstance(value, str) and _DAY.fullmatch(value):
        times = (f'(@ >= "{value}{mark}00:" && @ < "{value}{mark}24")' for mark in "T ")
        return _Extent(literal, f'"{value}T24"', _join("||", [f"@ == {literal}", *times]))
    return _Extent(literal, None, f"@ == {literal}")


def _join(operator: str, parts: list[str]) -> str:
    """As a balanced tree, since Postgres recurses once for each level."""
    if len(parts) < 2:
        return parts[0] if parts else "0 == 0" if operator == "&&" else "0 == 1"
    middle = len(parts) // 2
    return f"({_join(operator, parts[:middle])} {operator} {_join(operator, parts[middle:])})"


def _literal(value: Any) -> str:
    if not isinstance(value, str | int | float):
        raise _invalid(f"compares with {value!r:.60}, which is not a string, a number, true or false")
    try:
        literal = str(value) if type(value) is int else _encode(value)
        literal.encode()
    except ValueError:
        raise _invalid(f"holds {value!r:.60}, which no metadata can") from None
    if isinstance(value, str) and "\0" in value:
        raise _invalid(f"holds {value!r:.60}, which no metadata can")
    return literal


def _period(value: Any) -> tuple[datetime, Decimal]:
    """Its start and its seconds. A moment lasts the one microsecond that Postgres can tell apart."""
    try:
        if isinstance(value, str) and (named := _PERIOD.fullmatch(value)):
            return _calendar_period(*named.groups())
        moment = (
            datetime.fromisoformat(value) if isinstance(value, str) else datetime.fromtimestamp(value, UTC)
        )
        return moment if moment.tzinfo else moment.replace(tzinfo=UTC), Decimal("0.000001")
    except (ValueError, OverflowError, OSError):
        raise _invalid(
            f"compares {UPLOADED_AT} with {value!r:.60}; use an ISO date or Unix seconds"
        ) from None


def _calendar_period(
    year: str, month: str | None, day: str | None, zone: str | None
) -> tuple[datetime, Decimal]:
    start = datetime.fromisoformat(f"{year}-{month or '01'}-{day or '01'}T00:00{zone or 'Z'}")
    days = 1 if day else monthrange(start.year, start.month)[1] if month else 365 + isleap(start.year)
    return start, Decimal(days * 86_400)


def _invalid(problem: str) -> Invalid:
    return Invalid(f"The filter {problem}.", code="invalid_filter")
