"""Words dates as people do, since a checker does not know that "like 2025-03" means "in March 2025"."""

import calendar
import re
from collections.abc import Sequence

from serving.tables.records import Column

SIGNS = {"gt": "is after", "gte": "is on or after", "lt": "is before", "lte": "is on or before"}
ISO_DAY = re.compile(r"\d{4}-\d\d-\d\d\b.*")
_MONTH = re.compile(r"(?:(\d{4})-)?(0?[1-9]|1[0-2])")
_LIKE = re.compile(r"(\d{4}-\d\d)-?%|%-(\d\d)-%|(\d{4})-?%")
_FROM = re.compile(r"([\w ]+) is on or after (\d{4})-(0[1-9]|1[0-2])-01")


def holds_dates(column: Column) -> bool:
    """SQLite keeps dates as text, so there the name must tell."""
    is_named = re.search(r"(?i:(?:^|[_ ])(?:date|day|at|on))$|[a-z](?:Date|At)$", column.name)
    return column.type.lower().startswith(("date", "timestamp")) or bool(column.is_text and is_named)


def month_name(value: str) -> str | None:
    """Such as "March 2025" for 2025-03, and "March" for 03."""
    found = _MONTH.fullmatch(value)
    return found and f"{calendar.month_name[int(found[2])]} {found[1] or ''}".strip()


def period_like(pattern: str) -> str | None:
    """The month or year that a LIKE over dates chooses."""
    found = _LIKE.fullmatch(pattern)
    return found and (found[3] or month_name(found[1] or found[2]))


def as_periods(conditions: Sequence[str]) -> list[str]:
    """The conditions, with each pair of bounds that holds all of one month or year put as that period."""
    merged = list(conditions)
    for start in filter(None, map(_FROM.fullmatch, conditions)):
        subject, year, month = start[1], int(start[2]), int(start[3])
        ends = {f"{year + month // 12}-{month % 12 + 1:02}-01": month_name(f"{year}-{month}")}
        for day, period in (ends | ({f"{year + 1}-01-01": str(year)} if month == 1 else {})).items():
            if (end := f"{subject} is before {day}") in merged and start[0] in merged:
                merged[merged.index(start[0])] = f"{subject} is in {period}"
                merged.remove(end)
    return merged
