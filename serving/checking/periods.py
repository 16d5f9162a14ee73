"""Tells whether a text names the period that a query's tests on dates chose."""

import calendar
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from citewell.text.dates import find_dates

# A month and a day. A period runs from one to just before another, in whatever year.
Edge = tuple[int, int]
NEW_YEAR = (1, 1)
_NO_LEAP_YEAR = 2001

_ISO = re.compile(r"\b((?:19|20)\d\d)[-/](0[1-9]|1[0-2])(?:[-/]([0-3]\d))?(?!\d)")
_YEAR = re.compile(r"(?<![\d.,])(?:19|20)\d\d(?![.,]?\d)")
_PLACES = {"first": 1, "second": 2, "third": 3, "fourth": 4, "1st": 1, "2nd": 2, "3rd": 3, "4th": 4}
_PART_IN_WORDS = re.compile(rf"\b({'|'.join(_PLACES)})[- ](quarter|half)\b")
_DAY, _TO = r"\b\d\d?(?:st|nd|rd|th)?\b", r" ?(?:[-–]|to|and|through) ?"
_DAYS_THEN_MONTH = re.compile(rf"({_DAY}){_TO}({_DAY} ([^\W\d]+))")
_MONTH_THEN_DAYS = re.compile(rf"(([^\W\d]+) {_DAY}){_TO}({_DAY})")
_SOME_YEAR = re.compile(r"\b(?:(?:this|last|next|previous|current) year|year[- ]to[- ]date|ytd)\b", re.I)
# The days that these mean cannot be told from the text, so they answer for any test.
_SOME_PERIOD = re.compile(
    r"\b(?:(?:this|last|past|next|previous|current|coming|first)(?: \w+)? (?:hour|day|week|month|years)s?"
    r"|(?:this|last|past|next|previous|current) quarter|past year|today|yesterday|tomorrow|ago|recent\w*"
    r"|spring|summer|autumn|winter|christmas|easter|fiscal|fy\d*)\b",
    re.IGNORECASE,
)
_DIRECTION = re.compile(
    r"\b(?:(?i:since|after|before|until|till|through|prior|onwards?|earlier|later|older|newer|starting"
    r"|as of|up to|seit|vor|nach|bis)\b|(?i:from|by) (?:the (?:start|beginning|end)|[\dA-Z]))"
)


@dataclass(frozen=True)
class Period:
    """`year` is 0 where none is given."""

    start: Edge
    end: Edge
    year: int = 0

    @classmethod
    def of(cls, month: int, day: int = 0, year: int = 0, *, months: int = 1) -> "Period":
        following = ((month + months - 1) % 12 + 1, 1)
        if not day:
            return cls((month, 1), following, year)
        is_last = day >= calendar.monthrange(year or _NO_LEAP_YEAR, month)[1]
        return cls((month, day), following if is_last else (month, day + 1), year)


def periods_in(text: str) -> list[Period]:
    """The days, months, quarters and halves that it names."""
    found = [Period.of(int(month), int(day or 0), int(year)) for year, month, day in _ISO.findall(text)]
    rest = _MONTH_THEN_DAYS.sub(r"\1 to \2 \3", _DAYS_THEN_MONTH.sub(r"\1 \3 to \2", _ISO.sub("", text)))
    # A month is known by its capital letter, which people leave out.
    rest = re.sub(r"\b[a-z](?!ay\b)|(?<=\bin )m", lambda letter: letter[0].upper(), rest)
    found += (Period.of(*each) for _, _, readings in find_dates(f"in {rest}") for each in readings)
    return [*found, *_parts_of_years(text)]


def years_in(text: str) -> set[int]:
    return set(map(int, _YEAR.findall(text)))


def _parts_of_years(text: str) -> Iterator[Period]:
    short = _PART_IN_WORDS.sub(lambda found: f"{found[2][0]}{_PLACES[found[1]]}", text.lower())
    for unit, place in re.findall(r"\b(q(?=[1-4])|h(?=[12]))(\d)\b", short):
        months = 3 if unit == "q" else 6
        yield Period.of((int(place) - 1) * months + 1, months=months)


class Named:
    """The periods of a question and its answer. Numbers in `ignored` only look like years."""

    def __init__(self, said: str, ignored: Collection[float]) -> None:
        self._periods, self._years = periods_in(said), years_in(said).difference(ignored)
        self.is_vague, self._is_directed = bool(_SOME_PERIOD.search(said)), bool(_DIRECTION.search(said))
        self.has_some_year = bool(_SOME_YEAR.search(said))
        if (self._years or self.has_some_year) and (self._is_directed or not self._periods):
            self._periods.append(Period(NEW_YEAR, NEW_YEAR))

    def has_year(self, year: int) -> bool:
        """A year may go without saying beside its month, unless another is named."""
        return (
            not year or year in self._years or self.has_some_year or bool(self._periods and not self._years)
        )

    def has(self, first: Period, last: Period) -> bool:
        """Whether it names the days from `first` to `last`. A range may stop on the first day after them."""
        ends = {last.end, last.start} if first != last else {last.end}
        has_end = any(each.end in ends for each in self._periods)
        has_start = any(each.start == first.start for each in self._periods)
        return has_start and has_end and self.has_year(first.year) and self._has_year_at(last)

    def has_bound(self, bound: Period, *, is_lower: bool, is_open: bool) -> bool:
        """Whether it names this end of a range. Where the other end `is_open`, "in March" will not do."""
        edges = {each.start if is_lower else each.end for each in self._periods}
        if self._is_directed:
            edges |= {each.end if is_lower else each.start for each in self._periods}
        is_named = bool(edges & {bound.start, bound.end}) and self._has_year_at(bound)
        return is_named and (self._is_directed or not is_open)

    def _has_year_at(self, bound: Period) -> bool:
        """The turn of the year is an edge of both years."""
        beside = bound.year - (bound.start == NEW_YEAR), bound.year + (bound.end == NEW_YEAR)
        return not bound.year or any(map(self.has_year, (bound.year, *beside)))
