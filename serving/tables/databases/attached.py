"""Attaches databases, and lists, describes and queries them as a caller."""

import logging
import threading
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from citewell import credentials
from citewell.errors import Invalid, Unavailable
from citewell.principals import checked_principals
from citewell.records.databases import AttachedDatabase, DatabaseTest, Rules
from citewell.records.documents import Failure
from citewell.settings import Settings
from citewell.store import attachments
from citewell.store.access import Caller
from citewell.store.attachments import Attachment
from citewell.store.database import Database
from citewell.turns import Turns
from ingest.sources.guard import Guard
from serving.tables.confinement import run_child
from serving.tables.databases.addresses import address_of, location_of
from serving.tables.databases.records import CONNECT_SECONDS, Report, Unreachable, Visit
from serving.tables.records import ERROR_CHARACTERS

logger = logging.getLogger(__name__)

# A visit mostly waits, so visits don't take turns with the sheets' queries, which need the cores.
_TURNS = Turns(8, 3)
# Until it has connected: a host may have two addresses, and the process must start.
_STARTING_SECONDS = 4 * CONNECT_SECONDS
_FOR_ADMINISTRATORS = (Unreachable.code, "database_not_allowed", "source_not_allowed", "secret_key_missing")


class Databases:
    def __init__(self, settings: Settings, database: Database) -> None:
        self._settings, self._database, self._guard = settings, database, Guard(settings)

    def attach(
        self, caller: Caller, collection: str, name: str, given: Mapping[str, Any]
    ) -> AttachedDatabase:
        """A field that is not given is kept. Who may read can be changed while the database is down."""
        before = attachments.find(self._database, caller, collection, name)
        fields = dict(given)
        if url := fields.pop("url", None):
            encrypted = credentials.encrypt(self._settings, {"url": url})
            before = before or Attachment(collection=collection, name=name, location="", url=b"")
            before = replace(before, location=location_of(url), url=encrypted)
        if before is None:
            raise Invalid("Give the `url` of the database.")
        readers = fields.pop("readers", before.readers)
        rules = Rules(**vars(before.rules) | fields)
        rules = replace(rules, exempt=tuple(checked_principals(rules.exempt)))
        if rules.tables is None and (rules.row_rules or rules.columns):
            raise Invalid("With row rules or chosen columns, list the `tables`: a view could show the rest.")
        after = replace(before, readers=readers and checked_principals(readers), rules=rules)
        if url or replace(rules, exempt=()) != replace(before.rules, exempt=()):
            checked = self._visit(after, caller, rules, threading.Event(), check=True).rules
            after = replace(after, rules=checked or rules)
        attachments.put(self._database, caller, after)
        return after.shown()

    def test(self, caller: Caller, attachment: Attachment) -> DatabaseTest:
        try:
            report = self._visit(attachment, caller, attachment.rules, threading.Event(), check=True)
        except Invalid as error:
            return DatabaseTest(tables={}, error=Failure(code=error.code, message=error.message))
        tables = {table.name: tuple(column.name for column in table.columns) for table in report.tables}
        return DatabaseTest(tables=tables, error=None)

    def readable(self, caller: Caller, collections: Sequence[str]) -> list[Attachment]:
        return attachments.readable_in(self._database, caller, collections)

    def ask(
        self, caller: Caller, attachment: Attachment, cancelled: threading.Event, **errand: Any
    ) -> Report:
        """As the caller, under their row rules. `errand` is `sql` or `describe`, or nothing for a list."""
        try:
            return self._visit(attachment, caller, attachment.rules_for(caller), cancelled, **errand)
        except Invalid as error:
            if error.code not in _FOR_ADMINISTRATORS:
                raise
            # The cause could quote a row, so it is not logged: `citewell databases test` gives it.
            logger.warning("The database %r cannot be used: %s", attachment.name, error.code)
            message = f"The database {attachment.name} is down or cannot be used now, so it was not read."
            raise Invalid(message, code=Unreachable.code) from None

    def versions(self, caller: Caller, attachment: Attachment, tables: Iterable[str]) -> frozenset[int]:
        """What text from these tables depends on. With none, it is text about the database's names."""
        return attachments.table_versions(self._database, caller, attachment, tables)

    def _visit(
        self, attachment: Attachment, caller: Caller, rules: Rules, cancelled: threading.Event, **errand: Any
    ) -> Report:
        settings, name = self._settings, attachment.name
        try:
            address = address_of(credentials.decrypt(settings, attachment.url)["url"], self._guard)
        except Unavailable as error:
            raise Invalid(error.message, code=Unreachable.code) from None
        visit = Visit(
            address=address,
            rules=rules,
            database=name,
            user=caller.name,
            groups=list(caller.groups),
            seconds=settings.sql_seconds,
            rows=settings.sql_rows,
            **errand,
        )
        request = {"job": "visit", "seconds": _STARTING_SECONDS, "visit": visit.model_dump()}
        try:
            found = run_child(request, megabytes=settings.sql_memory_mb, cancelled=cancelled, turns=_TURNS)
            return Report(**found[0])
        except MemoryError:
            limit = f"The query needed over {settings.sql_memory_mb:,} MB of memory"
        except (TimeoutError, Invalid) as error:
            if isinstance(error, Invalid) and error.code != "query_timeout":
                raise Invalid(error.message[: 2 * ERROR_CHARACTERS], code=error.code) from None
            limit = f"The database {name} is too slow: it took over {settings.sql_seconds:g} seconds"
        raise Invalid(f"{limit}. Filter or aggregate sooner, and avoid cross joins.", code="query_too_costly")
