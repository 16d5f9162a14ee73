"""What a report is made of. Every string in a block is text, and is escaped where it is shown."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

from citewell.records.runs import Unit


@dataclass(frozen=True)
class Cell:
    """A table cell with a smaller `note` beside its text."""

    text: str
    note: str = ""
    tone: Literal["", "good", "bad"] = ""


@dataclass(frozen=True)
class Table:
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[str | Cell]]
    note: str = ""


@dataclass(frozen=True)
class Point:
    """`low` and `high` are drawn as a whisker, and `label` is shown on hover."""

    x: float
    y: float
    low: float
    high: float
    label: str = ""


@dataclass(frozen=True)
class Chart:
    """Named series, each joined by a line. `x_ticks` names places on the x axis, which else is numbered."""

    title: str
    series: dict[str, Sequence[Point]]
    y_unit: Unit
    x_unit: Unit = "count"
    x_ticks: dict[float, str] | None = None


@dataclass(frozen=True)
class Charts:
    title: str
    charts: Sequence[Chart]
    note: str = ""


Block: TypeAlias = Table | Charts


def formatted(value: float, unit: Unit) -> str:
    match unit:
        case "share":
            return f"{value:.1%}"
        case "score":
            return f"{value:.3f}"
        case "seconds":
            return f"{value:.2f} s" if abs(value) >= 1 else f"{value * 1000:.0f} ms"
        case "count":
            return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.1f}"
