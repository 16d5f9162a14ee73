"""Turns the rows of a query into sentences."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError
from sqlglot.optimizer.qualify import qualify

from citewell.errors import Invalid
from citewell.records.tables import Cell
from serving.tables.records import Rows, Schema
from serving.tables.wording.relations import Reading, Relation
from serving.tables.wording.terms import Term, Uncitable

# More would crowd every other source out of a small model's context.
MOST_CHARACTERS = 2000

Run = Callable[[exp.Query], Rows]


def qualified(query: exp.Query, tables: Mapping[str, Schema], dialect: str) -> exp.Query:
    """A copy in which each column names its source. A column that no source has raises `SqlglotError`."""
    types: dict[str, object] = {
        exp.to_identifier(name, quoted=True).sql(dialect): {
            exp.to_identifier(key, quoted=True).sql(dialect): "UNKNOWN" for key in schema.columns
        }
        for name, schema in tables.items()
    }
    return qualify(query.copy(), dialect=dialect, schema=types, quote_identifiers=False)


def stated(result: Rows, query: exp.Query, tables: Mapping[str, Schema], dialect: str, run: Run) -> Rows:
    """The result with a statement for each of its first rows, or else the reason that it has none.

    `run` runs another query over the same tables, which are keyed by the names that `query` has for them.
    """
    if all(cell is None for row in result.rows for cell in row):
        return result
    reading = Reading(tables, cache(partial(_has_value, tables, run)))
    lines: list[str] = []
    try:
        relations = _relations(qualified(query, tables, dialect), result, reading, run)
        for row, relation in zip(result.rows, relations, strict=False):
            line = _statement(row, relation, is_first=not lines)
            if lines and sum(map(len, lines)) + len(line) > MOST_CHARACTERS:
                break
            lines.append(line)
    except Uncitable as error:
        return result.model_copy(update={"uncitable": str(error)})
    except (SqlglotError, RecursionError, Invalid):
        return result.model_copy(update={"uncitable": "It cannot be put into words."})
    return result.model_copy(update={"statements": lines})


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
    if query.args.get("offset"):
        whole = replace(whole, ranked_by=None)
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


def _statement(row: Sequence[Cell], relation: Relation, *, is_first: bool) -> str:
    if len(row) != len(relation.columns):
        raise Uncitable("Its columns cannot be told apart.")
    cells = [(term, cell) for (_, term), cell in zip(relation.columns, row, strict=True) if _is_stated(term)]
    conditions = [*relation.conditions, *(t.labels[str(cell or "")] for t, cell in cells if t.labels)]
    facts = [f"the {term.text} is {_figure(cell, term.unit)}" for term, cell in cells if not term.labels]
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
    if (term.is_made_up or not term.tables) and not is_label:
        raise Uncitable("It selects a constant, or a value made with one. Compute only from columns.")
    return bool(term.tables)


def _figure(value: Cell, unit: str) -> str:
    if value is None:
        return "empty"
    if isinstance(value, str | bool):
        return " ".join(str(value).split())
    rounded = f" (rounded, {value:.2f})" if round(value, 2) != value and abs(value) >= 1 else ""
    number = f"{value:.12g}" if rounded else str(value)
    return f"{unit}{number}{rounded}" if unit in "$€£¥₹" else f"{number} {unit}{rounded}"
