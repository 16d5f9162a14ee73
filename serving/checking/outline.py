"""Cuts evidence into lines (sentences, list items and table rows), each under its headings and lead-in."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

from citewell.records.checks import Excerpt
from citewell.text import markup
from citewell.text.glossary import NO_GLOSSARY, Glossary
from citewell.text.quantities import Quantity, quantities
from citewell.text.rows import Row, find_rows
from citewell.text.sentences import split_sentences
from citewell.text.words import has_verb, terms

# Text with no full stops is cut here, in characters, so that any two pieces fit a model's input.
LONGEST_LINE = 700
# Past this it is no sentence, but text that lost its punctuation.
_LONGEST_SENTENCE = 3000
_LONGEST_LABEL = 80
# This many strings in a row, each one sentence with no title, are a document that the caller has split.
_SPLIT_DOCUMENT = 4
_POINTS_BACK = re.compile(r"(?:it|its|he|his|she|her|they|their|this|these|such)\b", re.IGNORECASE)
_UNDERLINE = re.compile(r"[ \r]*\n([=~^-])\1{2}")
_MARKUP = re.compile(r"\]\([^()\s]*\)|</?\w+>")
_CAMEL = re.compile(r"(?<=[a-z]{2})(?=[A-Z][a-z])")


@dataclass(frozen=True)
class Evidence:
    """A passage, with the title and headings above it. Passages of one document share `document`."""

    text: str
    context: str = ""
    document: str = ""


@dataclass(frozen=True, eq=False)
class Section:
    """Lines that stand together under the same title and headings."""

    document: str
    headings: tuple[str, ...]

    @cached_property
    def terms(self) -> frozenset[str]:
        return frozenset(terms(" ".join(self.headings)))


@dataclass(frozen=True)
class Line:
    """`lead_in` is the line that this one completes, and `antecedent` the one that its pronoun points at.

    A long sentence makes several lines, and each has the `whole` of it, whose conditions bind every part.
    `cells` are a table row's column names and values.
    """

    excerpt: Excerpt
    section: Section
    terms: frozenset[str]
    whole: str
    lead_in: int | None = None
    antecedent: int | None = None
    cells: tuple[tuple[str, str], ...] = ()
    is_heading: bool = False

    @cached_property
    def reading(self) -> str:
        if self.cells:
            return ", ".join(" ".join(cell).strip() for cell in self.cells)
        return markup.plain(self.excerpt.quote)

    @cached_property
    def quantities(self) -> list[Quantity]:
        return quantities(self.reading)


class Outline:
    """Lines are known by their position in `lines`, which is reading order."""

    def __init__(self, evidence: Sequence[Evidence], glossary: Glossary = NO_GLOSSARY) -> None:
        self.evidence, self._glossary = evidence, glossary
        self.lines: list[Line] = []
        pieces = [(at, list(_pieces(each))) for at, each in enumerate(evidence) if each.text.strip()]
        for is_lone, group in groupby(
            pieces, lambda each: len(each[1]) == 1 and not evidence[each[0]].context
        ):
            run = list(group)
            shared = Section(f"\0{run[0][0]}", ()) if is_lone and len(run) >= _SPLIT_DOCUMENT else None
            for at, own in run:
                self._add(at, own, None if evidence[at].document else shared)
        self.sections = list(dict.fromkeys(line.section for line in self.lines))
        self.holders: dict[str, list[int]] = defaultdict(list)
        for at, line in enumerate(self.lines):
            for term in line.terms:
                self.holders[term].append(at)
        self._known = set(self.holders).union(*(section.terms for section in self.sections))

    def knows(self, term: str) -> bool:
        return term in self._known

    def weight(self, term: str) -> float:
        """Rare words tell lines apart."""
        return math.log(1 + (len(self.lines) + 1) / (len(self.holders.get(term, ())) + 1))

    def in_context(self, chosen: Iterable[int]) -> list[int]:
        """These lines, then the lead-ins and antecedents without which they cannot be followed."""
        lines = list(dict.fromkeys(chosen))
        needed = [each for at in lines for each in (self.lines[at].lead_in, self.lines[at].antecedent)]
        return list(dict.fromkeys([*lines, *(at for at in needed if at is not None)]))

    def terms_of(self, chosen: Iterable[int]) -> set[str]:
        """The terms of these lines and of their titles and headings."""
        return {term for at in chosen for term in self.lines[at].terms | self.lines[at].section.terms}

    def in_own_terms(self, sentence: str, *around: str) -> list[str]:
        """The texts, with each glossary term put as the line that is most like the sentence puts it."""
        texts = [sentence, *around]
        mentions = [each for text in texts for each in self._glossary.mentions(text)]
        if not mentions:
            return texts
        rest = set(terms(sentence)).difference(*(terms(each.said) for each in mentions))
        nearest = [
            max(lines, key=lambda each: len(rest & each[0].terms))[1]
            for meaning in dict.fromkeys(each.form.meaning for each in mentions)
            if (lines := self._saying.get(meaning))
        ]
        return [self._glossary.reworded(text, nearest) for text in texts]

    @cached_property
    def _saying(self) -> dict[str, list[tuple[Line, str]]]:
        """By each meaning of the glossary, the lines that have it in some form, and the words that do."""
        saying = defaultdict(list)
        above = {each: [*self._glossary.mentions("\n".join(each.headings))] for each in self.sections}
        for line in self.lines:
            for mention in (*self._glossary.mentions(line.reading), *above[line.section]):
                saying[mention.form.meaning].append((line, mention.said))
        return saying

    def _add(self, position: int, pieces: list[tuple[Row, str]], shared: Section | None) -> None:
        evidence = self.evidence[position]
        text, context = (
            evidence.text,
            [each for each in evidence.context.split("\n") if not markup.cells(each)],
        )
        section = shared or Section(evidence.document or f"\0{position}", tuple(filter(None, context)))
        headings: dict[int, str] = {}
        lead_in: int | None = None
        for (start, end, values, names), whole in pieces:
            at, quote = len(self.lines), text[start:end]
            if (values and values == names) or not any(map(str.isalnum, _MARKUP.sub("", quote))):
                continue
            if level := 0 if values else _heading_level(quote, text, start, end):
                headings = {above: each for above, each in headings.items() if above < level}
                headings[level] = markup.plain(quote).lstrip("#")
                section = Section(section.document, (*filter(None, context), *headings.values()))
            opens_line = not text[max(start - 40, 0) : start].rpartition("\n")[2].strip()
            is_under = lead_in is not None and (
                values or markup.ITEM.match(quote) or not opens_line or text[start - 1] in " \t"
            )
            if level or not is_under:
                lead_in = None
            follows = at and self.lines[-1].section is section and not self.lines[-1].is_heading
            named = [" ".join(_CAMEL.sub(" ", name).replace("_", " ").split()) for name in names]
            cells = tuple(
                (name, value)
                for name, value in zip([*named, *[""] * len(values)], values, strict=False)
                if value
            )
            self.lines.append(
                Line(
                    Excerpt(evidence=position, start=start, end=end, quote=quote),
                    section,
                    frozenset(terms(" ".join(map(" ".join, cells)) or _MARKUP.sub(" ", quote))),
                    whole or quote,
                    lead_in,
                    at - 1 if follows and _POINTS_BACK.match(quote) else None,
                    cells,
                    bool(level),
                )
            )
            if not (level or values) and _leads_in(quote, text, start, end):
                lead_in = at


def _heading_level(quote: str, text: str, start: int, end: int) -> int:
    """0 for no heading. Those that state no level come below those that do."""
    if quote.startswith("#") and (marks := re.match(r"#{1,6}(?=\s|(?<=##)\w)", quote)):
        return len(marks[0])
    if len(quote) > _LONGEST_LABEL:
        return 0
    if underline := _UNDERLINE.match(text, end):
        return 1 if underline[1] == "=" else 2
    if start == 0 and text.startswith("\n\n", end) and not (has_verb(quote) or quote.endswith(":")):
        return 1
    return 7 if markup.is_heading(quote) and not quote.rstrip("*_").endswith(".") else 0


def _leads_in(quote: str, text: str, start: int, end: int) -> bool:
    """It ends its line, and announces a list or is a term whose definition is indented below it."""
    below = re.match(r"[ \r]*\n\s*?([ \t]*)(\S.{0,8})", text[end : end + 60])
    if below is None:
        return False
    if quote.rstrip("*_ ").endswith(":"):
        return True
    is_open = quote[-1] not in ".!?" and not markup.ITEM.match(quote)
    is_term = below[1] and text[start - 1 : start] in ("", "\n") and len(quote) <= _LONGEST_LABEL
    return is_open and bool(is_term or markup.ITEM.match(below[2]))


def _pieces(evidence: Evidence) -> Iterator[tuple[Row, str]]:
    """Rows, and sentences as rows with no cells, each with the sentence that it was cut from, if it was."""
    text, reached = evidence.text, 0
    header = markup.cells(evidence.context.rpartition("\n")[2])
    for row in [*find_rows(text, header), Row(len(text), len(text), ())]:
        for first, last in split_sentences(text[reached : row.start]):
            start, end = reached + first, reached + last
            whole = text[start:end] if LONGEST_LINE < end - start <= _LONGEST_SENTENCE else ""
            while end - start > LONGEST_LINE:
                reach = start + LONGEST_LINE
                breaks = (text.rfind(mark, start + LONGEST_LINE // 2, reach) for mark in ("; ", ", ", " "))
                cut = next((at + 1 for at in breaks if at > 0), reach)
                yield Row(start, cut, ()), whole
                start = cut + (text[cut] == " ")
            yield Row(start, end, ()), whole
        if row.cells:
            yield row, ""
        reached = row.end
