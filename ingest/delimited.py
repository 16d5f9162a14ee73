"""Which cells does the text of a CSV or TSV file hold?"""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator

from ingest import failures

# In order of preference on a tie: a comma is the likeliest to be part of a value.
_DELIMITERS = "\t;|,"
_EXCEL_HINT = re.compile(r'"?sep=(.)"?\n')
_LINE = re.compile(r"[^\n]*\n|[^\n]+")

# A cell may hold a whole document. The upload limit bounds it.
csv.field_size_limit(2**31 - 1)


def delimited_rows(text: str) -> Iterator[list[str]]:
    if hint := _EXCEL_HINT.match(text):
        return _rows(text, hint[1], hint.end())
    sample = _LINE.findall(text[:100_000])
    return _rows(text, max(_DELIMITERS, key=lambda delimiter: _regularity(sample, delimiter)), 0)


def _rows(text: str, delimiter: str, end: int) -> Iterator[list[str]]:
    """The rows from offset `end` on. A quote that is never closed may not take the rows below with it."""

    def lines() -> Iterator[str]:
        nonlocal end
        while line := _LINE.match(text, end):
            end = line.end()
            yield line.group()

    while end < len(text):
        start = end
        cells = next(_split(lines(), delimiter))
        record = text[start:end]
        has_run_on = any("\n" in cell for cell in cells)
        if '"' not in record or not (has_run_on or delimiter == "\t") or _is_well_quoted(record, delimiter):
            yield cells
        elif delimiter == "\t":
            # Many programs write TSV with no quoting at all, so there a quote can be part of the value.
            end = start
            yield next(lines()).rstrip("\n").split("\t")
        else:
            number = text.count("\n", 0, start) + 1
            raise failures.damaged(f'a quote (") on line {number:,} opens a cell, and none closes it')


def _split(lines: Iterable[str], delimiter: str, *, strict: bool = False) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)


def _is_well_quoted(record: str, delimiter: str) -> bool:
    try:
        # Spaces after a closing quote are only padding.
        next(_split([re.sub(rf'" +(?={re.escape(delimiter)}|$)', '"', record)], delimiter, strict=True))
    except csv.Error:
        return False
    return True


def _regularity(lines: Iterable[str], delimiter: str) -> tuple[int, int]:
    """How many rows this delimiter gives the same width, and that width. A title line throws csv.Sniffer."""
    widths = Counter(len(row) for row in _split(lines, delimiter) if len(row) > 1)
    return max(((count, width) for width, count in widths.items()), default=(0, 0))
