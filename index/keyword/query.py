"""What a typed query asks of the keyword index. There are no operators, so no input is a syntax error."""

import re
from collections import Counter
from dataclasses import dataclass

from index.keyword import terms

# They stay in the index, for phrases, and count in a query only if it has nothing else.
FUNCTION_WORDS = frozenset(
    """a about above after again against all also am an and any are as at be because been before being below
    between both but by can could did do does doing during each either for from further had has have having he
    her here hers him his how i if in into is it its itself just me might more most must my no nor not of on
    once only or other our ours out over own s same shall she should so some such t than that the their theirs
    them then there these they this those through to too under until up upon us very was we were what when
    where whether which while who whom whose why will with would you your yours""".split()  # noqa: SIM905
)
_OPERATORS = frozenset({"AND", "OR", "NOT"})
_QUOTED = re.compile(r'["“„«「]([^"“”„«»「」]+)["”“»」]')
_CAMEL_CASE = re.compile(r"\b[A-Za-z][a-z]+(?:[A-Z][a-z]*){2,}\b|\b[a-z]{2,}[A-Z][a-z]{2,}\b")
_ERROR_NAME = re.compile(r"\b[A-Z][A-Za-z]+(?:Error|Exception|Warning)\b")
# ENOENT and SIGSEGV. Shorter runs of capitals are the acronyms of ordinary questions.
_CONSTANT = re.compile(r"\b[A-Z]{6,}\b")
# HashMap, but also YouTube, so it counts only as the whole query.
_MIXED_CASE = re.compile(r"(?=.*[a-z][A-Z])[A-Za-z]+")
# After one of these, what looks like a year or a quantity is a name: error 1603, part 12-A.
_LABELLED = re.compile(
    r"(?:\b(?:error|errno|code|status|part|sku|ticket|invoice|bug|number)[\s:#-]+|#)(\d[\w-]+\w)"
)
_QUANTITY = re.compile(r"\d{1,4}|(?!\d{5,}-)[\d.]+[-/]?[a-z]{1,2}|\d+\.\d+|[\d.]+(-[a-z]{3,})+")
# Shorter ones, such as p53 or h2o, are a field's ordinary words rather than the name of one thing.
MIN_IDENTIFIER_LENGTH = 4
# Past this many words the query is a pasted passage, and its codes and quotes are not what is being sought.
MAX_LOOKUP_WORDS = 24
# Past this many, function words aside, a query says too much for an identifier alone to outrank the rest.
MAX_IDENTIFIER_COMPANY = 8


@dataclass(frozen=True)
class Wording:
    """`words` and `codes` are scored by BM25. A chunk with an identifier or a phrase goes first.

    `accented` are the same words, with the accents that were typed.
    """

    words: Counter[str]
    accented: Counter[str]
    codes: Counter[str]
    identifiers: tuple[str, ...]
    phrases: tuple[str, ...]


def read_query(text: str) -> Wording:
    folded = terms.fold(text)
    every = terms.words(folded).split()
    # IT, WHO and CAN are names, unless all of the query is in capitals.
    names = (
        set()
        if text.isupper()
        else {word.lower() for word in set(re.findall(r"\b[A-Z]{2,}\b", text)) - _OPERATORS}
    )
    telling = [word for word in every if word not in FUNCTION_WORDS or word in names]
    codes = terms.codes(folded)
    spellings = [terms.unjoined(code) for code in codes if not code.isalnum()]
    phrases = [terms.words(terms.fold(quoted)).strip() for quoted in _QUOTED.findall(text)]
    typed, identifiers = folded.split(), []
    if len(typed) > MAX_LOOKUP_WORDS:
        phrases = phrases if _QUOTED.fullmatch(text.strip()) else []
    elif sum(word not in FUNCTION_WORDS for word in typed) <= MAX_IDENTIFIER_COMPANY:
        identifiers = _identifiers(folded, codes)
        phrases += [name.lower() for name in _program_names(text)]
    words = Counter(telling or every)
    return Wording(
        words=words,
        accented=Counter(word for word in terms.accented_words(text).split() if terms.fold(word) in words),
        codes=Counter(
            [*(code for code in codes if not code.isalpha()), *spellings, *terms.ideographs(folded)]
        ),
        identifiers=tuple(dict.fromkeys(identifiers)),
        phrases=tuple(dict.fromkeys(filter(None, phrases))),
    )


def _identifiers(folded: str, codes: list[str]) -> list[str]:
    """The codes that name one thing, by their shape, by a label before them, or by standing alone."""
    certain = {*_LABELLED.findall(folded), *(codes if len(folded.split()) == 1 else ())}
    return [
        code
        for whole in codes
        for code in (whole, *terms.inner_codes(whole))
        if code in certain or (len(code) >= MIN_IDENTIFIER_LENGTH and not _QUANTITY.fullmatch(code))
    ]


def _program_names(text: str) -> list[str]:
    """Identifiers of letters alone, which only their capitals tell from words."""
    names = _CAMEL_CASE.findall(text) + _ERROR_NAME.findall(text)
    if not text.isupper() or len(text.split()) == 1:
        names += _CONSTANT.findall(text)
    return [*names, text.strip()] if _MIXED_CASE.fullmatch(text.strip()) else names
