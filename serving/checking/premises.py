"""Words chosen lines for a model: under their headings and lead-ins, and each row with its column names."""

from collections.abc import Iterable, Sequence

from citewell.text.quantities import quantities
from citewell.text.words import terms
from serving.checking.outline import LONGEST_LINE, Line, Outline

# A model confuses the columns of a wider row, so it is shown only those that the claim may mean.
_WIDEST_WHOLE_ROW = 3

Cell = tuple[str, str]


def premise(chosen: Iterable[int], about: str, outline: Outline) -> str:
    """The lines in reading order. `about` is the claim and its question."""
    lines = sorted(chosen)
    lead_ins = {outline.lines[at].lead_in for at in lines}
    parts: list[str] = []
    section = None
    for at in lines:
        line = outline.lines[at]
        if line.section is not section and line.section.headings:
            parts.append(" ".join(" > ".join(line.section.headings).split())[:LONGEST_LINE] + ":")
        section = line.section
        if not line.is_heading:
            text = _statement(columns_meant(line, about)) if line.cells else line.reading
            end = ":" if at in lead_ins else "" if text[-1:] in ".!?:;,。" else "."
            parts.append((text.rstrip(":;") if at in lead_ins else text) + end)
    return " ".join(parts)


def columns_meant(row: Line, about: str) -> Sequence[Cell]:
    """The row's label, the cells whose values are mentioned, and those whose names fit best."""
    fits = [len(column_fit(name, row, about)) for name, _ in row.cells]
    best = max(fits[1:], default=0)
    if len(row.cells) <= _WIDEST_WHOLE_ROW or not best:
        return row.cells
    said, figures = set(terms(about)), quantities(about)
    return [
        (name, value)
        for at, (name, value) in enumerate(row.cells)
        if at == 0
        or fits[at] == best
        or (set(terms(value)) & said and not quantities(value))
        or any(mine.agrees_with(theirs) for mine in figures for theirs in quantities(value))
    ]


def column_fit(name: str, row: Line, about: str) -> set[str]:
    """The words of a column's name that `about` uses, other than those that all the columns have."""
    names = [set(terms(each)) for each, _ in row.cells[1:]]
    shared = set.intersection(*names) if len(names) > 1 else set()
    said = set(terms(about))
    # A column's name may give a year in two digits.
    said |= {term[2:] for term in said if len(term) == 4 and term.startswith(("19", "20"))}
    return (set(terms(name)) - shared) & said


def _statement(cells: Sequence[Cell]) -> str:
    (name, label), *rest = cells
    facts = ", ".join(f"the {name} is {value}" if name else value for name, value in rest)
    if not any(name for name, _ in rest):
        return f"{label}: {facts}" if rest else label
    return f"For {name} {label}, {facts}".replace("For  ", "For ")
