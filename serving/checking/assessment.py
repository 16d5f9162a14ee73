"""Gathers the signs for and against one claim. Nothing here depends on a fitted weight."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise

from citewell.records.checks import Verdict
from citewell.text.quantities import Quantity
from citewell.text.words import stem, stems, terms
from serving.checking.arithmetic import Figure
from serving.checking.calibration import Signs
from serving.checking.claims import Claim
from serving.checking.entailment import CERTAIN, ClaimTooLong, Entailment, Opinion
from serving.checking.figures import SAME_MATTER, Figures, compare_figures, share_held
from serving.checking.outline import Outline
from serving.checking.premises import premise
from serving.checking.selection import Selection, select
from serving.checking.wording import NEGATION, dropped_condition, hardened, topic_terms, unknown_names

# A claim is a near quote of a line that holds this share of its words.
_NEAR_QUOTE = 0.8
# The chance at which a model's denial is called a contradiction, and at which it overrules a "Yes" or "No".
_DENIED, _FIRMLY_DENIED = 0.5, 0.9
# The quick model's log odds that settle a claim, and those that settle one with this share of its word pairs
# in the source. Lower ones passed false claims of the everyday set.
_SURE, _SURE_OF_A_QUOTE, _QUOTED_PAIRS = 5.0, 3.0, 0.85
# What the larger model typically says of such a claim.
_SETTLED = 6.0
_ADDRESS = re.compile(r"https?://[^\s<>()\[\]\"`]*[\w/]")


@dataclass(frozen=True)
class Objection:
    """Why a claim fails, if it does. `line` is the one that contradicts it."""

    verdict: Verdict
    reason: str
    line: int | None = None


@dataclass(frozen=True)
class Reading:
    """A claim as it is put to a model, with the lines chosen for it and what code made of its figures."""

    claim: Claim
    about: str
    selection: Selection
    figures: Figures
    outline: Outline
    _opinions: dict[tuple[int, str], Opinion] = field(default_factory=dict)

    def weigh(self, model: Entailment, lines: Sequence[int]) -> Opinion:
        worked = [each.text for each in self.figures.workings if each.text and set(each.lines) <= set(lines)]
        text = " ".join([premise(lines, self.about, self.outline), *worked])
        if (opinion := self._opinions.get((id(model), text))) is None:
            opinion = self._opinions[id(model), text] = model.weigh(text, self.figures.claim)
        return opinion.reversed() if self.claim.no and self.claim.text == self.claim.asked else opinion

    @cached_property
    def nearest(self) -> tuple[int, float]:
        """The line that holds the most of the claim's words, and its share of them."""
        shares = {at: share_held(self.figures.claim, at, self.outline) for at in self.selection.core}
        return max(shares.items(), key=lambda each: each[1])

    @property
    def core(self) -> list[int]:
        operands = (at for each in self.figures.workings for at in each.lines)
        return self.outline.in_context([*self.selection.core, *operands])

    @property
    def window(self) -> list[int]:
        return list(dict.fromkeys([*self.core, *self.selection.window]))


@dataclass(frozen=True)
class Assessment:
    signs: Signs
    objection: Objection
    reading: Reading | None = None


def assess(
    claim: Claim, question: str, outline: Outline, model: Entailment, quick: Entailment | None
) -> Assessment:
    """`quick` reads the few nearest lines, and `model` the passage around them."""
    text, setting = claim.resolved or claim.text, f"{claim.setting} {question}"
    selection = select(text, setting, outline)
    if not selection.core:
        return _refused(Objection("unsupported", "No source speaks of this."))
    figures = compare_figures(text, question, selection, outline)
    if figures.changed:
        return _refused(_changed(*figures.changed))
    reading = Reading(claim, f"{text} {question}", selection, figures, outline)
    try:
        if all(_says_otherwise(claim, each) for each in (quick, model) if each):
            return _refused(Objection("unsupported", "Its “Yes” or “No” does not fit what follows."))
        return _weigh(reading, question, model, quick)
    except ClaimTooLong as error:
        return _refused(Objection("unsupported", error.message))


def _weigh(reading: Reading, question: str, model: Entailment, quick: Entailment | None) -> Assessment:
    signs, doubt = _wording(reading)
    objection = Objection("unsupported", doubt or "The sources do not say this.")
    if quick:
        first = reading.weigh(quick, reading.core)
        signs = replace(signs, denial=first.against)
        known = reading.outline.terms_of(reading.window).union(terms(question))
        adds_nothing = known.issuperset(topic_terms(reading.figures.claim))
        enough = _SURE_OF_A_QUOTE if adds_nothing and signs.pairs >= _QUOTED_PAIRS else _SURE
        if first.support >= enough and not (signs.absent or signs.altered or signs.unconditional):
            return Assessment(replace(signs, support=_SETTLED), objection, reading)
    opinion = reading.weigh(model, reading.window)
    nearest, share = reading.nearest
    if opinion.denial > _DENIED and reading.figures.misplaced:
        objection = _changed(*reading.figures.misplaced)
    # Inference models also "contradict" a claim about something else, which is merely left open.
    elif opinion.denial > _DENIED and share >= SAME_MATTER:
        objection = Objection("contradicted", "The source says otherwise.", nearest)
    support = opinion.support
    # With no word in common, the larger model finds "Water is wet" in a contract for cleaning.
    is_far = reading.outline.terms_of(reading.window).isdisjoint(terms(reading.figures.claim))
    if is_far and quick and reading.weigh(quick, reading.window).support < _SURE:
        support = min(support, 0)
    signs = replace(signs, support=support, contradicted=objection.verdict == "contradicted")
    return Assessment(signs, objection, reading)


def unknown_address(sentence: str, outline: Outline) -> Assessment | None:
    """A model is shown a link's text only, so code compares where it leads."""
    for address in _ADDRESS.findall(sentence):
        if not any(address.rstrip("/") in each.text for each in outline.evidence):
            return _refused(Objection("unsupported", f"The sources do not give the address “{address}”."))
    return None


def _wording(reading: Reading) -> tuple[Signs, str | None]:
    """The signs that need no model, and the most telling fault that they show."""
    outline, figures, claim = reading.outline, reading.figures, reading.figures.claim
    nearest, share = reading.nearest
    source = " ".join(outline.lines[at].whole for at in sorted(outline.in_context([nearest])))
    read = premise(reading.window, reading.about, outline)
    pairs = set(pairwise(stems(claim)))
    names = [name for name in unknown_names(claim, read) if not outline.knows(stem(name))]
    condition = dropped_condition(claim, outline.lines[nearest].whole) if share >= _NEAR_QUOTE else None
    is_negated = bool(NEGATION.search(claim)) != bool(NEGATION.search(source))
    signs = Signs(
        pairs=len(pairs.intersection(pairwise(stems(read)))) / max(len(pairs), 1),
        absent=bool(names or figures.missing),
        altered=bool(figures.misplaced)
        or (share >= SAME_MATTER and hardened(claim, source))
        or (share >= _NEAR_QUOTE and is_negated),
        unconditional=bool(condition),
    )
    if figures.missing:
        return signs, f"The sources do not give “{figures.missing.text}” for this."
    if condition:
        return signs, f"It leaves out the source's “{condition}”."
    return signs, f"The sources do not mention “{names[0]}”." if names else None


def _says_otherwise(claim: Claim, model: Entailment) -> bool:
    """Whether the rest of the sentence gives the other answer than its "Yes" or "No"."""
    if not claim.asked or claim.asked == claim.text:
        return False
    opinion = model.weigh(claim.text, claim.asked)
    return (opinion.reversed() if claim.no else opinion).denial > _FIRMLY_DENIED


def _changed(mine: Quantity, theirs: Figure) -> Objection:
    return Objection(
        "contradicted", f"The source says “{theirs.quantity.text}”, not “{mine.text}”.", theirs.line
    )


def _refused(objection: Objection) -> Assessment:
    return Assessment(
        Signs(-CERTAIN, refused=True, contradicted=objection.verdict == "contradicted"), objection
    )
