"""Chooses the lines that a claim is judged against: a few that hold its words, and their passage."""

import heapq
import re
from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise

from citewell.text import markup
from citewell.text.quantities import quantities
from citewell.text.words import capitalised, stem, stems, terms, words
from serving.checking.outline import Line, Outline
from serving.checking.subjects import heading_terms

# These follow from the time allowed for a sentence, and were not fitted to labels.
_CANDIDATES = 40
_MOST_IN_CORE = 4
_WINDOW_BYTES = 800
# A further line joins the core when it brings this share of the claim's words, by weight.
_LEAST_GAIN = 0.1
# Words from around the claim, and lines beside a chosen one, count for this much of a direct match.
_INDIRECT = 0.25
# Two sentences come from one template when this share of their words is the same.
_ALIKE = 0.6
_CLAUSE_END = re.compile(r"[,;:]|\b(?:and|but|while|whereas|than)\b")


@dataclass(frozen=True)
class Selection:
    """Each is best first. `core` holds the claim's words between its lines, and `window` begins with it."""

    core: tuple[int, ...] = ()
    window: tuple[int, ...] = ()
    ranked: tuple[int, ...] = ()


def select(claim: str, setting: str, outline: Outline) -> Selection:
    """`setting` is the question and whatever else says what the claim is about."""
    relevance, held = _relevance(claim, setting, outline)
    barred = _other_parties([claim, setting], list(relevance), outline)
    ranked = [at for at in relevance if outline.lines[at].section.document not in barred]
    if not ranked:
        return Selection()
    ranked.sort(key=lambda at: (-relevance[at], at))
    core = [ranked[0]]
    weights = {term: outline.weight(term) for term in terms(claim)}
    while True:
        joinable = [at for at in ranked if at not in core and _may_join(at, core, claim, held, outline)]
        covered = set().union(*(held[at] for at in core))
        gains = {at: sum(weights[term] for term in held[at] - covered) for at in joinable}
        least = _LEAST_GAIN * sum(weights.values())
        useful = [
            at
            for at in joinable
            if gains[at] >= least > 0 or any(term[0].isdigit() for term in held[at] - covered)
        ]
        if not useful or len(core) == _MOST_IN_CORE:
            break
        core.append(max(useful, key=lambda at: gains[at] + _INDIRECT * relevance[at] * sum(weights.values())))
    window = _widen(claim, core, {at: relevance[at] for at in joinable}, outline)
    return Selection(tuple(core), tuple(window), tuple(ranked))


def _relevance(claim: str, setting: str, outline: Outline) -> tuple[dict[int, float], dict[int, set[str]]]:
    """The likeliest lines, and which of the claim's terms each holds, a figure in any spelling."""
    wanted = {term: outline.weight(term) for term in terms(claim)}
    hints = {term: _INDIRECT * outline.weight(term) for term in terms(setting) if term not in wanted}
    scores: dict[int, float] = defaultdict(float)
    for term, weight in (hints | wanted).items():
        for at in outline.holders.get(term, ()):
            scores[at] += weight
    titled = {
        each: sum(w for t, w in (hints | wanted).items() if t in each.terms) for each in outline.sections
    }
    candidates = heapq.nlargest(
        _CANDIDATES,
        range(len(outline.lines)),
        key=lambda at: scores[at] + titled[outline.lines[at].section] / 2,
    )
    pairs, figures = set(pairwise(stems(claim))), [each for each in quantities(claim) if not each.loose]
    said = set(hints | wanted if figures else wanted)
    relevance, held = {}, {}
    for at in candidates:
        line = outline.lines[at]
        agreed = [each.text for each in figures if any(map(each.agrees_with, line.quantities))]
        own = line.terms.union(*map(terms, agreed))
        around = outline.terms_of(outline.in_context([at])) - own
        held[at] = set(wanted) & (own | around)
        weight = sum(w * (1 if t in own else 0.5 * (t in around)) for t, w in (hints | wanted).items())
        in_order = len(pairs.intersection(pairwise(stems(line.reading)))) / max(len(pairs), 1)
        # The row or term that is named counts for more than one that holds the claim's figure.
        is_named = bool(line.cells) and set() < set(terms(line.cells[0][1])) <= said
        is_named |= frozenset() < _defines(line, outline) <= wanted.keys()
        is_named |= bool(line.cells) and any(q.is_within(limit) for q in figures for limit in line.quantities)
        relevance[at] = (weight / (sum(wanted.values()) or 1) + in_order / 2 + is_named) / (
            1 + line.is_heading
        )
    return relevance, held


def _may_join(at: int, core: list[int], claim: str, held: dict[int, set[str]], outline: Outline) -> bool:
    """Rows are read together only if the claim names each, and passages only if they share a subject."""
    line, chosen = outline.lines[at], [outline.lines[each] for each in core]
    if rows := [each for each in chosen if line.cells and each.cells and each.section is line.section]:
        said = set(terms(claim))
        columns = zip(line.cells, rows[0].cells, strict=False)
        labels = [(set(terms(mine)) & said, set(terms(theirs)) & said) for (_, mine), (_, theirs) in columns]
        return any(mine - theirs and theirs - mine for mine, theirs in labels)
    covered = set().union(*(held[each] for each in core))
    names = capitalised(line.reading.partition(" ")[2]) & outline.terms_of(core)
    clauses = [set(terms(clause)) for clause in _CLAUSE_END.split(claim)]
    has_own_clause = any(len(each) > 1 and each & held[at] and not each & covered for each in clauses)
    if any(each.section is line.section for each in chosen):
        # The items of one list say nothing of another list's lead-in.
        lists = [each.lead_in for each in chosen]
        own = at if at + 1 < len(outline.lines) and outline.lines[at + 1].lead_in == at else line.lead_in
        return own is None or None in lists or own in lists or has_own_clause
    return bool(held[at] and (held[at] & covered or names)) or has_own_clause


def _defines(line: Line, outline: Outline) -> frozenset[str]:
    """The term that this line is indented under, as in a list of options."""
    above = None if line.lead_in is None else outline.lines[line.lead_in]
    is_term = above and not above.reading.endswith(":") and not markup.ITEM.match(line.excerpt.quote)
    return above.terms if above and is_term else frozenset()


def _widen(claim: str, core: list[int], related: dict[int, float], outline: Outline) -> list[int]:
    """The rest of the passage, nearest first, and related lines from elsewhere, as far as there is room."""
    priority = defaultdict(float, related)
    for at in core:
        for other in range(max(at - _CANDIDATES, 0), min(at + _CANDIDATES, len(outline.lines))):
            line = outline.lines[other]
            if other != at and line.section is outline.lines[at].section and not line.cells:
                priority[other] += _INDIRECT / abs(other - at)
    is_about_a_term = frozenset() < _defines(outline.lines[core[0]], outline) <= set(terms(claim))

    def is_entry(line: Line) -> bool:
        """Another row, or another term's definition, is where a wrong value would come from."""
        return bool(
            line.cells or (is_about_a_term and _defines(line, outline) and line.lead_in not in window)
        )

    window = outline.in_context(core)
    seen = {outline.lines[at].reading for at in window}
    room = _WINDOW_BYTES - sum(len(reading.encode()) for reading in seen)
    for at in sorted(priority, key=lambda at: (-priority[at], at)):
        line = outline.lines[at]
        added = [each for each in outline.in_context([at]) if each not in window]
        size = sum(len(outline.lines[each].reading.encode()) for each in added)
        if size <= room and not (line.reading in seen or line.is_heading or is_entry(line)):
            window += added
            seen.add(line.reading)
            room -= size
    return window


def _other_parties(texts: list[str], candidates: list[int], outline: Outline) -> set[str]:
    """The documents that are like one about the party named, but are about another.

    Contracts made from one template say the same things of different parties. A model shown two of them
    takes the name from one and the figure from the other, so it is never shown the wrong one.
    """
    vocabulary: dict[str, set[str]] = defaultdict(set)
    for line in outline.lines:
        vocabulary[line.section.document] |= line.terms
    for section in outline.sections:
        vocabulary[section.document] |= section.terms
    lines: dict[str, list[Line]] = defaultdict(list)
    for at in candidates:
        lines[outline.lines[at].section.document].append(outline.lines[at])
    common = {stem(word) for at in candidates for word in words(outline.lines[at].reading) if word.islower()}
    owners = {
        document: heading_terms("".join(own[0].section.headings[:1])) - common
        for document, own in lines.items()
    }
    named = next(filter(None, (set(terms(text)) & set().union(*owners.values()) for text in texts)), set())
    return {
        other
        for other in lines
        for document in lines
        if owners[document] & named and not vocabulary[other] & named and owners[other] - vocabulary[document]
        if _are_alike(lines[document], lines[other])
    }


def _are_alike(these: list[Line], those: list[Line]) -> bool:
    titles = [
        set(terms(" ".join(each[0].section.headings[:1]))) - {"md", "txt", "pdf"} for each in (these, those)
    ]
    mine, theirs = ([{t for t in line.terms if t.isalpha()} for line in each] for each in (these, those))
    return bool(titles[0] & titles[1]) or any(
        len(a & b) >= _ALIKE * len(a | b) > 0 for a in mine for b in theirs
    )
