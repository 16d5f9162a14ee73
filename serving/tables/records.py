"""What is known of a table, and what the engine's process sends back."""

import re
import unicodedata
from collections.abc import Iterable

from pydantic import BaseModel

from citewell.records.tables import Cell

LONGEST_NAME = 60


class ColumnInfo(BaseModel):
    name: str
    heading: str
    type: str
    unit: str | None
    examples: list[str]


class Shape(BaseModel):
    """`title` is what stands above the header. `notes` say what was left out, or could not be typed."""

    sheet: str | None
    title: str
    rows: int
    columns: list[ColumnInfo]
    notes: list[str]


class Meaning(BaseModel):
    """What a query computes, as the engine parsed it. The aliases that its author chose are left out."""

    selected: list[str]
    conditions: list[str]
    ranked_by: str | None
    descending: bool


class Rows(BaseModel):
    columns: list[str]
    rows: list[list[Cell]]
    truncated: bool
    tables: list[str]
    meaning: Meaning | None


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
