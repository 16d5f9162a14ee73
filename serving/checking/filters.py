"""Finds a test in a query's row that an answer leaves out, as "There were 12 refunds" does of March's.

It reads the words that `serving.tables.wording` gives a row. A test that the question holds counts as said.
"""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from citewell.text.quantities import quantities
from citewell.text.words import terms
from serving.checking.periods import NEW_YEAR, Named, Period, periods_in, years_in

_LOWER, _UPPER = ("over", "at least", "after", "on or after"), ("under", "at most", "before", "on or before")
_SIGNS = "|".join((*_LOWER, *_UPPER, "between", "in", "like", "one of"))
_TEST = re.compile(rf"(.*?) ?\bis (not )?(?:({_SIGNS}) )?(.+)")
_JOINT = re.compile(r"( and |(?<!is on)(?<!not on) or |\bnot \(|\(where |[()])")
_NUMBERS = re.compile(r"-?[\d.]+(?:(?:, | and )-?[\d.]+)*")
_NUMBER = re.compile(r"-?\d+(?:\.\d+)?")
_DATES = re.compile(r"(?:date of )?\d{4}[-/]\d\d\b")
_DATE_PART = re.compile(r"^(?:(year|quarter|month|day|date) of )?")
# Shorter values are codes, which have many other wordings.
_NAME = re.compile(r"(?!(?:empty|true|false)\b)[^\W\d]{4}[\w -]*")
_TOP_ROWS = re.compile(r"only the (\d+) rows with .*")
# Words match on this many letters, so that "cancellations" is found in "cancelled".
_PREFIX = 4


def _any_of(words: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{words.replace(' ', '|')})\b", re.IGNORECASE)


_NONE_OR_SOME = _any_of(
    r"no not none never without zero free out any available positive negative repeat\w* multiple duplicat\w* "
    r"once twice single un\w+ed \w+n['’]t"
)
_ONCE = _any_of(r"different distinct unique once \w*duplicat\w*")
_SUPERLATIVE = _any_of(r"most least \w+est top best worst peak first last only max\w* min\w*")
_BY_NOW = (
    r"overdue late delayed expire\w* due upcoming future past current\w* active still yet already far now"
)
_NOW = _any_of(_BY_NOW)
_COMPARES = _any_of(rf"than above below over under exceed\w* before after early low high {_BY_NOW}")
_WEEKDAY = _any_of(r"(?:mon|tues|wednes|thurs|fri|satur|sun|week)days? weekends?")


@dataclass(frozen=True)
class _Test:
    text: str
    subject: str = ""
    sign: str = ""
    value: str = ""
    is_negated: bool = False
    is_subquery: bool = False
    """Its value is what a subquery gave, whose own tests follow."""

    @property
    def numbers(self) -> list[float]:
        return list(map(float, _NUMBER.findall(self.value))) if _NUMBERS.fullmatch(self.value) else []

    @property
    def column(self) -> str:
        """What it is about, less any "month of"."""
        return _DATE_PART.sub("", self.subject)

    @property
    def periods(self) -> list[Period]:
        """The days, months or years that it compares with."""
        numbers, is_dated = self.numbers, self.sign == "in" or "year" in self.subject.split()
        if numbers and self.subject.startswith("month of"):
            return [Period.of(int(month)) for month in numbers if 1 <= month <= 12]
        if numbers:
            return [Period(NEW_YEAR, NEW_YEAR, year) for year in sorted(years_in(self.value)) if is_dated]
        if not (is_dated or self.subject.startswith("month of") or _DATES.match(self.value)):
            return []
        year = max(years_in(self.value), default=0)
        return [Period(each.start, each.end, each.year or year) for each in periods_in(self.value)]


class Filters:
    """`said` is the question and the answer so far."""

    def __init__(self, said: str, row: str) -> None:
        head, _, facts = row.partition(", the ") if row.startswith("Where ") else ("", "", row[len("The ") :])
        self._said, self._head = said, head.removeprefix("Where ")
        stated = re.split(r", (?:with the|for one) ", facts.removesuffix("."))[0]
        self._facts = [fact.rpartition(" is ") for fact in stated.split(", and the ")]
        self._known = _prefixes(said)
        self._of_facts = _prefixes(re.sub(r"\(where [^()]*", "", facts))
        self._figures = [each for each in quantities(said) if not math.isnan(each.figure)]
        # A figure that the answer gives is no mention of a bound or a year.
        figures = [(name, value.lstrip("$€£¥₹")) for name, _, value in self._facts if "year" not in name]
        self._given = [float(value) for _, value in figures if _NUMBER.fullmatch(value)]
        self._named = Named(said, self._given)

    def dropped(self) -> str | None:
        """A figure may have tests of its own, which bind only an answer that gives that figure."""
        if test := self._dropped_of(self._head):
            return test
        by_value: dict[str, list[str | None]] = {}
        for name, _, value in self._facts:
            if self._is_given(value):
                own = self._dropped_of(name.partition("(where ")[2])
                by_value.setdefault(value, []).append(own)
        return next((tests[0] for tests in by_value.values() if all(tests)), None)

    def _dropped_of(self, conditions: str) -> str | None:
        tests = list(_tests(conditions))
        unsaid = [test for test in tests if not self._is_said(test, tests)]
        # A CASE's later branch also fails each test before it, which its own bound implies.
        bounded = {test.subject for test in tests if test not in unsaid}
        return next((t.text for t in unsaid if not (t.is_negated and t.subject in bounded)), None)

    def _is_said(self, test: _Test, beside: Sequence[_Test]) -> bool:
        if top := _TOP_ROWS.fullmatch(test.text):
            return self._has_number(float(top[1]))
        if test.text.endswith("counts once"):
            return self._has(_ONCE)
        if " have no " in test.text and not test.value:
            return self._has(_NONE_OR_SOME)
        if test.subject.startswith("rank by") or not test.value or self._shows_own_value(test):
            return True
        if "now" in test.value.replace(",", "").split():
            has_period = self._named.is_vague or self._named.has_some_year
            return has_period or self._has(_NOW) or any(map(self._has_number, _numbers_in(test.value)))
        if test.periods:
            return self._named.is_vague or self._has_periods(test, beside)
        return self._has_numbers(test) if test.numbers else self._has_words(test)

    def _has_periods(self, test: _Test, beside: Sequence[_Test]) -> bool:
        named, periods = self._named, test.periods
        if test.sign in _LOWER + _UPPER:
            other_end = _UPPER if test.sign in _LOWER else _LOWER
            is_open = not any(each.column == test.column and each.sign in other_end for each in beside)
            return named.has_bound(periods[0], is_lower=test.sign in _LOWER, is_open=is_open)
        if periods[0].start == periods[0].end:
            return named.has_year(periods[0].year) and named.has_year(periods[-1].year)
        return named.has(periods[0], periods[-1])

    def _has_numbers(self, test: _Test) -> bool:
        """A column's name stands for a test of equality, or of none or some, but not for a threshold."""
        # "Over 4" is "5 or more".
        step = {"over": 1, "at most": 1, "under": -1, "at least": -1}.get(test.sign, 0)
        if all(self._has_number(each) or self._has_number(each + step) for each in test.numbers):
            return True
        if test.numbers in ([0], [1]) and self._has(_NONE_OR_SOME):
            return True
        if test.subject.startswith("weekday"):
            return self._has(_WEEKDAY)
        is_threshold = (step or test.sign == "between") and test.numbers not in ([0], [1])
        return not is_threshold and bool((_prefixes(test.subject) - self._of_facts) & self._known)

    def _has_words(self, test: _Test) -> bool:
        """Either the column or the value will do."""
        own = _prefixes(f"{test.subject} {test.value.removesuffix(' of all')}") - self._of_facts
        if not own or own & self._known:
            return True
        if test.sign in _LOWER + _UPPER:
            return self._has(_COMPARES)
        if test.value.startswith(("highest", "lowest", "latest", "earliest")):
            return self._has(_SUPERLATIVE)
        return bool(test.sign or test.is_negated or test.is_subquery or not _NAME.fullmatch(test.value))

    def _shows_own_value(self, test: _Test) -> bool:
        """What is true of March stays so among whichever months were chosen, unless it is ranked."""
        if self._has(_SUPERLATIVE) or not (test.periods or test.numbers):
            return False
        edges = [(each.start, each.end) for each in test.periods]
        is_whole = {
            test.subject: True,
            f"month of {test.column}": edges and all(1 in (start[1], end[1]) for start, end in edges),
            f"year of {test.column}": edges and all(NEW_YEAR in each for each in edges),
        }
        return any(is_whole.get(name) and self._is_given(value) for name, _, value in self._facts)

    def _is_given(self, value: str) -> bool:
        if periods := periods_in(value):
            return self._named.has(periods[0], periods[0])
        figures = [each for each in quantities(value) if not math.isnan(each.figure)][:1]
        return any(
            mine.agrees_with(theirs)
            or (mine.kind == "percent" and abs(mine.figure - 100 * theirs.figure) <= 0.5)
            for mine in self._figures
            for theirs in figures
        )

    def _has_number(self, number: float) -> bool:
        """As it is written, or with a share as a percentage, or cents as euros."""
        scaled = (100 * number, number / 100)
        mentions = sum(
            any(math.isclose(each.figure, value) for value in (number, *scaled * (each.kind != "number")))
            for each in self._figures
        )
        return mentions > (number in self._given)

    def _has(self, words: re.Pattern[str]) -> bool:
        return words.search(self._said) is not None


def _tests(conditions: str) -> Iterator[_Test]:
    """Each test in them, however they are joined or nested."""
    plain = re.sub(r"\((?:Sunday as 0|as a whole number)\) ", "", conditions)
    parts = ["", *_JOINT.split(re.sub(r"(between [-\d:. ]+) and ", "\\1\0", plain)), ""]
    for before, piece, after in zip(parts[::2], parts[1::2], parts[2::2], strict=False):
        text, is_negated = piece.strip().replace("\0", " and "), before == "not ("
        subject, negated, sign, value = found.groups("") if (found := _TEST.fullmatch(text)) else [""] * 4
        text = f"not ({text})" if is_negated else text
        yield _Test(text, subject, sign, value, is_negated or bool(negated), after == "(where ")


def _numbers_in(text: str) -> list[float]:
    return [abs(float(each)) for each in _NUMBER.findall(text)]


def _prefixes(text: str) -> set[str]:
    return {term[:_PREFIX] for term in terms(text)}
