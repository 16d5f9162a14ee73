"""Finds the source lines that a supported claim needs, and those that disagree with them."""

from collections.abc import Sequence

from citewell.text.words import capitalised, terms
from serving.checking.assessment import Reading
from serving.checking.entailment import Entailment
from serving.checking.outline import Evidence, Outline
from serving.checking.subjects import disagree

# In log odds: fewer lines will do if they cost the model less than the first, or leave it at the second.
_SLACK, _ENOUGH = 1.0, 2.0
_MOST_CONFLICTS = 3


def fewest_lines(reading: Reading, model: Entailment, support: float) -> list[int]:
    """Take lines, best first, until they suffice; then drop each one that the rest can do without.

    `support` is what this model made of the claim. An item keeps its lead-in, and a result its operands.
    """
    outline, claim = reading.outline, reading.figures.claim
    core, window = reading.core, reading.window
    if support <= 0:
        # A doubtful model would as soon do without the lines whose words carried the claim.
        return sorted(core)
    needed = min(support - _SLACK, _ENOUGH)
    operands = {at for each in reading.figures.workings for at in each.lines}
    details = {term for term in terms(claim) if term[0].isdigit()} | capitalised(claim.partition(" ")[2])
    details &= outline.terms_of(core)

    def suffices(lines: Sequence[int]) -> bool:
        return details <= outline.terms_of(lines) and reading.weigh(model, lines).support >= needed

    size = len(core)
    while size < len(window) and not suffices(window[:size]):
        size += max(1, size // 2)
    kept = window[:size]
    for at in reversed(window[:size]):
        rest = [other for other in kept if other != at]
        is_needed = at in operands or any(outline.lines[other].lead_in == at for other in rest)
        if rest and not is_needed and suffices(rest):
            kept = rest
    lead_ins = (outline.lines[at].lead_in for at in kept)
    return sorted({*kept, *(at for at in lead_ins if at is not None)})


def conflicting_lines(cited: Sequence[int], candidates: Sequence[int], outline: Outline) -> list[int]:
    """For each other document that says otherwise of the same subject, the line that does."""

    def said(at: int) -> Evidence:
        line = outline.lines[at]
        lead_in = "" if line.lead_in is None else outline.lines[line.lead_in].reading
        return Evidence(f"{lead_in} {line.reading}".strip(), "\n".join(line.section.headings))

    own = {outline.lines[at].section.document for at in cited}
    found: dict[str, int] = {}
    for at in candidates:
        document = outline.lines[at].section.document
        if document not in own and document not in found and any(disagree(said(c), said(at)) for c in cited):
            found[document] = at
    return list(found.values())[:_MOST_CONFLICTS]
