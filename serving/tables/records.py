"""What is known of a table, and what the engine's process sends back."""

import json
import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from decimal import Decimal

from pydantic import BaseModel

from citewell.errors import Invalid
from citewell.records.tables import Cell, QueryCitation

LONGEST_NAME = 60
MOST_COLUMNS = 50
CELL_CHARACTERS = 300
RESULT_CHARACTERS = 16_000
ERROR_CHARACTERS = 500
# Below this a float keeps six decimal places.
_EXACT_BELOW = 10**9


class ColumnInfo(BaseModel):
    name: str
    heading: str
    type: str
    unit: str | None
    examples: list[str]
    references: str | None = None
    note: str | None = None


class Shape(BaseModel):
    """`title` is what stands above the header. `notes` say what was left out, or could not be typed."""

    sheet: str | None
    title: str
    rows: int
    columns: list[ColumnInfo]
    notes: list[str]


class Column(BaseModel):
    """`references` is the `table.column` that a foreign key leads to."""

    name: str
    type: str
    unit: str | None = None
    references: str | None = None

    @property
    def is_text(self) -> bool:
        return not self.type or self.type.lower().startswith(("text", "varchar", "char"))


class Schema(BaseModel):
    """A table's columns, by the names that a parsed query has for them."""

    name: str
    columns: dict[str, Column]


class Rows(BaseModel):
    """A result. Its first rows have `statements` if it can be cited, and if not, `uncitable` says why.

    `notes` tell its author of any column that the statements leave out.
    """

    columns: list[str]
    rows: list[list[Cell]]
    truncated: bool
    tables: list[str] = []
    statements: list[str] = []
    uncitable: str | None = None
    notes: list[str] = []


@dataclass(frozen=True)
class Figures:
    """`text` has a line for each of the first rows of `query`. `context` says which tables they are from."""

    query: QueryCitation
    context: str
    text: str


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def bounded(columns: Sequence[str], rows: Iterable[Sequence[object]], most: int) -> Rows:
    """The first rows that are within the limits. No more of `rows` is read than that takes."""
    if len(columns) > MOST_COLUMNS:
        raise Invalid(f"The result has {len(columns)} columns. Select at most {MOST_COLUMNS}.")
    result = Rows(columns=[name[:CELL_CHARACTERS] for name in columns], rows=[], truncated=False)
    size = 0
    for row in rows:
        cells = list(map(_cell, row))
        size += len(json.dumps(cells, ensure_ascii=False))
        if len(result.rows) == most or size > RESULT_CHARACTERS:
            result.truncated = True
            break
        result.rows.append(cells)
    return result


def _cell(value: object) -> Cell:
    if isinstance(value, Decimal) and value.is_finite() and value.adjusted() < CELL_CHARACTERS:
        if value == value.to_integral_value():
            return int(value)
        # As text where a float would lose digits that a person could mean.
        if Decimal(str(float(value))) == value or abs(value) < _EXACT_BELOW:
            return float(value)
    if isinstance(value, float) and math.isfinite(value):
        return float(f"{value:.15g}")  # Without the last digits' noise, as in 0.30000000000000004.
    if value is None or isinstance(value, int):
        return value
    text = f"({len(value):,} bytes)" if isinstance(value, bytes) else str(value).replace("\0", "")
    return text if len(text) <= CELL_CHARACTERS else text[:CELL_CHARACTERS] + "…"


def identifiers(names: Iterable[str], reserved: Iterable[str] = ()) -> list[str]:
    """Distinct names that SQL takes with no quotes, and that never hold two underscores in a row."""
    taken = set(reserved)
    counts: dict[str, int] = {}
    made = []
    for name in names:
        plain = unicodedata.normalize("NFKC", name).lower().replace("%", " percent ")
        base = "_".join(re.findall(r"[^\W_]+", plain))[-LONGEST_NAME:].lstrip("_")
        unique = base = base if base[:1].isalpha() else f"n_{base}".rstrip("_")
        while unique in taken:
            counts[base] = counts.get(base, 1) + 1
            unique = f"{base}_{counts[base]}"
        taken.add(unique)
        made.append(unique)
    return made
