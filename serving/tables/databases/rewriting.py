"""Rewrites a query so that each table in it stands for just the rows and columns that its caller may read.

No name is left for the database to look up. Each is replaced by a table with its schema, or by a name made
here, so a WITH that is called like a table, or a mistake in telling the two apart, can reach nothing else.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError
from sqlglot.optimizer.normalize_identifiers import normalize_identifiers

from citewell.errors import Invalid
from serving.tables.databases import allowed
from serving.tables.databases.records import Session, Table, Visit
from serving.tables.records import Schema
from serving.tables.wording.statements import qualified

MOST_NAMED = 30
_WITH, _ROWS = "citewell_with_", "citewell_rows_"


@dataclass(frozen=True)
class Rewritten:
    """`fenced` has the query behind each name that stands for some of a table's rows."""

    sql: str
    fenced: Mapping[str, str]
    direct: Sequence[Table]


class Rewriter:
    """`tables` are those that are allowed, with only the columns that are."""

    def __init__(self, tables: Sequence[Table], visit: Visit, session: Session) -> None:
        self._tables = {f"citewell_table_{at}": table for at, table in enumerate(tables)}
        self._visit, self._dialect, self._row_functions = visit, session.dialect, session.row_functions

    def resolve(self, sql: str) -> tuple[exp.Query, dict[str, Schema]]:
        """The query with names made here for its tables and WITHs, and those tables by these names."""
        query = normalize_identifiers(allowed.parse(sql, self._dialect), dialect=self._dialect)
        defined = {id(each): f"{_WITH}{at}" for at, each in enumerate(query.find_all(exp.CTE))}
        for node in list(query.find_all(exp.Table)):
            meant = next((each for each in self._in_scope(node) if each.alias == node.name), None)
            if not node.alias:
                node.set("alias", exp.TableAlias(this=node.this.copy()))
            name = defined[id(meant)] if meant and not node.db else self._key_of(node)
            node.args.update(this=exp.to_identifier(name), db=None, catalog=None)
        for each in query.find_all(exp.CTE):
            each.args["alias"].set("this", exp.to_identifier(defined[id(each)]))
        for column in query.find_all(exp.Column):
            column.args.update(db=None, catalog=None)
            if column.table and column.name in self._row_functions:
                raise Invalid(f"{column.sql()} would call a function, which is not allowed.")
        keys = {node.name for node in query.find_all(exp.Table)}
        schemas = {key: self._schema(table) for key, table in self._tables.items() if key in keys}
        try:
            qualified(query, schemas, self._dialect)
        except SqlglotError as error:
            known = " ".join(f"{each.name} has: {', '.join(each.columns)}." for each in schemas.values())
            raise Invalid(f"{str(error).partition('. Line')[0].rstrip('.')}. {known}") from None
        return query, schemas

    def rewrite(self, resolved: exp.Query) -> Rewritten:
        query, fenced, direct = resolved.copy(), {}, []
        for node in [each for each in query.find_all(exp.Table) if each.name in self._tables]:
            table, rules = self._tables[node.name], self._visit.rules
            # A view may hide rows too, and its own conditions are as easily overtaken.
            if table.is_view or table.name in rules.row_rules:
                fenced[name := _ROWS + node.name.rpartition("_")[2]] = self._rows(table).sql(self._dialect)
                node.set("this", exp.to_identifier(name))
                continue
            direct.append(table)
            if table.name in rules.columns:
                kept = {part: node.args.get(part) for part in ("alias", "joins")}
                node.replace(exp.Subquery(this=self._rows(table), **kept))
            else:
                node.args.update(this=_place(table).this, db=_place(table).args["db"])
        sql = query.sql(self._dialect, comments=False)
        # Nothing was smuggled through a literal or a name: the text has the same parts and tables.
        if _tables_in(allowed.parse(sql, self._dialect)) != _tables_in(query):
            raise Invalid("The query cannot be read in one way only. Write it more plainly.")
        return Rewritten(sql, fenced, direct)

    def _in_scope(self, node: exp.Expr) -> Iterator[exp.CTE]:
        """The WITHs that a name here could mean, the nearest first."""
        inside: exp.Expr = node
        while (around := inside.parent) is not None:
            if isinstance(around, exp.With):
                at = next((at for at, each in enumerate(around.expressions) if each is inside), 0)
                # SQLite needs no RECURSIVE for a WITH to refer to itself.
                is_recursive = around.recursive or (self._dialect == "sqlite" and inside.this.key == "union")
                yield from around.expressions[: at + is_recursive]
            elif isinstance(around, exp.Query) and not isinstance(inside, exp.With):
                yield from around.ctes
            inside = around

    def _key_of(self, node: exp.Table) -> str:
        tables, name = list(self._tables.values()), ".".join(filter(None, [node.db, node.name]))
        # A model may put the name that the database is attached under in place of a schema's.
        is_named_for_us = node.db.lower() == self._visit.database.lower() and not find(tables, name)
        found = one(tables, node.name if is_named_for_us else name)
        return next(key for key, table in self._tables.items() if table is found)

    def _schema(self, table: Table) -> Schema:
        fold = _ascii_lower if self._dialect == "sqlite" else str
        return Schema(name=table.name, columns={fold(column.name): column for column in table.columns})

    def _rows(self, table: Table) -> exp.Select:
        columns = (exp.column(column.name, table.table, quoted=True) for column in table.columns)
        rows = exp.select(*columns).from_(_place(table))
        rule = self._visit.rules.row_rules.get(table.name)
        return rows if rule is None else rows.where(self._bound(table.name, rule))

    def _bound(self, table: str, rule: str) -> exp.Expr:
        """The rule with its caller's name and groups, which come from their key."""
        try:
            condition = sqlglot.parse_one(rule, self._dialect, into=exp.Condition)
        except SqlglotError:
            raise Invalid(f"The row rule of {table} is not a SQL condition.") from None
        for node in list(condition.find_all(exp.Placeholder)):
            if node.name == "user":
                node.replace(exp.Literal.string(self._visit.user))
            elif node.name == "groups" and isinstance(test := node.parent, exp.In) and node is not test.this:
                groups = [exp.Literal.string(group) for group in self._visit.groups]
                test.set("field", None)
                test.set("expressions", groups or [exp.Null()])
            else:
                raise Invalid(f"The row rule of {table} may have only `:user` and `IN (:groups)` in it.")
        return condition


def find(tables: Sequence[Table], name: str) -> Table | None:
    """By its name, with or without its schema, and in any case where only one table has those letters."""
    for fold in (str, str.lower):
        found = [t for t in tables if fold(name) in (fold(t.name), fold(f"{t.namespace}.{t.table}"))]
        if len(found) == 1:
            return found[0]
    return None


def one(tables: Sequence[Table], name: str) -> Table:
    if table := find(tables, name):
        return table
    names = ", ".join(table.name for table in tables[:MOST_NAMED])
    raise Invalid(f"There is no table {name!r:.80}. The tables are: {names or 'none'}.")


def _ascii_lower(name: str) -> str:
    """SQLite ignores the case of ASCII letters only, and reads a quoted name that it lacks as a string."""
    return name.encode().lower().decode()


def _place(table: Table) -> exp.Table:
    return exp.table_(table.table, table.namespace, quoted=True)


def _tables_in(query: exp.Query) -> set[tuple[str, str]]:
    return {(node.db, node.name) for node in query.find_all(exp.Table)}
