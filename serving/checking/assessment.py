"""What speaks for and against one claim? Nothing here depends on a fitted weight or a threshold."""

from collections.abc import Collection
from dataclasses import dataclass
from itertools import pairwise

from serving.checking.calibration import Signs
from serving.checking.claims import Claim
from serving.checking.details import Objection, objection, share_held
from serving.checking.entailment import CERTAIN, ClaimTooLong, Entailment
from serving.checking.markup import PRONOUN
from serving.checking.parties import other_parties
from serving.checking.selection import Selection, select, with_antecedents
from serving.checking.sources import Sources
from serving.checking.words import stems, subject, terms

# Log odds (88%) at which a few lines have settled the matter, and the wider window is not read.
_SETTLED = 2.0
# Shared words can tip a doubtful model, but cannot overrule one that denies the claim.
_DENIED = 0.5
# Inference models also "contradict" a claim about something else, so the source must share this much of it.
_SAME_MATTER = 0.5
_NOTHING = Signs(-CERTAIN, 0, 0, refused=True)


@dataclass(frozen=True)
class Assessment:
    """`claim` is the wording that was judged, and `read` the lines on which the model thought best of it."""

    claim: str
    signs: Signs
    objection: Objection | None
    selection: Selection
    read: tuple[int, ...] = ()
    barred: Collection[str] = ()


def assess(claim: Claim, question: str, sources: Sources, model: Entailment) -> Assessment:
    barred = other_parties([claim.resolved or claim.text, claim.setting, question], sources)
    selection = select(claim.text, claim.setting, sources, barred)
    if not selection.core:
        refusal = Objection("unsupported", "No source speaks of this.")
        return Assessment(claim.text, _NOTHING, refusal, selection)
    text = _wording(claim, selection, sources)
    if text != claim.text:
        selection = select(text, claim.setting, sources, barred)
    refusal_by_rule = objection(text, question, selection, sources, barred)
    read = tuple(with_antecedents(selection.core, sources))
    try:
        opinion = model.weigh(sources.premise(read), text)
    except ClaimTooLong as error:
        return Assessment(text, _NOTHING, Objection("unsupported", error.message), selection)
    if not refusal_by_rule and opinion.support < _SETTLED and len(selection.window) > len(read):
        wider = model.weigh(sources.premise(selection.window), text)
        if wider.support > opinion.support:
            opinion, read = wider, selection.window
    against = refusal_by_rule or (_denial(text, selection, sources) if opinion.denial > _DENIED else None)
    wanted, pairs = terms(text), set(pairwise(stems(text)))
    held = sources.terms_of(selection.core)
    signs = Signs(
        support=opinion.support,
        words=sum(term in held for term in wanted) / max(len(wanted), 1),
        pairs=len(pairs.intersection(pairwise(stems(sources.premise(selection.window)))))
        / max(len(pairs), 1),
        refused=against is not None,
    )
    return Assessment(text, signs, against, selection, read, barred)


def _wording(claim: Claim, selection: Selection, sources: Sources) -> str:
    """Leave a pronoun alone where the source's own subject was just mentioned, as it may well mean that."""
    nearest = sources.lines[selection.core[0]].reading
    about = set(terms(subject(nearest)))
    was_mentioned = about and about <= set(terms(claim.setting)) and not PRONOUN.match(nearest)
    return claim.text if was_mentioned else claim.resolved or claim.text


def _denial(claim: str, selection: Selection, sources: Sources) -> Objection:
    nearest = max(selection.core, key=lambda at: share_held(claim, at, sources))
    if share_held(claim, nearest, sources) >= _SAME_MATTER:
        return Objection("contradicted", "The source says otherwise.", nearest)
    return Objection("unsupported", "The sources do not say this.")
