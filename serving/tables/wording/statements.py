"""Turns the rows of a query into sentences."""

from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError
from sqlglot.optimizer.qualify import qualify

from citewell.errors import Invalid
from citewell.records.tables import Cell
from serving.tables.records import Rows, Schema
from serving.tables.wording.periods import month_name
from serving.tables.wording.relations import Reading, Relation
from serving.tables.wording.reruns import Run, arbitrary_columns, check_divisions
from serving.tables.wording.terms import Term, Uncitable

# More would crowd every other source out of a small model's context.
MOST_CHARACTERS = 2000
# By the OFFSET that leads to each.
_PLACES = {"1": "second", "2": "third", "3": "fourth", "4": "fifth"}
_FALSE = ("0", "0.0", "false")
ARBITRARY = "{}: SQLite took this from any one row of its group. Put it in GROUP BY, or leave it out."


def qualified(query: exp.Query, tables: Mapping[str, Schema], dialect: str) -> exp.Query:
    """A copy in which each column names its source. A column that no source has raises `SqlglotError`."""
    types: dict[str, object] = {
        exp.to_identifier(name, quoted=True).sql(dialect): {
            exp.to_identifier(key, quoted=True).sql(dialect): "UNKNOWN" for key in schema.columns
        }
        for name, schema in tables.items()
    }
    return qualify(query.copy(), dialect=dialect, schema=types, quote_identifiers=True)


def stated(result: Rows, query: exp.Query, tables: Mapping[str, Schema], dialect: str, run: Run) -> Rows:
    """The result with a statement for each of its first rows, or else the reason that it has none.

    `run` runs another query over the same tables, which are keyed by the names that `query` has for them.
    """
    if all(cell is None for row in result.rows for cell in row):
        return result
    reading = Reading(tables, cache(partial(_has_value, tables, run)))
    lines: list[str] = []
    try:
        explicit = qualified(query, tables, dialect)
        relations = list(_relations(explicit, result, reading, run))
        check_divisions(query, result, run)
        arbitrary = arbitrary_columns(explicit, result, run) if dialect == "sqlite" else set()
        notes = [ARBITRARY.format(", ".join(result.columns[at] for at in sorted(arbitrary)))] * bool(
            arbitrary
        )
        if len(arbitrary) == len(result.columns):
            raise Uncitable("It reads a column that is neither in GROUP BY nor in an aggregate, and varies.")
        for row, relation in zip(result.rows, relations, strict=False):
            line = _statement(row, relation, arbitrary, is_first=not lines)
            if lines and sum(map(len, lines)) + len(line) > MOST_CHARACTERS:
                break
            lines.append(line)
    except Uncitable as error:
        return result.model_copy(update={"uncitable": str(error)})
    except (SqlglotError, RecursionError, Invalid):
        return result.model_copy(update={"uncitable": "It cannot be put into words."})
    return result.model_copy(update={"statements": lines, "notes": notes})


def stated_of_sheets(
    result: Rows, sql: str, tables: Mapping[str, Schema], run: Callable[[str], Rows]
) -> Rows:
    try:
        query = sqlglot.parse_one(sql, "duckdb")
    except (SqlglotError, RecursionError):
        query = None
    if not isinstance(query, exp.Query):
        return result.model_copy(update={"uncitable": "It cannot be put into words."})
    named = {table.name.lower() for table in query.find_all(exp.Table)}
    used = {name: schema for name, schema in tables.items() if name in named}
    result = result.model_copy(update={"tables": list(used)})
    return stated(result, query, used, "duckdb", lambda other: run(other.sql("duckdb")))


def _relations(query: exp.Query, result: Rows, reading: Reading, run: Run) -> Iterator[Relation]:
    """What each row is. A union's parts are run again one by one, to learn which gave each row."""
    whole = reading.relation(query, is_inner=False)
    if offset := query.args.get("offset"):
        place = _PLACES.get(offset.expression.sql())
        whole = replace(whole, ranked_by=whole.ranked_by and place and f"{place} {whole.ranked_by}")
    unclaimed = []
    for part in _parts(query) if isinstance(query, exp.Union) else ():
        alone = exp.select("*").from_(part.subquery("part"))
        alone.set("with_", query.args["with_"].copy() if query.ctes else None)
        relation = replace(reading.within(query).relation(part), ranked_by=None)
        unclaimed += [(row, relation) for row in run(alone).rows]
    for row in result.rows:
        at = next((at for at, (other, _) in enumerate(unclaimed) if other == row), None)
        yield whole if at is None else unclaimed.pop(at)[1]


def _parts(query: exp.Query) -> Iterator[exp.Query]:
    for side in (query.this, query.expression):
        yield from _parts(side) if isinstance(side, exp.Union) else [side]


def _has_value(tables: Mapping[str, Schema], run: Run, column: tuple[str, str], value: exp.Literal) -> bool:
    table = next(name for name, schema in tables.items() if schema.name == column[0])
    key = next(key for key, each in tables[table].columns.items() if each.name == column[1])
    cell = exp.column(key, quoted=True)
    holding = exp.Lower(this=exp.cast(cell, "TEXT")).like(
        exp.Lower(this=exp.Literal.string(f"%{value.name}%"))
    )
    rows = exp.select("1").from_(exp.table_(table, quoted=True)).limit(1)
    # Equality comes first, since an index can serve it.
    tests = [*[cell.eq(value)] * ("%" not in value.name), *[holding] * value.is_string]
    return any(run(rows.where(test)).rows for test in tests)


def _statement(row: Sequence[Cell], relation: Relation, left_out: Container[int], *, is_first: bool) -> str:
    if len(row) != len(relation.columns):
        raise Uncitable("Its columns cannot be told apart.")
    terms = enumerate(term for _, term in relation.columns)
    cells = [(term, row[at]) for at, term in terms if at not in left_out and _is_stated(term)]
    conditions = [*relation.conditions, *(t.labels[str(cell or "")] for t, cell in cells if t.labels)]
    facts = [_fact(term, cell) for term, cell in cells if not term.labels]
    if not facts:
        raise Uncitable("It selects nothing that is read or computed from columns.")
    shown = {term.text for term, _ in cells}
    if hidden := sorted({key for term, _ in cells for key in term.per} - shown):
        if all(term.per for term, _ in cells):
            raise Uncitable("It selects no GROUP BY key, so a row doesn't say what it is about.")
        facts[-1] += f", for one {' and '.join(hidden)}"
    where = f"where {' and '.join(dict.fromkeys(conditions))}, " if conditions else ""
    text = (
        where
        + ", and ".join(facts)
        + f", with the {relation.ranked_by}" * bool(is_first and relation.ranked_by)
    )
    return f"{text[0].upper()}{text[1:]}."


def _is_stated(term: Term) -> bool:
    """A label that its author gave to the rows is left out. A figure of theirs spoils the result."""
    if term.is_mixed:
        raise Uncitable("Its UNION mixes different figures. Make the UNION the outermost query.")
    is_label = term.labels or (term.constant is not None and not term.constant[:1].isdigit())
    if (term.is_made_up or not term.tables) and not is_label and term.stand_in is None:
        raise Uncitable("It selects a constant, or a value made with one. Compute only from columns.")
    return bool(term.tables)


def _fact(term: Term, value: Cell) -> str:
    if term.is_test and value is not None:
        return f"the answer to whether {term.text} is {'no' if str(value).lower() in _FALSE else 'yes'}"
    if term.is_date and term.text.startswith("month of") and (month := month_name(str(value))):
        return f"the {term.text} is {month}"
    return f"the {term.text} is {_figure(None if value == term.stand_in else value, term.unit)}"


def _figure(value: Cell, unit: str) -> str:
    if value is None:
        return "empty"
    if isinstance(value, str | bool):
        return " ".join(str(value).split())
    is_long = round(value, 2) != value and abs(value) >= 1
    number = f"{value:.12g}" if is_long else str(value)
    rounded = f" (rounded, {value:.2f})" if is_long and float(number) != round(value, 2) else ""
    return f"{unit}{number}{rounded}" if unit in "$€£¥₹" else f"{number} {unit}{rounded}"
