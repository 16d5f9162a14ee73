"""What a collection's owner reviews, and the glossary that they keep."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from citewell.records.answers import Sentence
from citewell.records.documents import Document

APPROVED_FOLDER = "Approved answers/"
APPROVED_BY = "approved_by"
"""The key, in an approved answer's metadata, of the name of whoever wrote it."""


@dataclass(frozen=True, kw_only=True)
class GlossaryEntry:
    """Wherever a question or a sentence has one of the two, it is read as either."""

    term: str
    meaning: str


@dataclass(frozen=True, kw_only=True)
class ReviewItem:
    """An answer that was sent to the owner, or one of their own. `id` is the answer's.

    If it drew on anything that the owner cannot read, it is `removed`: those sentences and the correction are
    markers. `suite_id` and `approved_id` are the suite with its case, and its approved answer.
    """

    id: str
    asker: str
    asked_at: datetime
    question: str
    status: Literal["answered", "abstained", "awaiting_approval"]
    sentences: tuple[Sentence, ...]
    reason: str | None
    narrowed: bool
    removed: bool
    rating: Literal["up", "down"] | None
    comment: str
    correction: str
    done: bool
    suite_id: str | None
    approved_id: str | None


@dataclass(frozen=True, kw_only=True)
class Subject:
    """Declined questions that are about much the same thing. `label` is some of their own words."""

    label: str
    items: tuple[ReviewItem, ...]


@dataclass(frozen=True, kw_only=True)
class CitedDocument:
    id: str
    name: str
    answers: int


@dataclass(frozen=True, kw_only=True)
class Review:
    """With `more`, there are older items too, which come as these are marked done."""

    ratings: tuple[ReviewItem, ...]
    declined: tuple[Subject, ...]
    more: bool
    most_cited: tuple[CitedDocument, ...]
    least_cited: tuple[CitedDocument, ...]


@dataclass(frozen=True, kw_only=True)
class Waiting:
    """How many answers were sent to the owner of a collection, and are not yet marked done."""

    collection: str
    items: int


def is_approved_answer(document: Document) -> bool:
    return document.name.startswith(APPROVED_FOLDER) and APPROVED_BY in document.metadata
