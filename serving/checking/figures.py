"""Compares a claim's amounts, dates and times with those of its sources."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from citewell.text.quantities import Quantity, quantities
from citewell.text.words import terms
from serving.checking.arithmetic import Figure, Working, compared, counted, derived, placed
from serving.checking.outline import Outline
from serving.checking.premises import column_fit, columns_meant
from serving.checking.selection import Selection
from serving.checking.wording import topic_terms

# A line is on the claim's matter when it holds this share of its words, figures aside.
SAME_MATTER = 0.5
# How many characters on either side of a figure say what it counts.
_BESIDE = 25


@dataclass
class Figures:
    """`claim` has each figure spelled as the source spells it, since models are poor at conversions.

    `changed` pairs a claimed figure with the source's own, and refuses the claim. A `misplaced` one is in the
    passage, but the line nearest to the claim has another. A `missing` one is in none of the lines read.
    """

    claim: str
    workings: list[Working] = field(default_factory=list)
    changed: tuple[Quantity, Figure] | None = None
    misplaced: tuple[Quantity, Figure] | None = None
    missing: Quantity | None = None


def compare_figures(claim: str, question: str, selection: Selection, outline: Outline) -> Figures:
    result, claimed = Figures(claim), quantities(claim)
    stated = [each for at in selection.window for each in _stated(at, f"{claim} {question}", outline)]
    core = [each for each in stated if each.line in outline.in_context(selection.core)]
    shares = {at: share_held(claim, at, outline) for at in selection.window}
    nearest = max(selection.window, key=lambda at: (shares[at], at in selection.core))
    unused = [each for each in stated if not any(mine.agrees_with(each.quantity) for mine in claimed)]
    rivals = [each for each in unused if each.line == nearest and shares[nearest] >= SAME_MATTER]
    for mine in reversed(claimed):
        rival = _rival(mine, claim, rivals, outline)
        if holders := [each for each in stated if _holds(each, mine, rival)]:
            result.claim = _respelled(result.claim, mine, holders)
            if column := _other_column(mine, claim, holders, unused, outline):
                result.changed = mine, column
            elif (
                rival and not mine.loose and not any(each.line == nearest or each.column for each in holders)
            ):
                result.misplaced = mine, rival
        elif _is_in_a_label(mine, selection.core, outline) or _counts_operands(mine, result.workings):
            continue
        elif working := derived(mine, claim, core, stated) or placed(mine, claim, question, stated):
            result.workings.append(working)
        elif working := counted(mine, selection.core, outline):
            result.workings.append(working)
            result.claim = f"{result.claim[: mine.start]}several{result.claim[mine.end :]}"
        elif rival and not (mine.loose or rival.quantity.loose):
            result.changed = mine, rival
        elif rival:
            result.misplaced = mine, rival
        elif not mine.loose:
            result.missing = mine
    if result.workings and result.misplaced and result.misplaced[0].loose:
        result.misplaced = None  # "$300 a year" was worked out from "$25 a month".
    result.workings += compared(claim, core)
    return result


def _holds(theirs: Figure, mine: Quantity, rival: Figure | None) -> bool:
    """Beside a rival, the "3" of "3 March" is no support for "3 years"."""
    is_bare = mine.kind == "number" or bool(theirs.column and theirs.quantity.kind == "number")
    return mine.agrees_with(theirs.quantity) and (not rival or is_bare or mine.is_like(theirs.quantity))


def _is_in_a_label(mine: Quantity, core: Sequence[int], outline: Outline) -> bool:
    """In a heading or a column's name, where a year may have only two digits."""
    lines = [outline.lines[at] for at in core]
    labels = [text for line in lines for text in (*line.section.headings, *(name for name, _ in line.cells))]
    return any(
        mine.agrees_with(each) or (_is_year(mine) and each.figure == mine.figure % 100)
        for label in labels
        for each in quantities(label)
    )


def _counts_operands(mine: Quantity, workings: Sequence[Working]) -> bool:
    """The "two" of "the two plans together"."""
    return mine.kind == "number" and any(mine.value == len(each.lines) for each in workings)


def _are_alike(mine: Quantity, theirs: Quantity) -> bool:
    return mine.is_like(theirs) and (mine.loose, _is_year(mine)) == (theirs.loose, _is_year(theirs))


def share_held(claim: str, at: int, outline: Outline) -> float:
    """The share of the claim's words, figures aside, that this line holds with its headings and lead-in."""
    wanted = set(topic_terms(claim))
    return len(wanted & outline.terms_of(outline.in_context([at]))) / len(wanted) if wanted else 0


def _stated(at: int, about: str, outline: Outline) -> list[Figure]:
    line = outline.lines[at]
    if not line.cells:
        return [Figure(each, at, line.reading) for each in line.quantities]
    label = line.cells[0][1]
    return [
        Figure(q, at, label, name or " ")
        for name, value in columns_meant(line, about)
        for q in quantities(value)
    ]


def _rival(mine: Quantity, claim: str, rivals: Sequence[Figure], outline: Outline) -> Figure | None:
    """The source's figure in the same role: of the same measure, or the same number in another unit."""

    def beside(text: str, figure: Quantity) -> set[str]:
        before, after = text[max(figure.start - _BESIDE, 0) : figure.start], text[figure.end :][:_BESIDE]
        return {*terms(before)[-1:], *terms(after)[:1]}

    def fit(theirs: Figure) -> float:
        if theirs.column:
            shared = len(column_fit(theirs.column, outline.lines[theirs.line], claim))
            return shared + shared / (len(terms(theirs.column)) + 1)
        return len(beside(claim, mine) & beside(theirs.about, theirs.quantity))

    def competes(theirs: Figure) -> bool:
        other = theirs.quantity
        if theirs.column and other.kind == "number" and mine.step:
            return fit(theirs) > 0 and not _is_year(mine)
        if mine.kind == "number":
            return _are_alike(mine, other) and (_is_year(mine) or fit(theirs) > 0)
        return mine.is_like(other) or mine.figure == other.figure

    return max(filter(competes, rivals), key=fit, default=None)


def _other_column(
    mine: Quantity, claim: str, holders: Sequence[Figure], unused: Sequence[Figure], outline: Outline
) -> Figure | None:
    """The claim's one figure is in the row, but its words name another column, all of this one's included."""
    amounts = [each for each in quantities(claim) if each.step and not _is_year(each)]
    if amounts != [mine] or not all(each.column for each in holders):
        return None
    for other in sorted(unused, key=lambda each: len(terms(each.column))):
        row = outline.lines[other.line]
        fits = [column_fit(each.column, row, claim) for each in holders if each.line == other.line]
        if fits and all(fit < column_fit(other.column, row, claim) for fit in fits):
            return other
    return None


def _respelled(claim: str, mine: Quantity, holders: Sequence[Figure]) -> str:
    theirs, rest = holders[0].quantity, claim[mine.end :]
    is_bound = mine.hedge.endswith(("over", "under", "than")) and mine.value != theirs.value
    is_measure = mine.step or mine.kind in ("date", "clock")
    if mine.loose or is_bound or not is_measure or not mine.is_like(theirs) or _is_year(mine):
        return claim
    if any(each.quantity.text == mine.text for each in holders) or theirs.text.startswith(("a ", "an ")):
        return claim
    if mine.kind == "date":
        year = re.match(r",? (\d{4})", rest)
        rest = rest[year.end() :] if year and year[1] in theirs.text else rest
        if (own := re.search(r"\d{4}", mine.text)) and own[0] not in theirs.text:
            rest = f" {own[0]}{rest}"
    return claim[: mine.start] + theirs.text + rest


def _is_year(quantity: Quantity) -> bool:
    return (
        quantity.kind == "number"
        and 1000 < quantity.value < 2100
        and "," not in quantity.text
        and quantity.value % 1 == 0
    )
