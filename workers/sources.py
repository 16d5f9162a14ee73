"""Syncs a source: lists it into Postgres, fetches what has changed, and deletes what has gone."""

import shutil
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from citewell import credentials
from citewell.errors import CitewellError, Conflict, Invalid, TooLarge
from citewell.links import as_link
from citewell.principals import checked_principals
from citewell.records.documents import KEEP, Document, Failure
from citewell.records.sources import SourceTest
from citewell.settings import Settings
from citewell.store import source_documents, source_runs, sources, uploads
from citewell.store.database import Connection, Database
from citewell.store.documents import MAX_NAME_BYTES
from citewell.store.source_documents import Fetched
from citewell.store.sources import Definition
from ingest import syncing
from ingest.decoding import clean
from ingest.parsers import parser_for
from ingest.patterns import Patterns
from ingest.sources.guard import Guard
from ingest.sources.kinds import ORIGINS
from ingest.sources.origin import Item, Origin, Place, outage

NAMES_TESTED = 5
# After this long a sync gives its worker to the next source, and is taken up where it stopped.
TURN_SECONDS = 20
# Small files are committed together, so that they are also parsed and embedded together.
FILES_PER_COMMIT = 100
COMMIT_SECONDS = 2
COMMIT_BYTES = 32 * 2**20
_HELD = (
    "It may be any of many restricted documents whose files are gone, so it waits until those are deleted."
)
_EMPTY = "It lists no file that Citewell can read, so its documents were kept. Is it mounted and shared?"


def caches(settings: Settings) -> Path:
    return settings.home / "sources"


@contextmanager
def open_origin(
    settings: Settings,
    database: Database,
    defined: Definition,
    cache: Path,
    known_keys: Callable[[], Iterable[str]] = tuple,
) -> Iterator[Origin]:
    encrypted = defined.credentials

    def keep_credentials(refreshed: Mapping[str, str]) -> None:
        nonlocal encrypted
        before, encrypted = encrypted, credentials.encrypt(settings, refreshed)
        sources.replace_credentials(database, before, encrypted)

    try:
        patterns = Patterns(defined.include, defined.exclude)
    except ValueError as error:
        raise Invalid(f"include or exclude: {error}") from None
    place = Place(
        location=defined.location,
        settings=settings,
        guard=Guard(settings),
        cache=cache,
        patterns=patterns,
        branch=defined.branch,
        link=defined.link,
        credentials=credentials.decrypt(settings, encrypted) if encrypted else {},
        known_keys=known_keys,
        keep_credentials=keep_credentials,
    )
    with closing(ORIGINS[defined.kind](place)) as origin:
        yield origin


def try_out(settings: Settings, database: Database, defined: Definition) -> SourceTest:
    """List a few items, and store none."""
    try:
        with (
            tempfile.TemporaryDirectory(prefix="citewell-source-") as cache,
            open_origin(settings, database, defined, Path(cache)) as origin,
            closing(origin.items()) as items,
        ):
            names = tuple(islice((clean(item.name) for item in items if not item.problem), NAMES_TESTED))
        if not names:
            raise outage(_EMPTY)
    except CitewellError as error:
        return SourceTest(names=(), error=Failure(code=error.code, message=error.message))
    return SourceTest(names=names, error=None)


def drop_caches(settings: Settings, source_ids: Callable[[], set[str]]) -> None:
    """Delete what was cached of sources that are gone."""
    if folders := list(caches(settings).glob("*")):
        for name in {folder.name for folder in folders} - source_ids():
            shutil.rmtree(caches(settings) / name, ignore_errors=True)


@dataclass(frozen=True)
class Sync:
    """One turn at a run. `stored` is called after each commit, for the workers to be told."""

    settings: Settings
    database: Database
    source: Any
    stored: Callable[[], None]

    def take_turn(self) -> bool:
        """Returns whether the run is complete."""
        source, cache = self.source, caches(self.settings) / str(self.source.id) / self.source.kind
        caches(self.settings).mkdir(mode=0o700, parents=True, exist_ok=True)
        known_keys = partial(source_runs.keys, self.database, source)
        with open_origin(self.settings, self.database, Definition.of(source), cache, known_keys) as origin:
            if source.phase == "listing":
                self._list(origin)
            deadline, last = time.monotonic() + TURN_SECONDS, ""
            while items := self._pending(after=last):
                last = self._fetch(origin, items)
                if time.monotonic() > deadline:
                    return False
        with source_runs.writing(self.database, source) as connection:
            self._refuse_mass_delete(connection)
            source_documents.delete(connection, source, only_gone=True)
        return True

    def _list(self, origin: Origin) -> None:
        count = sound = 0
        try:
            with closing(origin.items()) as items:
                for batch in _batches(items):
                    count, sound = count + len(batch), sound + sum(not item.problem for item in batch)
                    if count > (most := self.settings.max_source_items):
                        raise TooLarge(f"It lists more than the {most:,} files of CITEWELL_MAX_SOURCE_ITEMS.")
                    with source_runs.writing(self.database, self.source) as connection:
                        source_runs.note_listed(connection, self.source, [vars(_storable(i)) for i in batch])
            if not sound:
                raise outage(_EMPTY)
        except CitewellError:
            # What a broken listing did say of restrictions holds all the same.
            with source_runs.writing(self.database, self.source) as connection:
                source_documents.apply_readers(connection, self.source)
            raise
        with source_runs.writing(self.database, self.source) as connection:
            source_runs.end_listing(connection, self.source)
            source_documents.apply_links(connection, self.source)
            source_documents.apply_readers(connection, self.source)

    def _pending(self, after: str) -> list[Any]:
        with self.database.system() as connection:
            return source_runs.pending(connection, self.source, after, FILES_PER_COMMIT)

    def _fetch(self, origin: Origin, items: list[Any]) -> str:
        """Store the first of these items, and the next while they come quickly. Returns the last's name."""
        fetched: list[Fetched] = []
        problems: dict[str, str] = {}
        deadline = time.monotonic() + COMMIT_SECONDS
        with ExitStack() as files:
            try:
                for item in items:
                    content = files.enter_context(tempfile.TemporaryFile())
                    try:
                        origin.fetch(item.key, content)
                    except (Invalid, TooLarge) as error:
                        problems[item.name] = error.message
                    else:
                        fetched.append(Fetched(item=item, content=content, digest=uploads.digest_of(content)))
                    if time.monotonic() > deadline or sum(f.digest[1] for f in fetched) > COMMIT_BYTES:
                        break
            finally:  # What came before an outage is kept.
                self._store(fetched, problems)
        return str(item.name)

    def _store(self, fetched: list[Fetched], problems: dict[str, str]) -> None:
        with source_runs.writing(self.database, self.source) as connection:
            planned = _planned(fetched, *source_documents.related(connection, self.source, fetched))
            held = {each.item.name for each in fetched} - {each.item.name for each in planned}
            refused = source_documents.store(connection, self.source, planned)
            source_runs.note_problems(
                connection, self.source, problems | dict.fromkeys(held, _HELD) | refused
            )
        self.stored()

    def _refuse_mass_delete(self, connection: Connection) -> None:
        """No one is there to be asked, so a handful of deletes always goes through."""
        doomed = list(source_runs.names(connection, self.source, listed=False))
        if self.source.may_mass_delete or len(doomed) < syncing.MANY_DOCUMENTS:
            return
        stored, left = (source_runs.names(connection, self.source, listed=each) for each in (None, True))
        if stop := syncing.mass_delete(doomed, stored, left, whole="the source"):
            raise Conflict(f"{stop} If it is meant, sync and allow a mass delete.", code="mass_delete")


def _planned(fetched: list[Fetched], stored: list[Document], gone: set[str]) -> list[Fetched]:
    """Each file with what it renames or inherits, as `citewell sync` would plan it, less those held back."""
    by_name = {each.item.name: each for each in fetched}
    files = {name: each.digest[0].hex() for name, each in by_name.items()}
    planned = []
    for change in syncing.plan(files, stored, covers=gone.__contains__).changes:
        old, readers = change.document if change.action == "rename" else None, change.fields.get("readers")
        if old and parser_for(old.name) != parser_for(change.name):  # It must be read anew.
            readers, old = old.readers, None
        inherited = KEEP if readers is None else readers
        planned.append(
            replace(by_name[change.name], renames=old, readers=inherited, predecessors=change.predecessors)
        )
    return planned


def _batches(items: Iterable[Item]) -> Iterator[list[Item]]:
    """A listing that fails first gives what it had."""
    batch: list[Item] = []
    try:
        for item in items:
            batch.append(item)
            if len(batch) == source_runs.BATCH:
                yield batch
                batch = []
    except CitewellError:
        yield batch
        raise
    yield batch


def _storable(item: Item) -> Item:
    """The item without what Postgres cannot hold, a page must not link to, or no reader can be named."""
    name = clean(item.name).encode()[: 2 * MAX_NAME_BYTES].decode(errors="ignore")
    restrictions = item.restrictions and [list(_mappable(each)) for each in item.restrictions]
    url = as_link(item.url) if item.url else None
    return replace(item, name=name, key=item.key.replace("\0", ""), url=url, restrictions=restrictions)


def _mappable(principals: Iterable[str]) -> Iterator[str]:
    for principal in principals:
        with suppress(Invalid):
            yield from checked_principals([principal])
