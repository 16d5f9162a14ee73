"""Collections, and the documents in them."""

from dataclasses import dataclass, field
from datetime import datetime
from enum import Enum
from typing import Any, Final, Literal

from citewell.records.collection_settings import CollectionSettings

Status = Literal["queued", "parsing", "embedding", "ready", "failed"]


class Keep(Enum):
    """The value of a field that was left out, where None has a meaning of its own."""

    KEEP = "keep"


KEEP: Final = Keep.KEEP


@dataclass(frozen=True, kw_only=True)
class Counts:
    """The documents that the caller can see, by the status of their latest upload."""

    queued: int = 0
    parsing: int = 0
    embedding: int = 0
    ready: int = 0
    failed: int = 0

    @property
    def unfinished(self) -> int:
        return self.queued + self.parsing + self.embedding


@dataclass(frozen=True, kw_only=True)
class Collection:
    """A set of documents that is searched and shared as one. `role` is the caller's."""

    name: str
    owner: str
    role: Literal["reader", "writer", "owner"]
    readers: tuple[str, ...]
    writers: tuple[str, ...]
    language: str | None
    model: str
    counts: Counts
    created_at: datetime
    etag: str
    settings: CollectionSettings = field(default_factory=CollectionSettings)
    in_default_scope: bool = False
    """Whether the caller's questions that name no collection are asked of this one."""
    awaits_acceptance: bool = False
    """Whether it is shared with the caller, who has yet to accept or decline it."""
    endorsed: bool = False
    """Whether an administrator has put it into the default scope of all who can read it."""
    warnings: tuple[str, ...] = ()
    """For its owner, the shares that reach no one. Lists of collections leave them out."""


@dataclass(frozen=True, kw_only=True)
class Contents:
    """All of a collection's documents, and how many of them its owner cannot read."""

    documents: int
    hidden: int


@dataclass(frozen=True, kw_only=True)
class Outdated:
    """How many of a collection's documents an older reader read."""

    collection: str
    documents: int


@dataclass(frozen=True, kw_only=True)
class Failure:
    """Why a document could not be taken in, and what to do about it."""

    code: str
    message: str


@dataclass(frozen=True, kw_only=True)
class Document:
    """A name in a collection. All but `serving_version`, which search uses, describes its latest upload."""

    id: str
    collection: str
    name: str
    version: int
    serving_version: int | None
    status: Status
    progress: float
    error: Failure | None
    warnings: tuple[str, ...]
    metadata: dict[str, Any]
    readers: tuple[str, ...] | None
    title: str | None
    parser: str | None
    size: int
    sha256: str
    created_at: datetime
    updated_at: datetime
    etag: str
    url: str | None = None
    """Where its original is."""

    @property
    def finished(self) -> bool:
        return self.status in ("ready", "failed")


@dataclass(frozen=True, kw_only=True)
class DocumentVersion:
    """One upload of a document. One that failed, or is yet to be read, has no text.

    `closed_to` are readers of the document who may be unable to read this version, having come after it.
    """

    version: int
    serving: bool
    has_text: bool
    uploader: str
    created_at: datetime
    size: int
    sha256: str
    closed_to: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class DocumentPage:
    """Documents in order of name. Pass `next` as `after` for the following page; it is None on the last."""

    documents: tuple[Document, ...]
    next: str | None
