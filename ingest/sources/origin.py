"""What every kind of source is given, and what it must do."""

from collections.abc import Callable, Collection, Generator, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import BinaryIO, Protocol
from urllib.parse import SplitResult, quote, urlsplit

from citewell.errors import Invalid, TooLarge, Unavailable
from citewell.settings import Settings
from ingest.parsers import parser_for
from ingest.patterns import Patterns
from ingest.sources.guard import Guard

PART_BYTES = 2**20


@dataclass(frozen=True, kw_only=True)
class Item:
    """A file or page. `key` is what `fetch` finds it by, and `mark` changes whenever its bytes do."""

    name: str
    key: str
    mark: str
    url: str | None = None
    links_lines: bool = False
    """Whether `url` takes a line's number, as `#L12`."""
    changed_at: datetime | None = None
    restrictions: list[list[str]] | None = None
    """Lists of users and groups. A reader must be in each. None where permissions are not mirrored."""
    problem: str | None = None
    """Why it cannot be fetched. Its document, if it has one, is kept."""


@dataclass(frozen=True, kw_only=True)
class Place:
    """A source's definition. `cache` is a folder of its own, which may be emptied at any time."""

    location: str
    settings: Settings
    guard: Guard
    cache: Path
    patterns: Patterns = field(default_factory=Patterns)
    branch: str | None = None
    link: str | None = None
    credentials: Mapping[str, str] = field(default_factory=dict, repr=False)
    known_keys: Callable[[], Iterable[str]] = tuple
    """The keys of the items that earlier listings gave."""
    keep_credentials: Callable[[Mapping[str, str]], None] = lambda _: None
    """Stores the credentials anew, after the origin has replaced a token."""

    def wants(self, name: str) -> bool:
        return parser_for(name) is not None and self.patterns.admits(name)

    def linked(self, path: str) -> str | None:
        return self.link and f"{self.link.rstrip('/')}/{quote(path, errors='replace')}"

    def check_size(self, size: int) -> None:
        if size > self.settings.max_upload_mb * 2**20:
            raise TooLarge(f"It is over the {self.settings.max_upload_mb} MB of CITEWELL_MAX_UPLOAD_MB.")

    def copy(self, parts: Iterable[bytes], into: BinaryIO) -> None:
        for part in parts:
            self.check_size(into.tell() + len(part))
            into.write(part)

    def check_credentials(self, known: Collection[str]) -> None:
        if unknown := sorted(self.credentials.keys() - set(known)):
            choices = ", ".join(sorted(known)) or "none"
            raise Invalid(f"credentials: {unknown[0]!r:.60} is not among this source's: {choices}.")

    def url(self, schemes: Collection[str], example: str) -> SplitResult:
        """The location as a URL. An error never repeats it, since it may hold a password."""
        try:
            url = urlsplit(self.location)
            is_sound = url.scheme in schemes and url.port != 0 and self.location.isprintable()
        except ValueError:
            is_sound = False
        if not is_sound or (url.scheme.endswith(("http", "https", "sftp")) and not url.hostname):
            raise Invalid(f"location: it must be a URL such as {example}.", code="invalid_location")
        if "@" in url.netloc:
            raise Invalid("location: put the user and password in `credentials`.", code="invalid_location")
        return url


class Origin(Protocol):
    """Making one checks its `Place`, and connects to nothing."""

    def items(self) -> Generator[Item, None, None]:
        """All that is there. A listing that is not whole must end by raising."""

    def fetch(self, key: str, into: BinaryIO) -> None:
        """Write an item's bytes. `Busy` and `Unavailable` end the run, and any other error costs the item."""

    def close(self) -> None: ...


def outage(message: str) -> Unavailable:
    return Unavailable(message, code="source_unavailable")


def bad_item(message: str) -> Invalid:
    return Invalid(message, code="fetch_failed")
