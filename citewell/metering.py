"""Charges each call of an LLM to the user for whom it is made, and holds them to their daily budget.

A request or a job opens a meter once. The LLM's client finds it in the context, so no way in goes uncounted.
"""

import logging
import math
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from citewell.errors import BudgetSpent, CitewellError
from citewell.store import usage
from citewell.store.access import Caller
from citewell.store.database import Connection, Database
from citewell.turns import NOBODY, working_for

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Cost:
    """The tokens of one call. They are `estimated` where its server gave no count."""

    prompt: int = 0
    completion: int = 0
    estimated: bool = False


class Meter:
    """The tokens of one request, or of one turn of a job. They are stored as they are spent."""

    def __init__(self, database: Database, caller: Caller, default_budget: int | None) -> None:
        self.entry = usage.Entry()
        self._database, self._caller, self._default = database, caller, default_budget
        self._must_ask = caller.daily_tokens is not None or default_budget is not None

    def require_budget(self) -> None:
        if self._must_ask:
            with self._database.system() as connection:
                self._require_budget(connection)

    def hold(self, expected: Cost) -> None:
        """Charge a call before it is made, so that many at once cannot all pass for the last one allowed.

        Only the first call can be refused: work that has begun is finished.
        """
        entry = _charged(self.entry, expected, 1)
        with self._database.system() as connection:
            if self._must_ask:
                self._require_budget(connection)
            entry.id = usage.save(connection, self._caller, entry)
        self.entry, self._must_ask = entry, False

    def settle(self, held: Cost, cost: Cost) -> None:
        self.entry = _charged(_charged(self.entry, held, -1), cost, 1)
        self._save()

    def count(self, outcome: usage.Outcome | None, collection: str | None, seconds: float) -> None:
        """Say how a question ended. With no outcome, this work was more of one that is counted already."""
        self.entry = replace(self.entry, outcome=outcome, collection=collection, seconds=seconds)
        self._save()

    def _save(self) -> None:
        """It waits for no turn and raises nothing, as the caller may have left, or be owed another error."""
        try:
            with working_for(NOBODY), self._database.system() as connection:
                self.entry.id = usage.save(connection, self._caller, self.entry)
        except CitewellError:
            _log.exception("Usage could not be stored", extra={"fields": {"usage": vars(self.entry)}})

    def _require_budget(self, connection: Connection) -> None:
        budget = usage.locked_budget(connection, self._caller.id, self._default)
        if budget and budget.spent >= budget.daily_tokens:
            raise BudgetSpent(
                f"Today's budget of {budget.daily_tokens:,} tokens for {budget.user} is used up. It starts "
                "again at midnight UTC, and an administrator can raise it. Search still works.",
                retry_after=max(1, math.ceil((budget.resets_at - datetime.now(UTC)).total_seconds())),
            )


_meter: ContextVar[Meter | None] = ContextVar("meter", default=None)


@contextmanager
def metering(database: Database, caller: Caller, default_budget: int | None) -> Iterator[None]:
    """Charge the caller for what runs inside, and in threads that are given this context."""
    token = _meter.set(Meter(database, caller, default_budget))
    try:
        yield
    finally:
        _meter.reset(token)


def current_meter() -> Meter | None:
    """None where Citewell works for itself, as in a health check or a benchmark."""
    return _meter.get()


def _charged(entry: usage.Entry, cost: Cost, sign: int) -> usage.Entry:
    return replace(
        entry,
        prompt_tokens=entry.prompt_tokens + sign * cost.prompt,
        completion_tokens=entry.completion_tokens + sign * cost.completion,
        estimated_tokens=entry.estimated_tokens + sign * cost.estimated * (cost.prompt + cost.completion),
    )
