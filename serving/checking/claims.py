"""Reads what a sentence of an answer claims, together with its question and the sentences before it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from citewell.text import markup
from citewell.text.questions import as_statement, proposition
from citewell.text.words import has_verb, subject, terms, words
from serving.checking.frames import GENERIC, announced, is_frame, is_topic, statement
from serving.checking.outline import Outline
from serving.checking.wording import topic_terms

INSTRUCTIONS = re.compile(r"^to |how to|steps", re.IGNORECASE)
_PRONOUN = re.compile(r"(?i:(?P<alone>it|he|she|they)|(?P<owner>its|his|her|their))\b(?=\s)")
_YES_OR_NO = re.compile(r"(yes|no)(?:[.!]?$|[,;:.!] | ?[–—] ?| - )", re.IGNORECASE)
_IT_IS = re.compile(r"(?:it|that)(?: is|'s| was) ", re.IGNORECASE)
# An "it" that points at nothing: "it is unclear whether", "it takes two days to".
_EMPTY_IT = re.compile(
    r"it (?:is|was|takes|took|seems|appears) (?:\w+ ){0,2}(?:that|to|whether)\b", re.IGNORECASE
)
_LONGEST_FRAGMENT = 8
# With more words than this, figures aside, an answer is more likely a sentence whose verb was missed.
_LONGEST_BARE_ANSWER = 3


@dataclass(frozen=True)
class Claim:
    """`text` is what is judged, and `setting` the earlier words that say what it is about.

    `resolved` is `text` with its opening pronoun replaced by the subject of the sentence before.
    `asked` is what a leading "Yes" affirms, or, if it is a `no`, denies. A lone "No." denies `text` itself.
    """

    text: str
    setting: str = ""
    resolved: str = ""
    asked: str = ""
    no: bool = False


def read_claim(sentence: str, previous: Sequence[str], question: str, outline: Outline) -> Claim | None:
    """None where the sentence claims nothing."""
    if row := markup.cells(sentence):
        header = header_of(previous)
        is_rule = sentence.isascii() and not words(sentence)
        if is_rule or (not header and all(is_topic(cell, question, outline) for cell in row)):
            return None
        return Claim(f"{markup.read_row(row, header)}.")
    text = _without_next_number(statement(sentence), previous)
    claim = _under_lead_in(text, previous) if markup.ITEM.match(sentence) else Claim(text)
    if claim.text == text and is_frame(sentence, question, outline):
        return None
    if said := _YES_OR_NO.match(text):
        asked, rest = proposition(question) or "", text[said.end() :]
        claim = Claim(rest[:1].upper() + rest[1:] or asked or f"{question} {text}".strip())
        return replace(claim, asked=asked, no=said[1].lower() == "no")
    bare = text[opening.end() :] if (opening := _IT_IS.match(text)) else text
    is_bare = not has_verb(bare) and len(topic_terms(bare)) <= _LONGEST_BARE_ANSWER
    if is_bare and question and not previous and claim == Claim(text) and not proposition(question):
        return Claim(as_statement(question, bare))
    if pronoun := points_back(text):
        return with_antecedent(text, pronoun, previous)
    return claim


def _without_next_number(text: str, previous: Sequence[str]) -> str:
    """In a list on one line, "1. Pumps 2. Valves", each item's number is cut off with the item before it."""
    last = re.search(r" (\d\d?)\.$", text)
    before = " ".join([*previous[-1:], text])
    is_next = last and re.search(rf"(?:^| ){int(last[1]) - 1}\.(?: |$)|: 1\.$", before)
    return text[: last.start()] if last and is_next else text


def header_of(previous: Sequence[str]) -> list[str]:
    header: list[str] = []
    for sentence in reversed(previous):
        if not (row := markup.cells(sentence)):
            break
        header = row
    return header


def points_back(text: str) -> re.Match[str] | None:
    """The opening pronoun, if it stands for something said before."""
    return None if _EMPTY_IT.match(text) else _PRONOUN.match(text)


def antecedent(previous: Sequence[str]) -> str:
    return next((each for each in reversed(previous) if not _PRONOUN.match(statement(each))), "")


def with_antecedent(text: str, pronoun: re.Match[str], previous: Sequence[str]) -> Claim:
    before = statement(antecedent(previous))
    name = subject(before)
    is_plural = _is_plural(name, before)
    # A pronoun of another number means something else: "Founders get no bonus. It is paid in May."
    if not set(terms(name)) - GENERIC or is_plural != pronoun[0].lower().startswith("the"):
        return Claim(text, before)
    ending = "" if pronoun["alone"] else "'" if is_plural and name.endswith("s") else "'s"
    return Claim(text, before, name[0].upper() + name[1:] + ending + text[pronoun.end() :])


def _is_plural(name: str, sentence: str) -> bool:
    """The verb says so if it can, and otherwise the noun's ending."""
    verb = next(iter(words(sentence.split(name or " ", 1)[-1])), "")
    if verb in ("are", "were", "have", "do", "get", "need", "receive", "take", "pay", "use", "include"):
        return True
    noun = re.split(r" (?:of|in|for|with|on|at|from) ", name)[0]
    return not verb.endswith("s") and (
        " and " in noun or re.search(r"(?:[^su']s|staff|people)$", noun) is not None
    )


def lead_in_topic(sentence: str) -> str | None:
    """What a lead-in or a heading announces. None for any other sentence."""
    lead_in = statement(sentence)
    if not (lead_in.endswith(":") or markup.is_heading(sentence)):
        return None
    topic = announced(sentence)
    return lead_in.rstrip(":") if topic is None else topic


def _under_lead_in(text: str, previous: Sequence[str]) -> Claim:
    """An item that is no sentence of its own completes its lead-in."""
    above = next((each for each in reversed(previous) if not markup.ITEM.match(each)), "")
    if (topic := lead_in_topic(above)) is None:
        return Claim(text)
    is_fragment = 0 < len(words(text)) <= _LONGEST_FRAGMENT and not has_verb(text) and not text.endswith(":")
    if is_fragment and not INSTRUCTIONS.search(statement(above)) and set(terms(topic)) - GENERIC:
        return Claim(f"{topic}: {text}")
    return Claim(text, topic)
