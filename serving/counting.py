"""Counts each question in its asker's usage: how it ended, how long it took, and which collection it used."""

import time
from collections.abc import Callable, Sequence
from collections.abc import Generator as Stream
from contextlib import closing
from functools import wraps
from typing import Concatenate, ParamSpec, TypeVar

from citewell.errors import BudgetSpent, Cancelled, Forbidden, Invalid, NotFound, TooLarge
from citewell.metering import Meter, current_meter
from citewell.records.answers import Answer, Sources
from citewell.store.access import Caller
from citewell.store.usage import Outcome

Owner = TypeVar("Owner")
Event = TypeVar("Event")
Rest = ParamSpec("Rest")
Answering = Callable[Concatenate[Owner, Caller, Sequence[str] | None, Rest], Stream[Event, None, None]]


def counted(answer: Answering[Owner, Rest, Event]) -> Answering[Owner, Rest, Event]:
    """For the method that answers. Past the budget, a question is refused before anything is stored.

    A run that is `resumed` after an approval adds its tokens and time, and is no second question.
    """

    @wraps(answer)
    def answer_counted(
        owner: Owner, caller: Caller, named: Sequence[str] | None, /, *rest: Rest.args, **options: Rest.kwargs
    ) -> Stream[Event, None, None]:
        events, meter = answer(owner, caller, named, *rest, **options), current_meter()
        is_new = not options.get("resumed")
        return events if meter is None else _counting(meter, named, events, is_new=is_new)

    return answer_counted


def _counting(
    meter: Meter, named: Sequence[str] | None, events: Stream[Event, None, None], *, is_new: bool
) -> Stream[Event, None, None]:
    meter.require_budget()
    began, is_counted = time.monotonic(), False
    collection = named[0] if named and len(set(named)) == 1 else None

    def count(outcome: Outcome) -> None:
        meter.count(outcome if is_new else None, collection, time.monotonic() - began)

    try:
        with closing(events):
            for event in events:
                collection = _drawn_on(event) or collection
                # Before the answer leaves, so that whoever has it finds it counted.
                if isinstance(event, Answer):
                    count("declined" if event.status == "abstained" else "answered")
                    is_counted = True
                yield event
    except BaseException as error:
        is_refused = isinstance(error, Invalid | NotFound | Forbidden | TooLarge | BudgetSpent)
        if not is_counted and not (is_refused and meter.entry.id is None):
            count("stopped" if isinstance(error, Cancelled | GeneratorExit) else "failed")
        raise


def _drawn_on(event: object) -> str | None:
    """Of several collections, a question counts under its first citation's, or else its best passage's."""
    if isinstance(event, Answer):
        return next((each.collection for sentence in event.sentences for each in sentence.citations), None)
    return event.hits[0].collection if isinstance(event, Sources) and event.hits else None
