"""Sorts an answer into one outcome, such as right or declined. Nothing here needs a server."""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import Literal

import regex

from citewell.records.answers import Answer
from citewell.records.spans import Span
from citewell.records.suites import Case, Gold
from evals.grounding.facts import states

Outcome = Literal[
    "right",
    "too_long",
    "misleading",
    "something_else",
    "declined",
    "rightly_declined",
    "wrongly_answered",
    "unlabelled",
]

# About a screen on a phone. Without a limit, showing whole documents would score best.
MOST_CHARACTERS = 1200
# A citation of part of a gold quote must be this long, or half of it: a heading's word or two is no hit.
PART_WORDS = 5
# A shorter gold answer with a full stop is more often a name, such as "Acme Holdings Inc."
SENTENCE_WORDS = 4

# A number keeps its separators, so that 5 is not found in 5.5. Scripts with no spaces go by character.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_WORD = regex.compile(rf"\d+(?:[.,]\d+)*|[{_UNSPACED}]|[[\p{{L}}\p{{M}}]--[{_UNSPACED}]]+", regex.V1)
_THOUSANDS = regex.compile(r"(?<=\d),(?=\d{3}\b)")
_ARTICLES = ("a", "an", "the")
_STRAIGHT_QUOTES = str.maketrans("\u2018\u2019\u201c\u201d", "''\"\"")


def outcome_of(case: Case, answer: Answer) -> Outcome:
    """The outcome of an answer as the ask route gives it."""
    lead = next((sentence.text for sentence in answer.sentences if sentence.kind != "heading"), "")
    return outcome(case, shown_text(answer), lead=lead, cited=cited_spans(answer))


def outcome(case: Case, text: str | None, *, lead: str = "", cited: Sequence[Span] = ()) -> Outcome:
    """`text` is all that was shown, or None for a decline. `lead` is its first sentence, less headings."""
    if case.expect is None:
        return "unlabelled"
    if case.expect != "answer":
        return "rightly_declined" if text is None else "wrongly_answered"
    if text is None:
        return "declined"
    if not (case.needles or case.all_needles or case.facts or case.answers or case.evidence):
        return "unlabelled"
    if not answers(case, text, cited):
        return "something_else"
    if _has_any(lead, case.wrong_needles) and not _has_any(lead, (*case.needles, *case.all_needles)):
        return "misleading"
    return "too_long" if len(text) > MOST_CHARACTERS else "right"


def answers(case: Case, text: str, cited: Sequence[Span] = ()) -> bool:
    """Whether a text of any length has the answer: by facts, needles, gold answers or what it cites."""
    if case.facts:
        return all(states(text, fact) for fact in case.facts)
    if case.all_needles:
        return all(_has_any(text, [needle]) for needle in case.all_needles)
    if case.needles:
        return _has_any(text, case.needles)
    if case.answers:
        return is_correct(case, text)
    return any(hits(span, gold) for span in cited for gold in case.evidence if gold.grade > 0)


def is_correct(case: Case, text: str) -> bool:
    """Whether the text holds a gold answer or, where that is a sentence, what it adds to the question."""
    return any(holds(text, gold) or _says_as_much(text, gold, case.question) for gold in case.answers)


def shown_text(answer: Answer) -> str | None:
    return " ".join(sentence.text for sentence in answer.sentences) if answer.status == "answered" else None


def cited_spans(answer: Answer) -> list[Span]:
    return list(dict.fromkeys(span for sentence in answer.sentences for span in sentence.spans))


def hits(span: Span, gold: Gold) -> bool:
    """Quotes are compared as text and not by offset, so that gold evidence survives a new version."""
    if span.document_name != gold.document:
        return False
    if gold.page is not None and gold.page not in {span.page, *(box.page for box in span.boxes)}:
        return False
    if not gold.quote or holds(span.quote, gold.quote):
        return True
    enough = min(PART_WORDS, len(words(gold.quote)) / 2)
    return holds(gold.quote, span.quote) and len(words(span.quote)) >= enough


def words(text: str) -> list[str]:
    """As SQuAD compares answers: without case, punctuation or articles."""
    found: list[str] = _WORD.findall(_folded(text))
    return [word for word in found if word not in _ARTICLES] or found


def holds(text: str, gold: str) -> bool:
    """Whether the gold answer's words stand together in the text. A yes or a no must come first."""
    said, wanted = words(text), words(gold)
    if wanted in (["yes"], ["no"]):
        return said[:1] == wanted
    return f" {' '.join(wanted)} " in f" {' '.join(said)} " if wanted else gold in text


def share_held(text: str, gold: str) -> float:
    """The share of the gold answer's words that the text has, in any order."""
    wanted = Counter(words(gold))
    return (wanted & Counter(words(text))).total() / wanted.total() if wanted else float(gold in text)


def _says_as_much(text: str, gold: str, question: str) -> bool:
    """No answer repeats a model sentence word for word, so its figures and most of its new words must do."""
    if not gold.endswith(".") or len(words(gold)) < SENTENCE_WORDS:
        return False
    new, said = set(words(gold)) - set(words(question)), set(words(text))
    figures = {word for word in new if word[0].isdigit()}
    return figures <= said and len(new & said) > len(new) / 2


def _has_any(text: str, needles: Sequence[str]) -> bool:
    """A needle is any run of characters, such as the start of a figure. Spacing does not count."""
    squeezed = "".join(_folded(text).split())
    return any("".join(_folded(needle).split()) in squeezed for needle in needles)


def _folded(text: str) -> str:
    plain = unicodedata.normalize("NFKC", text).casefold().translate(_STRAIGHT_QUOTES)
    return str(_THOUSANDS.sub("", plain))
