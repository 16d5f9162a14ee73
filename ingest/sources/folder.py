"""A folder on the server."""

import os
import stat
from collections.abc import Generator, Iterator
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import BinaryIO
from urllib.parse import quote, unquote_to_bytes

from citewell.errors import Invalid
from ingest.patterns import document_name
from ingest.sources.origin import PART_BYTES, Item, Place, bad_item, outage


class Folder:
    def __init__(self, place: Place) -> None:
        self._place, self._root = place, Path(place.location)
        if not self._root.is_absolute():
            raise Invalid("location: it must be a full path, such as /srv/docs.", code="invalid_location")
        place.check_credentials(())
        place.guard.path(self._root)

    def items(self) -> Generator[Item, None, None]:
        try:
            yield from self._walk("", (self._place.guard.path(self._root),))
        except OSError as error:
            raise outage(
                f"{document_name(str(error.filename))} cannot be listed: {error.strerror}."
            ) from None

    def fetch(self, key: str, into: BinaryIO) -> None:
        path = self._root / os.fsdecode(unquote_to_bytes(key))
        try:
            with os.fdopen(os.open(self._place.guard.path(path), os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
                # Checked again, as a link may have been put in its way since.
                opened, allowed = os.fstat(file.fileno()), self._place.guard.path(path).lstat()
                if not (stat.S_ISREG(opened.st_mode) and os.path.samestat(opened, allowed)):
                    raise bad_item("It was replaced while it was being read.")
                self._place.check_size(opened.st_size)
                self._place.copy(iter(partial(file.read, PART_BYTES), b""), into)
        except OSError as error:
            raise bad_item(f"It cannot be read: {error.strerror}.") from None

    def close(self) -> None:
        """Nothing is held open."""

    def _walk(self, within: str, way: tuple[Path, ...]) -> Iterator[Item]:
        """`way` holds the real folders from the root to this one, so that a link back is not followed."""
        with os.scandir(way[-1]) as entries:
            for entry in entries:
                path = within + entry.name
                name = document_name(path)
                if self._place.patterns.excludes(f"{name}/" if entry.is_dir() else name):
                    continue
                try:
                    if entry.is_dir():
                        real = self._place.guard.path(Path(entry.path))
                        if not any(each.is_relative_to(real) for each in way):
                            yield from self._walk(f"{path}/", (*way, real))
                    elif self._place.wants(name):
                        yield self._item(name, path, entry)
                    elif entry.is_symlink():
                        entry.stat()  # A link to nothing may stand for a drive that is not mounted.
                except Invalid as refusal:
                    yield Item(name=name, key="", mark="", problem=document_name(refusal.message))

    def _item(self, name: str, path: str, entry: os.DirEntry[str]) -> Item:
        if entry.is_symlink():
            self._place.guard.path(Path(entry.path))
        try:
            facts = entry.stat()
        except OSError as error:
            raise bad_item(f"It cannot be read: {error.strerror}.") from None
        if not stat.S_ISREG(facts.st_mode):
            raise bad_item("It is not a file.")
        return Item(
            name=name,
            key=quote(os.fsencode(path)),
            # A copy may bring its own time of modification, but not of its inode's last change.
            mark=f"{facts.st_size}:{facts.st_mtime_ns}:{facts.st_ctime_ns}",
            url=self._place.linked(path),
            changed_at=datetime.fromtimestamp(facts.st_mtime, UTC),
        )
