"""What number or date can a cell mean? Each answer is by convention, since `1.234` means two things."""

import re
import unicodedata
from contextlib import suppress
from datetime import UTC, date, datetime, time
from decimal import Decimal
from typing import NamedTuple

from ingest.cells import CURRENCY_CODE, CURRENCY_SIGN

POINT, COMMA = "decimal point", "decimal comma"
DAY_FIRST, MONTH_FIRST = "day first", "month first"

_CURRENCY = rf"{CURRENCY_SIGN}|kr\.|{CURRENCY_CODE}"
_AMOUNT = re.compile(
    rf"(?P<sign>[-+(])? ?(?P<before>{_CURRENCY})? ?(?P<inner>[-(])?(?P<digits>[.,]?\d[\d.,' ]*?)"
    rf"(?P<exponent>[eE][-+]\d\d?)?\)? ?(?P<after>%|{_CURRENCY})?(?P<last>[-)])?"
)
_DIGITS = {
    convention: re.compile(
        rf"(?:0|[1-9]\d*|[1-9]\d{{0,2}}(?:[{groups}]\d{{2,3}})*[{groups}]\d{{3}})?(?:[{mark}]\d+)?"
    )
    for convention, mark, groups in ((POINT, ".", ",' "), (COMMA, ",", ".' "))
}
_SIGNS = str.maketrans("−–’", "--'")
# Longer runs of digits are card and account numbers, and don't fit the engine's integers.
_MOST_DIGITS = 18

_MONTHS = {
    name: number
    for names in (
        "january february march april may june july august september october november december",
        "jan feb mar apr may jun jul aug sep oct nov dec",
        "januar februar märz april mai juni juli august september oktober november dezember",
        "jan feb mär apr mai jun jul aug sept okt nov dez",
    )
    for number, name in enumerate(names.split(), 1)
}
_CLOCK = re.compile(r",? (?:at )?(\d\d?):(\d\d)(?::(\d\d))? ?(?:([ap])\.?m\.?)?$", re.IGNORECASE)
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? ", re.IGNORECASE)
_IN_FIGURES = re.compile(r"(\d{1,4})([-/.]) ?(\d\d?)\2 ?(\d{1,4})")
_MONTH = r"(?P<month>[^\W\d]{3,9})\.?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?"
_IN_WORDS = (
    re.compile(rf"{_DAY}[-/ ]?(?:of )?{_MONTH}[-/, ]*(?P<year>\d\d|\d{{4}})"),
    re.compile(rf"{_MONTH}[-/ ]{_DAY}[-/, ]+(?P<year>\d\d|\d{{4}})"),
    re.compile(rf"(?P<year>\d{{4}})[-/ ]{_MONTH}[-/ ]{_DAY}"),
)
# As spreadsheet programs read two digits: 29 is 2029, and 30 is 1930.
_CENTURY_PIVOT = 30


class Number(NamedTuple):
    value: Decimal
    unit: str


def read_number(cell: str) -> dict[str, Number]:
    """A percentage keeps the figure that is shown. One with a leading zero is a code, and no number."""
    text = unicodedata.normalize("NFKC", cell).translate(_SIGNS)
    found = _AMOUNT.fullmatch(text)
    if not found or text.count("(") != text.count(")") or sum(map(str.isdigit, text)) > _MOST_DIGITS:
        return {}
    digits, unit = found["digits"].rstrip(), found["before"] or found["after"] or ""
    if found["sign"] == "+" and " " in digits:  # A telephone number.
        return {}
    sign = "-" if {found["sign"], found["inner"], found["last"]} & {"-", "("} else ""
    readings = {}
    for convention, mark in ((POINT, "."), (COMMA, ",")):
        if _DIGITS[convention].fullmatch(digits):
            plain = re.sub(rf"[^\d{mark}]", "", digits).replace(",", ".")
            readings[convention] = Number(Decimal(sign + plain + (found["exponent"] or "")), unit)
    return readings


def read_date(cell: str) -> dict[str, datetime]:
    """A time with an offset is given in UTC."""
    text = _WEEKDAY.sub("", unicodedata.normalize("NFKC", cell))
    if text[4:5] == "-" == text[7:8]:
        with suppress(ValueError, OverflowError):
            moment = datetime.fromisoformat(text)
            moment = moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment
            return {DAY_FIRST: moment, MONTH_FIRST: moment}
    clock = _CLOCK.search(text)
    readings = {}
    for convention, (year, month, day) in _calendar(text[: clock.start()] if clock else text).items():
        century = 0 if len(year) == 4 else 2000 if int(year) < _CENTURY_PIVOT else 1900
        with suppress(ValueError):
            readings[convention] = datetime.combine(date(century + int(year), month, day), _time(clock))
    return readings


def _calendar(text: str) -> dict[str, tuple[str, int, int]]:
    both = (DAY_FIRST, MONTH_FIRST)
    if found := _IN_FIGURES.fullmatch(text):
        first, mark, second, third = found.groups()
        if len(first) == 4:
            return dict.fromkeys(both, (first, int(second), int(third)))
        # 1.2.10 is a version. No country that writes dates with points puts the month first.
        if len(third) == 4 or (len(third) == 2 and (mark != "." or len(first + second) == 4)):
            day_first = (third, int(second), int(first))
            if mark == ".":
                return dict.fromkeys(both, day_first)
            return {DAY_FIRST: day_first, MONTH_FIRST: (third, int(first), int(second))}
    for pattern in _IN_WORDS:
        if (found := pattern.fullmatch(text)) and (month := _MONTHS.get(found["month"].lower())):
            return dict.fromkeys(both, (found["year"], month, int(found["day"])))
    return {}


def _time(clock: re.Match[str] | None) -> time:
    if clock is None:
        return time()
    hour = int(clock[1]) % 12 + 12 * (clock[4].lower() == "p") if clock[4] else int(clock[1])
    return time(hour, int(clock[2]), int(clock[3] or 0))
