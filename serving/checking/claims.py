"""What does a sentence of an answer claim, read on its own?

A sentence is excused from the check only when it matches a known frame from end to end and its topic is
a bare phrase made of the sources' or the question's words. Anything else is a claim.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from serving.checking import markup
from serving.checking.words import capitalised, has_verb, subject, terms, words

_NUMBERED = r"(?:passages?|sources?|excerpts?) #?\d{1,2}(?:(?:,|,? and| &) (?:passage |source )?\d{1,2}){0,5}"
_SOURCES = (
    rf"(?:{_NUMBERED}|(?:the |these |this )?(?:information (?:provided |given )?in (?:the )?)?"
    r"(?:(?:given|provided|above|available|three) ){0,2}"
    r"(?:passages?|sources?|excerpts?|context|(?<=the )(?:article|text|documents)|(?<=[dn] )information)"
    r"(?: provided| given| above)?)"
)
_ATTRIBUTION = re.compile(
    rf" ?\((?:see |from |as (?:mentioned|stated|described) in )?{_NUMBERED}\)"
    rf"|,? ?\b(?:based on|according to|as (?:per|(?:mentioned|stated|described|noted) in)) {_SOURCES}"
    rf"(?:,|(?=[.:]|$))|,? ?\b(?:according to|(?:(?:mentioned|stated|described) )?in) {_NUMBERED},?",
    re.IGNORECASE,
)
_OPENER = re.compile(
    r"(?:(?:step|method|option) \d{1,2}[:.] (?=.)|(?:in fact|sure|certainly|of course|well|oh|so|therefore"
    r"|thus|however|additionally|also|furthermore|moreover"
    r"|overall|finally|in (?:summary|conclusion|short|addition)|note|answer|the answer is)[,:!] "
    r"|(?:please note|note|it(?: is|'s) (?:also )?(?:important to note|worth noting|noted)) that "
    rf"|{_SOURCES} (?:also |\w+ly )?(?:states?|says?|mentions?|notes?|suggests?|explains?|reports?|indicates?"
    rf"|highlights?|adds?|discusses|describes?|emphasizes?|concludes?)(?: that|,|:)? |{_NUMBERED}: (?=.))+",
    re.IGNORECASE,
)
_SOURCE_NUMBER = re.compile(rf"\b{_NUMBERED}\b", re.IGNORECASE)
_COURTESY = re.compile(
    r"(?:sure|certainly|of course|okay|ok|hello|hi|thanks|thank you|(?:good|great) (?:question|luck)"
    r"|(?:i )?hope (?:this|that) helps|i(?: can|'d be happy to"
    r"| would be happy to) help(?: you)?(?: with that)?"
    r"|(?:please )?let me know if you (?:have|need) (?:any |anything )?(?:further |other |more |else)?"
    r"(?:questions|help|assistance|information)?|i (?:do not|don't) know"
    r"|(?:i am |i'm |i )?(?:unable to|cannot|can't) (?:answer|provide an answer)(?: (?:to )?(?:the|this"
    r"|that|your)"
    r"(?: question)?)?|the source|step \d{1,2})[.!:]*",
    re.IGNORECASE,
)
_LEAD_IN = re.compile(
    r"(?:here(?: is| are|'s)|below (?:is|are)|the following (?:is|are)) (?P<here>.+)[:.]"
    r"|(?P<listed>.+) (?:is|are)(?: as follows| the following)?:"
    r"|(?:(?P<task>to [^,]+), )?(?:you (?:can|should|need to) )?(?:follow|use|try) (?:these"
    r"|the following) \w+:",
    re.IGNORECASE,
)
_SILENCE = re.compile(
    rf"{_SOURCES} (?:do|does)(?: not|n't) (?:\w+ly )?(?:provide|contain|mention|say|give|specify|include)"
    r"(?: (?:any|enough|specific|detailed))*(?: (?:information|details|instructions|anything))?"
    r"(?: (?:on|about|regarding))? (?P<topic>[^,;:]+)",
    re.IGNORECASE,
)
_LENGTH = re.compile(r" (?:in|within|under) \d+ (?:words|sentences)(?: or less)?", re.IGNORECASE)
_ASSERTS = re.compile(
    r"\b(?:why|that|which|who|because|since|but|although|despite|after|not?|never|how(?! to))\b|n't|[,;:(—]",
    re.IGNORECASE,
)
_FRAMING = frozenset(
    terms(
        "summary source passage article news text answer question overview brief short key main points "
        "details list steps "
        "ways methods tips options examples instructions information general following results findings "
        "facts "
        "benefits differences features pros cons notes conclusion relevant few several found item value"
    )
)
_BARE_ANSWER = re.compile(r"(?:yes|no)[.!]?", re.IGNORECASE)
# "It" that points at nothing: "it is unclear whether", "it takes two days to".
_EMPTY_IT = re.compile(r"it (?:\w+ ){1,4}(?:that|to|whether)\b", re.IGNORECASE)
_LONGEST_LABEL = 5
_LONGEST_FRAGMENT = 8


@dataclass(frozen=True)
class Claim:
    """`text` is what is judged, and `setting` the earlier words that say what it is about.

    `resolved` is `text` with its opening pronoun replaced by the subject of the sentence before.
    """

    text: str
    setting: str = ""
    resolved: str = ""


def read_claim(
    sentence: str, previous: Sequence[str], question: str, is_known: Callable[[str], bool]
) -> Claim | None:
    """None where the sentence claims nothing. `is_known` says whether the sources use a term."""
    asked = set(terms(question))

    def is_topic(phrase: str, *, may_be_new: bool = False) -> bool:
        new = {term for term in terms(phrase) if not (term in _FRAMING or term in asked or is_known(term))}
        has_figure = any(word[0].isdigit() and word not in asked for word in words(phrase))
        is_grounded = not (new & capitalised(phrase) if may_be_new else new)
        return is_grounded and not (has_figure or _ASSERTS.search(phrase) or has_verb(phrase))

    if row := markup.cells(sentence):
        header = _header(previous)
        if not words(sentence) or (not header and all(is_topic(cell) for cell in row)):
            return None
        return Claim(markup.read_row(row, header))
    text = _statement(sentence)
    if not words(text) or _COURTESY.fullmatch(text):
        return None
    if (silence := _SILENCE.fullmatch(text)) and "'s" not in text:
        # Silence is excused only about something that the sources really lack a word for.
        topic = silence["topic"]
        if is_topic(topic, may_be_new=True) and not all(map(is_known, terms(topic))):
            return None
    announced = _announced(sentence)
    if announced is not None and is_topic(announced):
        return None
    if _BARE_ANSWER.fullmatch(text):
        return Claim(f"{question} {text}".strip())
    return _in_setting(sentence, text, previous)


def _statement(sentence: str) -> str:
    text = _ATTRIBUTION.sub("", markup.plain(sentence).replace("’", "'")).strip()
    opener = _OPENER.match(text)
    return _SOURCE_NUMBER.sub("the source", text[opener.end() :] if opener else text)


def _announced(sentence: str) -> str | None:
    """The topic of a lead-in or heading, if the sentence has the form of one."""
    text = _LENGTH.sub("", _statement(sentence))
    if lead_in := _LEAD_IN.fullmatch(text):
        return lead_in["here"] or lead_in["listed"] or lead_in["task"] or ""
    is_label = text.endswith(":") or markup.is_heading(sentence)
    return text.rstrip(":") if is_label and len(words(text)) <= _LONGEST_LABEL else None


def _header(previous: Sequence[str]) -> list[str]:
    header: list[str] = []
    for sentence in reversed(previous):
        if not (row := markup.cells(sentence)):
            break
        header = row
    return header


def _in_setting(sentence: str, text: str, previous: Sequence[str]) -> Claim:
    if (pronoun := markup.PRONOUN.match(text)) and not _EMPTY_IT.match(text):
        earlier = (_statement(each) for each in reversed(previous))
        before = next((each for each in earlier if not markup.PRONOUN.match(each)), "")
        name = subject(before)
        if not terms(name):
            return Claim(text, before)
        return Claim(text, before, name + ("'s" if pronoun["owner"] else "") + text[pronoun.end() :])
    if markup.ITEM.match(sentence):
        above = next((each for each in reversed(previous) if not markup.ITEM.match(each)), "")
        lead_in = _statement(above)
        if lead_in.endswith(":") or markup.is_heading(above):
            topic = _announced(above)
            topic = lead_in.rstrip(":") if topic is None else topic
            is_fragment = len(words(text)) <= _LONGEST_FRAGMENT and not has_verb(text)
            is_step = re.search(r"(?i)^to |how to|steps", lead_in)
            if is_fragment and not is_step and set(terms(topic)) - _FRAMING:
                return Claim(f"{topic}: {text}")
            return Claim(text, topic)
    return Claim(text)
