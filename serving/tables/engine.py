"""Runs untrusted SQL in a DuckDB of the given tables, which can neither write nor reach out."""

import json
from collections.abc import Sequence
from functools import partial

import duckdb

from citewell.errors import Invalid
from serving.tables.records import ERROR_CHARACTERS, Column, Rows, Schema, Shape, bounded


def reserved_words() -> list[str]:
    query = (
        "SELECT keyword_name FROM duckdb_keywords() WHERE keyword_category IN ('reserved', 'type_function')"
    )
    return [word for (word,) in duckdb.execute(query).fetchall()]


class Engine:
    """Load the tables, then query them."""

    def __init__(self, megabytes: int) -> None:
        self._db = duckdb.connect(
            config={
                "threads": 1,
                "memory_limit": f"{megabytes}MB",
                "temp_directory": "",
                "autoinstall_known_extensions": False,
                "autoload_known_extensions": False,
                "python_enable_replacements": False,
            }
        )
        self._db.execute("SET enable_external_access = false")
        self._db.execute("SET lock_configuration = true")
        self._schemas: dict[str, Schema] = {}
        self._is_read_only = False

    def load(self, name: str, shape: Shape, values: Sequence[Sequence[str | None]]) -> None:
        """Names hold only letters, digits and underscores."""
        known = {each.name: Column(name=each.name, type=each.type, unit=each.unit) for each in shape.columns}
        self._schemas[name] = Schema(name=name, columns=known)
        columns = ", ".join(
            f"""unnest(from_json(?, '["VARCHAR"]'))::{column.type} AS "{column.name}" """
            for column in shape.columns
        )
        self._db.execute(
            f'CREATE TABLE "{name}" AS SELECT {columns}', list(map(json.dumps, values[: len(shape.columns)]))
        )

    def query(self, sql: str, most_rows: int) -> Rows:
        try:
            # One statement, since a second could follow a COMMIT and so escape the read-only transaction.
            statements = self._db.extract_statements(sql)
            if [statement.type for statement in statements] != [duckdb.StatementType.SELECT]:
                raise Invalid("Only one SELECT statement is allowed: the tables are read-only.")
            if not self._is_read_only:
                self._db.execute("BEGIN TRANSACTION READ ONLY")
                self._is_read_only = True
            result = self._db.execute(sql)
            columns = [str(column[0]) for column in result.description]
            return bounded(columns, iter(result.fetchone, None), most_rows)
        except duckdb.OutOfMemoryException:
            raise MemoryError from None
        except duckdb.PermissionException:
            raise Invalid("Files and the network are out of reach. Query a table of list_tables.") from None
        except duckdb.Error as error:
            cause = " ".join(str(error).partition("\nLINE ")[0].split())[:ERROR_CHARACTERS]
            raise Invalid(f"{cause} (list_tables and describe_table give the names and types.)") from None

    def citable(self, sql: str, most_rows: int) -> Rows:
        """Like `query`, with the tables that it read and its rows in words."""
        from serving.tables.wording.statements import stated_of_sheets

        run = partial(self.query, most_rows=most_rows)
        return stated_of_sheets(run(sql), sql, self._schemas, run)
