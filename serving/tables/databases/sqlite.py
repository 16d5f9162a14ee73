"""Reads a SQLite file, which is opened read-only and behind SQLite's own authorizer."""

import sqlite3
from collections.abc import Mapping, Sequence
from pathlib import Path

from citewell.errors import Invalid
from serving.tables.databases.records import Table, Unreachable
from serving.tables.records import Column, Rows, bounded

LONGEST_VALUE = 10 * 2**20
_DIRECT_ONLY = 0x80000  # How SQLite marks a function with side effects, such as `load_extension`.
_COLUMNS = """SELECT c.name, c.type, k."table", coalesce(k."to", (
                  SELECT name FROM pragma_table_info(k."table") WHERE pk = k.seq + 1))
              FROM pragma_table_xinfo(?1) c LEFT JOIN pragma_foreign_key_list(?1) k ON k."from" = c.name
              WHERE c.hidden <> 1 GROUP BY c.cid"""


class Sqlite:
    dialect = "sqlite"
    row_functions = frozenset[str]()

    def __init__(self, path: str, seconds: float) -> None:
        self._copied: set[str] = set()
        try:
            # Half of the time, so that a lock is reported as one.
            uri = f"{Path(path).as_uri()}?mode=ro"
            self._db = sqlite3.connect(uri, uri=True, timeout=seconds / 2, isolation_level=None)
            self._db.text_factory = lambda data: data.decode(errors="replace")
            self._db.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
            self._db.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, LONGEST_VALUE)
            self._db.executescript("PRAGMA trusted_schema = off; PRAGMA temp_store = memory; BEGIN")
            self._kinds = self._db.execute(
                """SELECT name, type = 'view' OR rootpage = 0 FROM sqlite_master
                   WHERE type IN ('table', 'view') AND substr(name, 1, 7) <> 'sqlite_' ORDER BY name"""
            ).fetchall()
        except sqlite3.Error as error:
            raise Unreachable(f"{path} cannot be read: {error}.") from None
        pure = "SELECT name FROM pragma_function_list WHERE builtin AND NOT flags & ?"
        self._functions = {name for (name,) in self._db.execute(pure, [_DIRECT_ONLY])}

    def tables(self, names: Sequence[str] | None) -> list[Table]:
        found = []
        for name, is_view in (each for each in self._kinds if names is None or each[0] in names):
            try:
                rows = self._db.execute(_COLUMNS, [name]).fetchall()
            except sqlite3.Error:
                continue  # A view of a table that is gone, or a table that needs an extension.
            columns = [
                Column(name=column, type=kind.lower(), references=table and f"{table}.{key}")
                for column, kind, table, key in rows
            ]
            found.append(Table(name=name, namespace="main", table=name, is_view=is_view, columns=columns))
        return found

    def fetch(self, sql: str, fenced: Mapping[str, str], direct: Sequence[Table], most: int) -> Rows:
        """Fenced rows are copied first, so the authorizer can refuse any read of the tables behind them."""
        readable = {("main", each.table, column.name) for each in direct for column in each.columns}
        counted = {each.table.lower() for each in direct}

        def authorize(action: int, table: str | None, name: str | None, schema: str | None, _: object) -> int:
            if action == sqlite3.SQLITE_READ:
                # No column is named for `count(*)`, and none of a WITH's is ever asked about.
                is_ours = (table or "").startswith("citewell_") and (schema == "temp" or not name)
                is_counted = not name and (table or "").lower() in counted
                allowed = is_ours or is_counted or (schema, table, name) in readable
            elif action == sqlite3.SQLITE_FUNCTION:
                allowed = name in self._functions
            else:
                allowed = action in (sqlite3.SQLITE_SELECT, sqlite3.SQLITE_RECURSIVE)
            return sqlite3.SQLITE_OK if allowed else sqlite3.SQLITE_DENY

        for name in fenced.keys() - self._copied:
            try:
                self._copy(name, fenced[name])
            except sqlite3.Error as error:
                raise Unreachable(f"A row rule or a view failed: {error}.") from None
            self._copied.add(name)
        self._db.set_authorizer(authorize)
        try:
            cursor = self._db.execute(sql)
            return bounded([column[0] for column in cursor.description], cursor, most)
        except sqlite3.Error as error:
            raise Invalid(f"SQLite says: {error}.") from None
        finally:
            self._db.set_authorizer(None)

    def _copy(self, name: str, rows: str) -> None:
        """CREATE TABLE AS keeps the columns' types but not their collations, so it only finds the types."""
        self._db.execute(f"CREATE TEMP TABLE {name}_types AS SELECT * FROM ({rows}) LIMIT 0")
        columns = []
        for _, column, kind, *_ in self._db.execute(f"PRAGMA temp.table_info({name}_types)").fetchall():
            quoted = '"{}"'.format(column.replace('"', '""'))
            columns.append(f"{quoted} {kind} COLLATE {self._collation(quoted, rows)}")
        self._db.execute(f"CREATE TEMP TABLE {name} ({', '.join(columns)})")
        self._db.execute(f"INSERT INTO temp.{name} {rows}")

    def _collation(self, column: str, rows: str) -> str:
        """No pragma gives it, but a UNION compares by that of its first part."""
        for collation, twin in (("NOCASE", "A"), ("RTRIM", "a ")):
            union = f"SELECT {column} FROM ({rows}) WHERE 0 UNION SELECT 'a' UNION SELECT '{twin}'"
            if len(self._db.execute(union).fetchall()) == 1:
                return collation
        return "BINARY"
