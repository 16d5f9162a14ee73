"""Do the sources say this of the one whom the claim names?"""

import re
from collections.abc import Collection

from serving.checking.quantities import quantities
from serving.checking.selection import Selection, with_antecedents
from serving.checking.sources import SAME_MATTER, Objection, Sources
from serving.checking.words import FUNCTION_WORDS, capitalised, stem, subject, terms, words

_POSSESSIVE = re.compile(r"\w+['’]s\b")
# Names match on this many letters, so that "Canadian" is found in a source that says "Canada".
_NAME_PREFIX = 4


def names(claim: str, question: str = "") -> dict[str, str]:
    """Each name's stem and spelling. At a sentence's start, a capital needs a second sign."""
    found = {}
    asked = capitalised(question.partition(" ")[2])
    for part in re.split(r"[:\"“(] ?|[.!?] ", claim):
        tokens = words(part)
        for at, word in enumerate(tokens):
            if word[0].isupper() and word.lower() not in FUNCTION_WORDS and len(word) > 1:
                is_inside = at > 0 or word.isupper() or stem(word) in asked
                if is_inside or _POSSESSIVE.match(part):
                    found[stem(word)] = word
    return found


def unknown_name(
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
            return Objection("unsupported", f"The sources do not mention “{name}”.")
    return None


def borrowed_name(claim: str, selection: Selection, sources: Sources) -> Objection | None:
    """The name stands in one sentence, and what is claimed of it in another, about someone else."""
    named = capitalised(subject(claim)) & sources.proper
    said = set(terms(claim)) - named
    if not (named and said):
        return None
    shares = {at: len(said & sources.lines[at].terms) / len(said) for at in selection.ranked}
    nearest = max(shares, key=lambda at: shares[at])
    theirs = subject(sources.lines[nearest].reading)
    # "The Supplier" may well be the named company's other name.
    is_other = not theirs.startswith("The ") and (capitalised(theirs) & sources.proper) - set(terms(claim))
    own = [at for at in shares if named & sources.terms_of(with_antecedents([at], sources))]
    if is_other and shares[nearest] >= SAME_MATTER and all(shares[at] < shares[nearest] / 2 for at in own):
        return Objection("unsupported", f"The source says this of “{theirs}”.")
    return None


def _initials(text: str) -> str:
    return "".join(word[0].upper() for word in words(text) if word not in ("of", "and", "the", "for"))
