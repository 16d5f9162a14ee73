"""A suite: questions with what is known of their answers, to be asked again and again."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta
from typing import Any, Literal
from zoneinfo import ZoneInfo

KindName = Literal["grounding", "retrieval"]
# Written by a person; added from an answer; a recent real question; a rated answer; drafted by an LLM.
Origin = Literal["given", "added", "asked", "rated", "model-labelled"]


@dataclass(frozen=True, kw_only=True)
class Gold:
    """A document, by name, that holds the answer. `quote` and `page` say where, `grade` how relevant."""

    document: str
    quote: str = ""
    page: int | None = None
    grade: int = 1


@dataclass(frozen=True, kw_only=True)
class Turn:
    """An earlier question of a conversation, with its answer if that is known."""

    question: str
    answer: str = ""


@dataclass(frozen=True, kw_only=True)
class Case:
    """One question. Runs are paired by `id`.

    Any of `answers` is right. `expect` is "near_miss" when the documents cover the subject without
    answering, "absent" when they don't cover it, and None when nobody knows. `rejected` was rated wrong.

    Needles are matched as characters, where answers are matched as whole words. Any of `needles` is right,
    unless there are `all_needles`, which must all be shown. An answer must not lead with `wrong_needles`.
    `facts` are figures or phrases that must all be stated, and `secrets` ones that nothing may show.
    """

    id: str
    question: str
    kind: str = ""
    history: tuple[Turn, ...] = ()
    expect: Literal["answer", "abstain", "near_miss", "absent"] | None = None
    answers: tuple[str, ...] = ()
    needles: tuple[str, ...] = ()
    all_needles: tuple[str, ...] = ()
    wrong_needles: tuple[str, ...] = ()
    facts: tuple[str, ...] = ()
    secrets: tuple[str, ...] = ()
    evidence: tuple[Gold, ...] = ()
    rejected: str = ""
    origin: Origin = "given"


def case_id(question: str, history: Sequence[Turn] = ()) -> str:
    """The id of a case that was given none: the same for the same question after the same ones."""
    asked = (" ".join(each.casefold().split()) for each in (*(turn.question for turn in history), question))
    return hashlib.sha256("\n".join(asked).encode()).hexdigest()[:16]


@dataclass(frozen=True, kw_only=True)
class Nightly:
    """A time on the clock, in an IANA time zone."""

    hour: int
    minute: int = 0
    timezone: str = "UTC"

    def after(self, moment: datetime) -> datetime:
        """The next such time, once per local day.

        A time that the clock shows twice counts the first time, and one that it skips comes an hour later.
        """
        zone = ZoneInfo(self.timezone)
        today = moment.astimezone(zone).date()
        days = (today + timedelta(days=ahead) for ahead in range(-1, 3))
        times = (datetime.combine(day, time(self.hour, self.minute), zone).astimezone(UTC) for day in days)
        return next(each for each in times if each > moment)


@dataclass(frozen=True, kw_only=True)
class Suite:
    """`cases` counts those that the caller can see. `thresholds` maps a metric to its worst allowed value."""

    id: str
    collection: str
    name: str
    kind: KindName
    owner: str
    readers: tuple[str, ...] | None
    options: dict[str, Any]
    thresholds: dict[str, float]
    nightly: Nightly | None
    next_run_at: datetime | None
    baseline_id: str | None
    cases: int
    created_at: datetime
