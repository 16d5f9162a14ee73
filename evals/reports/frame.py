"""One HTML file that needs nothing else: escaped text, inline SVG, no script."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import jinja2

from evals.reports.blocks import Block, Cell, Chart, Table, formatted

# The page forbids itself every request, so it is as safe opened from disk as served by the API.
POLICY = "default-src 'none'; style-src 'unsafe-inline'"

WIDTH, HEIGHT = 340, 190
LEFT, RIGHT, TOP, BOTTOM = 56, 30, 10, 26

_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.tests |= {"table": lambda it: isinstance(it, Table), "cell": lambda it: isinstance(it, Cell)}


@dataclass(frozen=True)
class Axis:
    """Maps the values from `low` to `high` onto the pixels from `start` to `end`."""

    low: float
    high: float
    start: int
    end: int
    ticks: dict[float, str]

    def __call__(self, value: float) -> float:
        share = (value - self.low) / (self.high - self.low) if self.high > self.low else 0.5
        return round(self.start + share * (self.end - self.start), 1)


def page(
    title: str, subtitle: str, blocks: Sequence[Block], *, status: Cell, remarks: Sequence[Cell] = ()
) -> str:
    return _TEMPLATES.get_template("page.html").render(
        title=title,
        subtitle=subtitle,
        status=status,
        remarks=remarks,
        blocks=blocks,
        axes=_axes,
        policy=POLICY,
        size=f"{WIDTH} {HEIGHT}",
    )


def _axes(chart: Chart) -> tuple[Axis, Axis]:
    """Both start at zero, so that a small difference looks small."""
    points = [point for series in chart.series.values() for point in series]
    top = 1.0 if chart.y_unit in ("share", "score") else max(point.high for point in points) or 1.0
    right = max(point.x for point in points)
    x_ticks = chart.x_ticks or {x: formatted(x, chart.x_unit) for x in (0, right / 2, right)}
    y_ticks = {y: formatted(y, chart.y_unit) for y in (0, top / 2, top)}
    return Axis(0, right, LEFT + 8, WIDTH - RIGHT, x_ticks), Axis(0, top, HEIGHT - BOTTOM, TOP, y_ticks)
