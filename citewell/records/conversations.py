"""A run of questions that one person asked of one collection."""

from dataclasses import dataclass
from datetime import datetime

from citewell.records.answers import Answer

NEW = "new"
"""The `conversation_id` that starts a conversation."""


@dataclass(frozen=True, kw_only=True)
class ConversationSummary:
    """`title` is the first question. It and `turn_count` take in only the turns that can still be seen."""

    id: str
    collection: str
    title: str
    turn_count: int
    created_at: datetime
    updated_at: datetime


@dataclass(frozen=True, kw_only=True)
class Conversation(ConversationSummary):
    """A turn is an answer, which holds its question. The oldest comes first."""

    turns: tuple[Answer, ...]


@dataclass(frozen=True, kw_only=True)
class ConversationPage:
    """The latest first. Pass `next` as `after` for the following page; it is None on the last."""

    conversations: tuple[ConversationSummary, ...]
    next: str | None
