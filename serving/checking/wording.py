"""Signs in the wording that a claim says more than its source. Only `dropped_filter` is a veto."""

import re

from citewell.text.quantities import quantities
from citewell.text.words import FUNCTION_WORDS, stem, terms, words
from serving.checking.filters import Filters

NEGATION = re.compile(
    r"\b(?:not(?! (?:only|just)\b)|no(?!\.? ?\d|,)|never|neither|nor|none|nothing|nobody|cannot|nicht|nie"
    r"|kein\w{0,2})\b|n['’]t\b|[不没未]",
    re.IGNORECASE,
)
_CONDITION = re.compile(
    r"\b(?:unless|except|only (?:if|when|after|where|with)|provided,? (?:however, )?that|on condition that"
    r"|(?:as|so) long as|(?<!\bis )(?<!\bare )(?<!\bbe )subject to|(?<!\beven )(?<!\bas )if"
    r"(?! (?:you (?:want|wish|choose|prefer|would like)|desired)\b)|up to|at (?:most|least)"
    r"|es sei denn,?|sofern|außer)\b",
    re.IGNORECASE,
)
_ANY_CONDITION = re.compile(
    r"\b(?:unless|except\w*|only|provided|conditions?|long as|subject to|if|when|where|until|without|after"
    r"|before|once|otherwise|generally|normally|usually|by default|in some|in certain|but|wenn|up to|most"
    r"|least|or (?:more|less|\w+er)|than|max\w*|minimum|cap\w*|limit\w*|as (?:much|many))\b",
    re.IGNORECASE,
)
_DUTY = re.compile(r"\b(?:must|shall|ha(?:ve|s) to|required|obliged|mandatory|always)\b", re.IGNORECASE)
_CHOICE = re.compile(r"\b(?:may|can|might|could|should|encouraged|recommended|optional)\b(?! ?(?:not|only))")
_CAPTION = re.compile(r"^[^:.]{1,50}: ")
_SHORTEST_CLAUSE = 3
# Names match on this many letters, so that "Canadian" is found in a source that says "Canada".
_NAME_PREFIX = 4


def topic_terms(text: str) -> list[str]:
    """The terms that are no part of a figure, its unit or a date."""
    letters = list(text)
    for each in quantities(text):
        letters[each.start : each.end] = " " * len(each.text)
    return terms("".join(letters))


def unknown_names(claim: str, known: str) -> list[str]:
    """The claim's capitalised words that the `known` text lacks, other than those that open it."""
    theirs = words(known.replace(".", ""))
    prefixes = {word[:size].lower() for word in (*theirs, *words(known)) for size in (3, _NAME_PREFIX)}
    initials = "".join(
        word[0].upper() for word in (*theirs, *words(claim)) if word.lower() not in FUNCTION_WORDS
    )
    topics = set(topic_terms(claim))
    return [
        word
        for part in re.split(r"[:\"“(] ?|[.!?] ", _CAPTION.sub("", claim))
        for word in words(part)[1:]
        if word[0].isupper() and len(word) > 1 and stem(word) in topics
        if word[:_NAME_PREFIX].lower() not in prefixes and word.removesuffix("s") not in initials + known
    ]


def dropped_condition(claim: str, source: str) -> str | None:
    """A condition or bound of the source that a claim made of its words has left out."""
    if _found(_ANY_CONDITION, claim) - _found(_ANY_CONDITION, source):
        return None
    wanted = set(terms(claim))
    for found in _CONDITION.finditer(source):
        before, after = source[: found.start()], source[found.end() :]
        condition = re.split(r"(?<=\w)[,;)](?!\d)", after)[0]
        if found[0].lower() in claim.lower():
            continue
        if found[0].lower().startswith(("up", "at")):
            bounded = [each for each in quantities(after[:40]) if each.start < 2]
            if bounded and any(each.agrees_with(bounded[0]) for each in quantities(claim)):
                return f"{found[0]} {bounded[0].text}"
            continue
        own = set(terms(condition)) - set(terms(before + after[len(condition) :]))
        # A condition binds only its own side of a semicolon. One that follows its clause binds that clause.
        lead = terms(before.rpartition(";")[2])
        bound = set(lead if len(lead) >= _SHORTEST_CLAUSE else lead + terms(after.partition(";")[0]))
        if not own & wanted and len(wanted & bound) > len(wanted) / 2:
            return found[0] + condition.rstrip(".")
    return None


def dropped_filter(said: str, row: str) -> str | None:
    """A test in a query's row, such as "status is cancelled", that neither question nor answer has `said`."""
    return Filters(said, row).dropped()


def hardened(claim: str, source: str) -> bool:
    """Whether the claim makes a duty of what the source leaves to choice."""
    is_duty = _DUTY.search(claim) and not NEGATION.search(claim)
    return bool(is_duty and _CHOICE.search(source) and not _DUTY.search(source))


def _found(pattern: re.Pattern[str], text: str) -> set[str]:
    return {found[0].lower() for found in pattern.finditer(text)}
