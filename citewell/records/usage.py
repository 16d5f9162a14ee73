"""How much was asked, by whom, and at what cost."""

from dataclasses import dataclass
from datetime import date, datetime
from typing import Literal

Dimension = Literal["day", "user", "collection"]
DIMENSIONS: tuple[Dimension, ...] = ("day", "user", "collection")


@dataclass(frozen=True, kw_only=True)
class UsageRow:
    """Sums for a `day` (in UTC), `user` and `collection`, of which those not grouped by are None.

    `collection` is None too for work that drew on no one collection. Of the `questions`, some were
    `declined`, `stopped` by their asker or a deadline, or `failed`. Of the `tokens`, some are
    `estimated_tokens`, for replies whose server gave no count. `seconds` is the time that the questions took.
    """

    day: date | None = None
    user: str | None = None
    collection: str | None = None
    questions: int
    declined: int
    stopped: int
    failed: int
    tokens: int
    prompt_tokens: int
    completion_tokens: int
    estimated_tokens: int
    seconds: float


@dataclass(frozen=True, kw_only=True)
class Budget:
    """How many of their `daily_tokens` a user has `spent` today."""

    user: str
    daily_tokens: int
    spent: int
    resets_at: datetime


@dataclass(frozen=True, kw_only=True)
class Usage:
    """From the day `since` to the day `until`, both included.

    `budgets` are those of the user asked about, or else of the caller and of whoever has spent tokens today.
    """

    since: date
    until: date
    by: tuple[Dimension, ...]
    rows: tuple[UsageRow, ...]
    total: UsageRow
    budgets: tuple[Budget, ...]
