"""Carries out one errand at a database. It runs in a process of its own, which has no other secret."""

import signal
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

from sqlglot import exp

from citewell.errors import Invalid
from citewell.records.databases import Rules
from serving.tables.databases.records import Report, Session, Table, Visit
from serving.tables.databases.rewriting import Rewriter, find, one
from serving.tables.records import MOST_COLUMNS, Rows
from serving.tables.wording.statements import stated

MOST_COUNTED = 1_000_000
ROWS_SAMPLED = 200
EXAMPLES = 5
EXAMPLE_CHARACTERS = 40
# So that Postgres, which has the same limit, ends the query itself.
_GRACE_SECONDS = 1

T = TypeVar("T")


def carry_out(visit: Visit) -> Report:
    session = open_session(visit)
    signal.setitimer(signal.ITIMER_REAL, visit.seconds + _GRACE_SECONDS * (session.dialect == "postgres"))
    return report(session, visit)


def open_session(visit: Visit) -> Session:
    if "path" in visit.address:
        from serving.tables.databases.sqlite import Sqlite

        return Sqlite(visit.address["path"], visit.seconds)
    from serving.tables.databases.postgres import Postgres

    return Postgres(visit.address, visit.seconds)


def report(session: Session, visit: Visit) -> Report:
    if visit.check:
        visit = visit.model_copy(update={"rules": _as_spelt_there(visit.rules, session.tables(None))})
    tables = _narrowed(session.tables(visit.rules.tables), visit.rules)
    rewriter = Rewriter(tables, visit, session)

    def run(query: exp.Query, most: int = visit.rows) -> Rows:
        rewritten = rewriter.rewrite(query)
        return session.fetch(rewritten.sql, rewritten.fenced, rewritten.direct, most)

    def select(sql: str, table: Table, most: int = 1) -> Rows:
        name = exp.table_(table.table, table.namespace, quoted=True).sql(session.dialect)
        return run(rewriter.resolve(sql.replace("{table}", name))[0], most)

    if visit.sql is not None:
        query, schemas = rewriter.resolve(visit.sql)
        result = run(query).model_copy(update={"tables": [each.name for each in schemas.values()]})
        return Report(result=stated(result, query, schemas, session.dialect, run))
    if visit.describe is not None:
        table = one(tables, visit.describe)
        names = (exp.column(each.name, quoted=True).sql(session.dialect) for each in table.columns)
        sample = select(
            f"SELECT {', '.join([*names][:MOST_COLUMNS])} FROM {{table}} LIMIT {ROWS_SAMPLED}",
            table,
            ROWS_SAMPLED,
        )
        [[count]] = select(
            f"SELECT count(*) FROM (SELECT 1 FROM {{table}} LIMIT {MOST_COUNTED}) t", table
        ).rows
        counted = count if isinstance(count, int) and count < MOST_COUNTED else None
        return Report(tables=[table], examples=_commonest(table, sample), count=counted)
    for table in (each for each in tables if visit.check and each.name in visit.rules.row_rules):
        select("SELECT 1 FROM {table} LIMIT 1", table)
    return Report(tables=tables, rules=visit.rules)


def _narrowed(tables: Sequence[Table], rules: Rules) -> list[Table]:
    """With only the columns that are allowed, and no foreign key that would name another."""
    kept = {
        table.name: [
            each for each in table.columns if each.name in rules.columns.get(table.name, [each.name])
        ]
        for table in tables
    }
    known = {f"{name}.{column.name}" for name, columns in kept.items() for column in columns}
    for column in (each for columns in kept.values() for each in columns if each.references not in known):
        column.references = None
    return [table.model_copy(update={"columns": kept[table.name]}) for table in tables if kept[table.name]]


def _commonest(table: Table, sample: Rows) -> dict[str, list[str]]:
    by_column = (
        Counter(str(row[at])[:EXAMPLE_CHARACTERS] for row in sample.rows if row[at] is not None)
        for at in range(len(sample.columns))
    )
    return {
        column.name: [value for value, _ in counts.most_common(EXAMPLES)]
        for column, counts in zip(table.columns, by_column, strict=False)
    }


def _as_spelt_there(rules: Rules, tables: Sequence[Table]) -> Rules:
    """Each name as the database has it. One that names nothing is refused, or its rule would never apply."""
    chosen = tables if rules.tables is None else [one(tables, name) for name in rules.tables]

    def by_table(given: Mapping[str, T]) -> dict[str, T]:
        if len(found := {one(chosen, name).name: value for name, value in given.items()}) < len(given):
            raise Invalid(f"Two of {', '.join(given)} name the same table.")
        return found

    def noted(name: str) -> str:
        if table := find(chosen, name):
            return table.name
        table_name, _, column = name.rpartition(".")
        table = one(chosen, table_name or name)
        return f"{table.name}.{_column(table, column)}"

    return replace(
        rules,
        tables=None if rules.tables is None else tuple(dict.fromkeys(table.name for table in chosen)),
        columns={
            name: tuple(_column(one(chosen, name), each) for each in columns)
            for name, columns in by_table(rules.columns).items()
        },
        row_rules=by_table(rules.row_rules),
        notes={noted(name): note for name, note in rules.notes.items()},
    )


def _column(table: Table, name: str) -> str:
    names = [column.name for column in table.columns]
    for found in (each for fold in (str, str.lower) for each in names if fold(each) == fold(name)):
        return found
    raise Invalid(f"{table.name} has no column {name!r:.80}. It has: {', '.join(names[:MOST_COLUMNS])}.")
