"""Works out the sums, differences, products, counts and comparisons that a claim may have made.

The result is a sentence that is added to the premise. The model still judges whether those were the right
figures to combine, and the lines that they came from are cited.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, combinations, permutations, product

from citewell.text import markup
from citewell.text.quantities import Quantity, quantities
from citewell.text.words import subject, terms
from serving.checking.outline import Outline

# Among enough figures some two will add up to anything, so a claim must say what it is doing.
_ADDS = re.compile(
    r"\b(?:total\w*|together|combined|in all|altogether|overall|sum|both|plus|between them)\b", re.I
)
_SUBTRACTS = re.compile(
    r"\b(?:than|difference|gap|by|left|leav(?:es|ing)|remain\w*|extra|more|less|fewer)\b", re.I
)
_COMPARES = re.compile(
    r"\b(?:than|ahead|behind|exceeds?|beats?|outnumbers?)\b|\b(?:is|was) (?:the )?\w+er\b", re.I
)
_MOST_OPERANDS = 12
_SERIES = re.compile(r"(?:, [^,.;:]+?)+,? (?:and|or) ")


@dataclass(frozen=True)
class Figure:
    """A quantity of a source's line. `about` is that sentence or, if it has a `column`, its row's label."""

    quantity: Quantity
    line: int
    about: str
    column: str = ""

    @property
    def owner(self) -> str:
        return self.about if self.column else subject(self.about)


@dataclass(frozen=True)
class Working:
    text: str
    lines: tuple[int, ...]


# A value, a quantity in the same unit, the sentence that states it, and its operands.
_Result = tuple[float, Quantity, str, Sequence[Figure]]


def derived(mine: Quantity, claim: str, core: Sequence[Figure], stated: Sequence[Figure]) -> Working | None:
    """How the claimed figure follows from the nearest lines' figures, and others that the claim repeats."""
    if not mine.step or mine.loose:
        return None
    claimed = [each for each in quantities(claim) if each != mine]
    repeated = [each for each in stated if any(q.agrees_with(each.quantity) for q in claimed)]
    # The parts of a total need not be named, and a result of three digits is hardly reached by chance.
    is_precise = len(f"{mine.figure:f}".replace(".", "").strip("0")) >= 3
    further = stated if is_precise or _ADDS.search(claim) else ()
    operands = [each for each in dict.fromkeys([*core, *repeated, *further]) if each.quantity.step]
    del operands[_MOST_OPERANDS:]
    results = chain(
        _sums(mine, operands) if _ADDS.search(claim) else (),
        _differences(mine, operands) if _SUBTRACTS.search(claim) else (),
        _products(mine, claimed, operands, stated),
    )
    for value, unit, text, used in results:
        if mine.agrees_with(replace(unit, value=value, figure=value * unit.figure / (unit.value or 1))):
            return Working(text, tuple(each.line for each in used))
    return None


def _sums(mine: Quantity, operands: Sequence[Figure]) -> Iterator[_Result]:
    for parts in (each for size in (2, 3, 4) for each in combinations(operands, size)):
        if all(each.quantity.is_like(parts[0].quantity) for each in parts):
            text = (
                f"Together, {' and '.join(_named(each, parts) for each in parts)} make {mine.text} in total."
            )
            yield sum(each.quantity.value for each in parts), parts[0].quantity, text, parts


def _differences(mine: Quantity, operands: Sequence[Figure]) -> Iterator[_Result]:
    for pair in permutations(operands, 2):
        high, low = (each.quantity for each in pair)
        if high.is_like(low) and high.value > low.value > 0:
            one, other = (_named(each, pair) for each in pair)
            more, less = f"{one} is {mine.text} more than {other}", f"{other} is {mine.text} less than {one}"
            yield high.value - low.value, high, f"{more}, and {less}.", pair
            if mine.kind == "percent" != high.kind:
                yield 100 * (high.value / low.value - 1), mine, f"{more}.", pair
                yield 100 * (1 - low.value / high.value), mine, f"{less}.", pair


def _products(
    mine: Quantity, claimed: Sequence[Quantity], operands: Sequence[Figure], stated: Sequence[Figure]
) -> Iterator[_Result]:
    for each, factor in product(operands, claimed):
        one = each.quantity
        if factor.kind == "percent":
            yield one.value * factor.value / 100, one, f"{factor.text} of {one.text} is {mine.text}.", [each]
        elif factor.step and not factor.is_like(one) and factor.figure > 1:
            yield (
                one.value * factor.figure,
                one,
                f"{factor.text} times {one.text} is {mine.text} in total.",
                [each],
            )
        for rate in (rate.quantity for rate in stated if rate.line == each.line):
            if rate.kind == factor.kind == "rate":
                text = f"{one.text} {rate.text} is {mine.text} {factor.text}."
                yield one.value * rate.value / factor.value, one, text, [each]


def placed(mine: Quantity, claim: str, question: str, stated: Sequence[Figure]) -> Working | None:
    """Where the asker's own figure, such as "eight months", stands against a limit that the source sets."""
    claimed = [each for each in quantities(claim) if each != mine]
    is_asked = any(map(mine.agrees_with, quantities(question)))
    for each in stated:
        limit = each.quantity
        if not (mine.step and limit.step and mine.is_like(limit)):
            continue
        is_less = mine.value < limit.value
        is_repeated = any(other.agrees_with(limit) for other in claimed)
        if is_asked and (mine.is_within(limit) or is_repeated):
            return Working(f"{mine.text} is {'less' if is_less else 'more'} than {limit.text}.", (each.line,))
    return None


def compared(claim: str, core: Sequence[Figure]) -> list[Working]:
    """Which of two things that the claim names has the higher figure."""
    said = set(terms(claim))
    named = [each for each in core if each.quantity.step and said & set(terms(each.owner))]
    workings = []
    for pair in permutations(named[:_MOST_OPERANDS] if _COMPARES.search(claim) else (), 2):
        more, less = pair
        is_pair = more.column == less.column and more.owner != less.owner
        if is_pair and more.quantity.is_like(less.quantity) and more.quantity.value > less.quantity.value:
            high, low = (_named(each, pair) for each in pair)
            workings.append(
                Working(
                    f"{high} is higher than {low}, and {low} is lower than {high}.", (more.line, less.line)
                )
            )
    return workings[:2]


def counted(mine: Quantity, core: Sequence[int], outline: Outline) -> Working | None:
    """A list, or a series in one sentence, with as many items as the claim says."""
    if mine.kind != "number" or mine.loose or mine.value < 2:
        return None
    for at in outline.in_context(core):
        items = [n for n in range(at, min(at + 100, len(outline.lines))) if outline.lines[n].lead_in == at]
        marked = [n for n in items if markup.ITEM.match(outline.lines[n].excerpt.quote)]
        if len(marked) == mine.value:
            return Working("", (at, *marked))
        if any(
            each[0].count(", ") + 2 - each[0].endswith((", and ", ", or ")) == mine.value
            for each in _SERIES.finditer(outline.lines[at].reading)
        ):
            return Working("", (at,))
    return None


def _named(figure: Figure, among: Sequence[Figure]) -> str:
    """With whose it is, where that tells it from the others."""
    text = figure.quantity.text
    if figure.column and len({each.owner for each in among}) == 1:
        return f"the {figure.column} ({text})"
    if not figure.owner or len({each.owner for each in among}) == 1:
        return text
    return (
        f"the {figure.column} of {figure.owner} ({text})"
        if figure.column.strip()
        else f"{figure.owner} ({text})"
    )
