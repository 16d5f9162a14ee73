"""Does a claim change a detail of its source: a figure, a date, a unit, a name, a "not" or an "unless"?

Models are most often wrong where a claim is nearly its source's own words, so these are decided by rule.
A rule can only refuse a claim.
"""

import re
from collections.abc import Collection
from dataclasses import dataclass

from citewell.records.checks import Verdict
from serving.checking.parties import names
from serving.checking.quantities import Quantity, quantities
from serving.checking.selection import Selection, with_antecedents
from serving.checking.sources import Sources
from serving.checking.words import terms, words

_NEGATION = re.compile(
    r"\b(?:not(?! (?:only|just)\b)|no(?!\.? ?\d|,)|never|neither|nor|none|cannot|nicht|kein\w{0,2})\b"
    r"|n['’]t\b|[不没未]",
    re.IGNORECASE,
)
_IMPLIED_NEGATION = re.compile(
    r"\b(?:without|non|un(?!der|i[tvfoq])\w{4,}|in(?:eligible|valid|sufficient|effective)|impossible|illegal|"
    r"(?:fail|refus|den[iy]|lack|exclu|prohibit|forbid|bann|barr|avoid|prevent|stop|declin|reject|exempt)\w*|"
    r"free|only|absent|instead|rather|within|at (?:most|least)|up to|cap(?:ped)?|limit\w*|maximum|minimum)\b",
    re.IGNORECASE,
)
_CONDITION = re.compile(
    r"\b(?:unless|except|only (?:if|when|after|where|with)|provided,? (?:however, )?that|on condition that"
    r"|(?:as|so) long as|(?<!\bis )(?<!\bare )(?<!\bbe )subject to|(?<!\beven )(?<!\bas )if)\b",
    re.IGNORECASE,
)
_ANY_CONDITION = re.compile(
    r"\b(?:unless|except\w*|only|provid\w+|conditions?|long as|subject to|if|when|where|until|without|after"
    r"|once|otherwise|generally|normally|usually|by default|in some|in certain|but)\b",
    re.IGNORECASE,
)
_CLAUSE_END = re.compile(r"[,;:()—]|\b(?:but|and|while|whereas|although|because|that|which|who)\b")
# A claim is a near quote of a sentence that holds this share of its words.
_NEAR_QUOTE = 0.8
# Names match on this many letters, so that "Canadian" is found in a source that says "Canada".
_NAME_PREFIX = 4


@dataclass(frozen=True)
class Objection:
    """`line` is the source sentence that the claim departs from."""

    verdict: Verdict
    reason: str
    line: int | None = None


def objection(
    claim: str, question: str, selection: Selection, sources: Sources, barred: Collection[str]
) -> Objection | None:
    return (
        _unknown_name(claim, question, selection, sources, barred)
        or _changed_figure(claim, selection, sources)
        or _changed_polarity(claim, selection.core[0], sources)
        or _dropped_condition(claim, selection.core[0], sources)
    )


def share_held(claim: str, at: int, sources: Sources) -> float:
    """The share of the claim's words, figures aside, that this line and its headings hold."""
    wanted = {term for term in terms(claim) if not term[0].isdigit()}
    return len(wanted & sources.terms_of([at])) / len(wanted) if wanted else 0


def _unknown_name(
    claim: str, question: str, selection: Selection, sources: Sources, barred: Collection[str]
) -> Objection | None:
    shown = sources.premise(selection.window)
    prefixes = {word[:_NAME_PREFIX].lower() for word in words(shown)}
    initials = _initials(shown)
    abbreviations = [word for word in words(shown) if word.isupper() and len(word) > 1]
    for term, name in names(claim, question).items():
        is_known = sources.knows(term) and not sources.documents_with[term].issubset(barred)
        is_shortened = name.isupper() and name in initials
        is_spelled_out = any(name[0] in short and short in _initials(claim) for short in abbreviations)
        if quantities(name):  # A month or a weekday, which has other spellings.
            continue
        if not (is_known or is_shortened or is_spelled_out or name[:_NAME_PREFIX].lower() in prefixes):
            return Objection("unsupported", f"The sources do not mention “{name}”.", selection.core[0])
    return None


def _initials(text: str) -> str:
    return "".join(word[0].upper() for word in words(text) if word not in ("of", "and", "the", "for"))


def _changed_figure(claim: str, selection: Selection, sources: Sources) -> Objection | None:
    claimed = quantities(claim)
    if not claimed:
        return None
    lines = dict.fromkeys([*selection.window, *selection.ranked])
    stated = {at: quantities(sources.premise(with_antecedents([at], sources))) for at in lines}
    shares = {at: share_held(claim, at, sources) for at in lines}
    nearest = max(lines, key=lambda at: shares[at])
    unused = [each for each in stated[nearest] if not any(mine.agrees_with(each) for mine in claimed)]
    for mine in claimed:
        holders = [at for at in lines if any(mine.agrees_with(each) for each in stated[at])]
        rival = next((each for each in unused if _competes(mine, each)), None)
        # The figure may stand in the sources, but in a sentence about something else.
        is_borrowed = shares[nearest] >= _NEAR_QUOTE and all(
            shares[at] < shares[nearest] - 0.2 for at in holders
        )
        if rival and shares[nearest] >= 0.5 and (not holders or is_borrowed):
            return Objection("contradicted", f"The source says “{rival.text}”, not “{mine.text}”.", nearest)
        if not holders and not mine.loose:
            return Objection("unsupported", f"The sources do not give “{mine.text}”.", nearest)
    return None


def _competes(mine: Quantity, theirs: Quantity) -> bool:
    if mine.kind == "number":
        return theirs.kind == "number" and mine.loose == theirs.loose
    return mine.kind == theirs.kind or mine.figure == theirs.figure


def _changed_polarity(claim: str, at: int, sources: Sources) -> Objection | None:
    source = sources.lines[at].reading
    if share_held(claim, at, sources) < _NEAR_QUOTE:
        return None
    if word := _lone_negation(source, claim):
        return Objection("contradicted", f"It leaves out the source's “{word}”.", at)
    if word := _lone_negation(claim, source):
        return Objection("contradicted", f"It adds a “{word}” that the source does not have.", at)
    return None


def _lone_negation(text: str, other: str) -> str | None:
    """A negation in `text` of words that `other` states with nothing negative about it."""
    mine = {found[0].lower() for found in _IMPLIED_NEGATION.finditer(text)}
    if _NEGATION.search(other) or any(f[0].lower() not in mine for f in _IMPLIED_NEGATION.finditer(other)):
        return None
    theirs = set(terms(other))
    for found in _NEGATION.finditer(text):
        negated = terms(_CLAUSE_END.split(text[found.end() :].removeprefix(" true that"))[0])[:3]
        elsewhere = set(terms(text[: found.start()]))
        if negated and sum(term in theirs - elsewhere for term in negated) > len(negated) / 2:
            return "not" if found[0][1:2] in ("'", "’") else found[0]
    return None


def _dropped_condition(claim: str, at: int, sources: Sources) -> Objection | None:
    source = sources.lines[at].reading
    if share_held(claim, at, sources) < _NEAR_QUOTE or _ANY_CONDITION.search(claim):
        return None
    wanted = set(terms(claim))
    for found in _CONDITION.finditer(source):
        condition = re.split(r"[,;)]", source[found.end() :])[0]
        rest = source[: found.start()] + source[found.end() + len(condition) :]
        # A condition binds only its own side of a semicolon.
        bound = source[: found.start()].rpartition(";")[2] + source[found.end() :].partition(";")[0]
        own = set(terms(condition)) - set(terms(rest))
        if own and not own & wanted and len(wanted & set(terms(bound))) > len(wanted) / 2:
            return Objection(
                "unsupported",
                f"It leaves out the source's condition “{found[0]}{condition.rstrip('.')}”.",
                at,
            )
    return None
