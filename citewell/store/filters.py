"""How a filter in OpenAI's attribute-filter grammar becomes a condition on `documents d`."""

import json
from datetime import UTC, datetime
from typing import Any

from psycopg import sql

from citewell.errors import Invalid

ORDERS = {"gt": ">", "gte": ">=", "lt": "<", "lte": "<="}
COMPARISONS = ("eq", "ne", *ORDERS, "in", "nin")
# Keys that name a property of the document itself, and not one in its metadata.
NAME, UPLOADED_AT = "$name", "$uploaded_at"
MAX_DEPTH = 16
MAX_CHARACTERS = 200_000

_UPLOADED_AT = sql.SQL(
    "(SELECT created_at FROM versions WHERE document_key = d.key AND number = d.serving_version)"
)


def condition(node: Any, depth: int = 0) -> sql.Composable:
    """A condition that is never null. It holds no `%`, so it can sit beside query parameters."""
    if depth > MAX_DEPTH:
        raise _invalid(f"is nested more than {MAX_DEPTH} deep")
    if not isinstance(node, dict):
        raise _invalid(f"holds {node!r:.60} where an object with a `type` belongs")
    kind = node.get("type")
    if kind in ("and", "or"):
        if not isinstance(node.get("filters"), list):
            raise _invalid(f"has an {kind!r} with no list of `filters`")
        joined = _join(kind.upper(), [condition(part, depth + 1) for part in node["filters"]])
    elif kind in COMPARISONS:
        joined = _comparison(kind, node.get("key"), node.get("value"))
    else:
        raise _invalid(f"has the type {kind!r:.60}; use one of: and, or, {', '.join(COMPARISONS)}")
    if depth == 0 and len(json.dumps(node)) > MAX_CHARACTERS:
        raise _invalid(f"is longer than {MAX_CHARACTERS:,} characters")
    return joined


def _comparison(kind: str, key: Any, value: Any) -> sql.Composable:
    if not isinstance(key, str):
        raise _invalid(f"has an {kind!r} with no `key`")
    if isinstance(value, list) != (kind in ("in", "nin")):
        raise _invalid(
            f"needs {'a list' if kind in ('in', 'nin') else 'one value'} for {kind!r} on {key!r:.60}"
        )
    values = value if isinstance(value, list) else [value]
    for each in [key, *values]:
        _check(each)
    test: sql.Composable
    if key == UPLOADED_AT:
        operator = sql.SQL(ORDERS.get(kind, "="))
        test = sql.SQL("{} {} ANY({}::timestamptz[])").format(
            _UPLOADED_AT, operator, [_moment(v) for v in values]
        )
    else:
        held = (
            sql.SQL("to_jsonb(d.name)")
            if key == NAME
            else sql.SQL("(d.metadata -> ({} ->> 0))").format(_json([key]))
        )
        if kind in ORDERS:
            test = _ordered(held, sql.SQL(ORDERS[kind]), value)
        else:
            # Containment is equality for one value, and membership where the metadata holds a list.
            test = sql.SQL("{} @> ANY(ARRAY[{}]::jsonb[])").format(
                held, sql.SQL(", ").join(map(_json, values))
            )
    return sql.SQL("({}) IS NOT TRUE" if kind in ("ne", "nin") else "({}) IS TRUE").format(test)


def _ordered(held: sql.Composable, operator: sql.Composable, value: Any) -> sql.Composable:
    if isinstance(value, bool):
        raise _invalid("cannot order by true or false")
    if isinstance(value, str):
        # By code point, so that ISO dates compare as dates whatever the database's locale.
        test = sql.SQL("""jsonb_typeof({0}) = 'string' AND ({0} #>> '{{}}') COLLATE "C" {1} ({2} ->> 0)""")
        return test.format(held, operator, _json([value]))
    return sql.SQL("jsonb_typeof({0}) = 'number' AND {0} {1} {2}").format(held, operator, _json(value))


def _json(value: Any) -> sql.Composable:
    return sql.SQL("{}::jsonb").format(json.dumps(value).replace("%", r"\u0025"))


def _join(word: str, parts: list[sql.Composable]) -> sql.Composable:
    return sql.SQL("({})").format(sql.SQL(f" {word} ").join(parts)) if parts else sql.Literal(word == "AND")


def _check(value: Any) -> None:
    if not isinstance(value, str | int | float):
        raise _invalid(f"compares with {value!r:.60}, which is not a string, a number, true or false")
    try:
        json.dumps(value, allow_nan=False, ensure_ascii=False).encode()
    except ValueError:
        raise _invalid(f"holds {value!r:.60}, which no metadata can") from None
    if isinstance(value, str) and "\0" in value:
        raise _invalid(f"holds {value!r:.60}, which no metadata can")


def _moment(value: Any) -> datetime:
    try:
        moment = (
            datetime.fromisoformat(value) if isinstance(value, str) else datetime.fromtimestamp(value, UTC)
        )
    except (ValueError, OverflowError, OSError):
        raise _invalid(
            f"compares {UPLOADED_AT} with {value!r:.60}; use an ISO date or Unix seconds"
        ) from None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def _invalid(problem: str) -> Invalid:
    return Invalid(f"The filter {problem}.", code="invalid_filter")
