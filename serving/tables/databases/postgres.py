"""Reads a Postgres database in one read-only transaction, with an account that has no special powers."""

from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any

import psycopg
from psycopg.conninfo import make_conninfo
from psycopg.types.string import TextLoader

from citewell.errors import Invalid
from serving.tables.databases.records import CONNECT_SECONDS, Table, Unreachable
from serving.tables.records import Column, Rows, bounded

# The URL's password is the only proof: no password file, certificate or ticket of this server's is offered.
_NO_OTHER_PROOF = {
    "passfile": "/nonexistent",
    "sslcertmode": "disable",
    "gssencmode": "disable",
    "require_auth": "!gss,!sspi",
}
_UNTRUSTED = (
    ". The server's certificate has expired, or comes from an authority that is not trusted. "
    "Give that authority's certificate as sslrootcert=/PATH in the URL."
)
_POWERS = """
    SELECT (SELECT min(rolname::text) FROM pg_catalog.pg_roles
            WHERE pg_catalog.pg_has_role(session_user, oid, 'MEMBER') AND (rolsuper OR rolname IN (
                'pg_read_server_files', 'pg_write_server_files', 'pg_execute_server_program',
                'rds_superuser', 'cloudsqlsuperuser', 'azure_pg_admin'))),
           EXISTS (SELECT FROM pg_catalog.pg_proc WHERE proname = 'caller_reads_all_seen_by'),
           ARRAY(SELECT proname::text FROM pg_catalog.pg_proc p
                 JOIN pg_catalog.pg_type t ON t.oid = p.proargtypes[0]
                 WHERE t.typcategory IN ('C', 'P') AND p.pronamespace <> 'pg_catalog'::regnamespace)"""
_COLUMNS = """
    WITH named AS (
        SELECT c.oid, n.nspname, c.relname, c.relkind IN ('v', 'f') AS is_view,
               CASE WHEN pg_table_is_visible(c.oid) THEN '' ELSE n.nspname || '.' END || c.relname AS name
        FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
        WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT c.relispartition
          AND n.nspname !~ '^(pg_|information_schema$)' AND has_schema_privilege(n.oid, 'USAGE')
          AND NOT EXISTS (
              SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = c.oid AND deptype = 'e'))
    SELECT t.name, t.nspname, t.relname, t.is_view, a.attname, format_type(a.atttypid, NULL), (
               SELECT min(other.name || '.' || b.attname) FROM pg_constraint k
               JOIN named other ON other.oid = k.confrelid
               JOIN pg_attribute b ON b.attrelid = k.confrelid AND b.attnum = k.confkey[1]
               WHERE k.conrelid = t.oid AND k.conkey = ARRAY[a.attnum])
    FROM named t JOIN pg_attribute a ON a.attrelid = t.oid AND a.attnum > 0 AND NOT a.attisdropped
    WHERE coalesce(t.name = ANY(%s::text[]), true) AND has_column_privilege(t.oid, a.attnum, 'SELECT')
    ORDER BY t.name, a.attnum"""
# The class of errors that are found in a query's text, before any row is read.
_MISTAKES = "42"
# Python's own types lack `infinity` and months, and would print JSON as a dict.
_AS_TEXT = ("date", "timestamp", "timestamptz", "time", "timetz", "interval", "json", "jsonb")


class Postgres:
    dialect = "postgres"

    def __init__(self, address: Mapping[str, str], seconds: float) -> None:
        settings = {
            "statement_timeout": str(max(1, round(seconds * 1000))),
            "standard_conforming_strings": "on",
            "datestyle": "ISO",
            "cursor_tuple_fraction": "1",
        }
        try:
            self._db = psycopg.connect(
                make_conninfo("", **address, **_NO_OTHER_PROOF),
                connect_timeout=CONNECT_SECONDS,
                application_name="citewell",
                client_encoding="utf8",
                prepare_threshold=None,
            )
            self._db.read_only = True
            self._db.isolation_level = psycopg.IsolationLevel.REPEATABLE_READ
            self._db.execute(
                "SELECT set_config(name, value, true) FROM unnest(%s::text[], %s::text[]) AS s (name, value)",
                (list(settings), list(settings.values())),
            )
            [(role, is_citewell, row_functions)] = self._db.execute(_POWERS)
        except psycopg.Error as error:
            cause = _cause(error)
            raise Unreachable(cause + _UNTRUSTED * ("certificate verify failed" in cause)) from None
        if role:
            raise Unreachable(
                f"The account is a superuser, or has such powers through the role {role}. "
                "Use one that can only SELECT from the tables.",
                code="database_not_allowed",
            )
        if is_citewell:
            raise Unreachable("Citewell's own database cannot be attached.", code="database_not_allowed")
        self.row_functions = frozenset(row_functions)
        for name in _AS_TEXT:
            self._db.adapters.register_loader(name, TextLoader)

    def tables(self, names: Sequence[str] | None) -> list[Table]:
        try:
            rows: list[Any] = self._db.execute(_COLUMNS, [None if names is None else list(names)]).fetchall()
        except psycopg.Error as error:
            raise Unreachable(_cause(error)) from None
        return [
            Table(
                name=name,
                namespace=namespace,
                table=table,
                is_view=is_view,
                columns=[Column(name=row[4], type=row[5], references=row[6]) for row in columns],
            )
            for (name, namespace, table, is_view), columns in groupby(rows, lambda row: row[:4])
        ]

    def fetch(self, sql: str, fenced: Mapping[str, str], direct: Sequence[Table], most: int) -> Rows:
        """MATERIALIZED keeps the query's conditions from being tried on rows that are fenced out.

        The empty second half keeps the planner from trying them on the table's commonest values.
        """
        first = ", ".join(
            f"{name} AS MATERIALIZED ({rows} UNION ALL SELECT * FROM ({rows}) AS none WHERE false)"
            for name, rows in fenced.items()
        )
        try:
            return self._rows(f"WITH {first} SELECT * FROM ({sql}) AS result" if first else sql, most)
        except psycopg.errors.QueryCanceled:
            raise Invalid("The query took too long.", code="query_timeout") from None
        except psycopg.Error as error:
            if self._db.broken:
                raise Unreachable(_cause(error)) from None
            for rows in fenced.values():
                self._check(rows, is_data=not (error.sqlstate or "").startswith(_MISTAKES))
            raise Invalid(
                f"Postgres says: {_cause(error)}. {error.diag.message_hint or ''}".strip()
            ) from None

    def _check(self, rows: str, *, is_data: bool) -> None:
        """An error in a row rule or a view could quote another's row, so it must not pass for the query's."""
        try:
            self._rows(f"SELECT count(fenced) FROM ({rows}) AS fenced WHERE {is_data}", 1)
        except psycopg.Error as error:
            raise Unreachable(f"A row rule or a view failed: {_cause(error)}.") from None

    def _rows(self, sql: str, most: int) -> Rows:
        # A cursor is declared for one SELECT alone, and fetches no more than is asked of it.
        with self._db.transaction(), self._db.cursor("result") as cursor:
            rows = cursor.execute(sql.encode()).fetchmany(most + 1)
            return bounded([column.name for column in cursor.description or ()], rows, most)


def _cause(error: psycopg.Error) -> str:
    return " ".join((error.diag.message_primary or str(error)).split())
