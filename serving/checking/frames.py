"""Finds the words of an answer that only frame its claims: lead-ins, headings, courtesies, talk of sources.

A sentence is excused from the check only when it matches a known frame from end to end, and its topic is a
bare phrase that the question or one source sentence already has. Anything else is a claim.
"""

import re

from citewell.text import markup
from citewell.text.words import capitalised, has_verb, terms, words
from serving.checking.outline import Outline
from serving.checking.wording import NEGATION

_NUMBERED = r"(?:passages?|sources?|excerpts?) #?\d{1,2}(?:(?:,|,? and| &) (?:passage |source )?\d{1,2}){0,5}"
_SOURCES = (
    rf"(?:{_NUMBERED}|(?:the |these |this )?(?:information (?:provided |given )?in (?:the )?)?"
    r"(?:(?:given|provided|above|available|three) ){0,2}"
    r"(?:passages?|sources?|excerpts?|context|(?<=the )(?:article|text|documents)|(?<=[dn] )information)"
    r"(?: provided| given| above)?)"
)
_SOURCE_NUMBER = re.compile(rf"\b{_NUMBERED}\b", re.IGNORECASE)
_ATTRIBUTION = re.compile(
    rf" ?\((?:see |from |as (?:mentioned|stated|described) in )?{_NUMBERED}\)"
    rf"|,? ?\b(?:based on|according to|as (?:per|(?:mentioned|stated|described|noted) in)) {_SOURCES}"
    r"(?:,|(?=[.:]|$))"
    rf"|,? ?\b(?:according to|(?:(?:mentioned|stated|described) )?in) {_NUMBERED},?",
    re.IGNORECASE,
)
_SAYS = "state|say|mention|note|suggest|explain|report|indicate|highlight|add|discusse|describe|conclude"
_OPENER = re.compile(
    r"(?:(?:step|method|option) \d{1,2}[:.] (?=.)"
    r"|(?:sure|certainly|of course|well|oh|so|therefore|thus|however|additionally|also|furthermore|moreover"
    r"|overall|finally|in (?:fact|summary|conclusion|short|addition)|note|answer|the answer is)[,:!] "
    r"|(?:please note|note|it(?: is|'s) (?:also )?(?:important to note|worth noting|noted)) that "
    rf"|{_SOURCES} (?:also |\w+ly )?(?:{_SAYS})s?(?: that|,|:)? |{_NUMBERED}: (?=.))+",
    re.IGNORECASE,
)
_COURTESY = re.compile(
    r"(?:sure|certainly|of course|okay|ok|hello|hi|thanks|thank you|(?:good|great) (?:question|luck)"
    r"|(?:i )?hope (?:this|that) helps"
    r"|i(?: can|'d be happy to| would be happy to) help(?: you)?(?: with that)?"
    r"|i (?:do not|don't) know|that's it|the source|step \d{1,2})[.!:]*",
    re.IGNORECASE,
)
# Declining to answer, offering help or pointing at a source is a frame if it has no words but these.
_ABOUT_THE_ANSWER = re.compile(
    r"\b(?:(?:unable|not possible|impossible|difficult) to|cannot|can't) (?:\w+ ){0,4}answer"
    r"|\bi (?:cannot|can't) (?:provide|determine)|\blet me know\b|\binformation (?:is|can be) found\b",
    re.IGNORECASE,
)
_TALK = frozenset(
    terms(
        "unable possible impossible difficult answer provide give given determine question solution complete "
        "precise definitive specific exact accurate detailed fully based solely only alone using without "
        "further more additional enough information context passage source text confidence unfortunately "
        "sorry please let know need anything else help assistance clarification found"
    )
)
_LEAD_IN = re.compile(
    r"(?:here(?: is| are|'s)|below (?:is|are)|the following (?:is|are)) "
    r"(?:what (?:i found|(?P<speaker>[\w ]+) says?(?: about (?P<matter>.+))?)[:.]|(?P<here>.+):"
    r"|(?P<brief>(?:\w+ ){1,2}(?:summary|answer|list|details|steps|points)\b.*)\.)"
    r"|(?P<listed>.+) (?:is|are|includes?)(?: as follows| the following)?:"
    r"|(?:(?P<task>to [^,]+), )?(?:you (?:can|should|need to) )?"
    r"(?:follow|use|try) (?:these|the following) \w+:",
    re.IGNORECASE,
)
_SILENCE = re.compile(
    rf"{_SOURCES} (?:do|does)(?: not|n't) (?:\w+ly )?(?:provide|contain|mention|say|give|specify|include)"
    r"(?: (?:any|enough|specific|detailed))*(?: (?:information|details|instructions|anything))?"
    r"(?: (?:on|about|regarding))? (?P<topic>[^,;:']+)",
    re.IGNORECASE,
)
_LENGTH = re.compile(
    r"(?: summari[sz]ed)? (?:in|within|under) \d+ (?:words|sentences)(?: or less)?", re.IGNORECASE
)
_ASSERTS = re.compile(
    r"\b(?:why|that|which|who|because|since|but|although|despite|after|how(?! to))\b|[,;:(—]", re.IGNORECASE
)
_FENCE = re.compile(r"(?:```|~~~)[\w+#-]{0,12}")
_PURPOSE = re.compile(r"\bto ", re.IGNORECASE)
GENERIC = frozenset(
    terms(
        "summary source passage article document news text answer question overview brief short concise key "
        "main important points details list steps ways methods tips options examples instructions terms "
        "information general following results findings facts benefits differences features pros cons notes "
        "conclusion correct relevant few several item value"
    )
)
_LONGEST_LABEL = 5


def statement(sentence: str) -> str:
    """The sentence without its markup, its opening filler and its references to the sources."""
    text = _ATTRIBUTION.sub("", markup.plain(sentence).replace("’", "'")).strip()
    opener = _OPENER.match(text)
    return _SOURCE_NUMBER.sub("the source", text[opener.end() :] if opener else text)


def announced(sentence: str) -> str | None:
    """The topic of a lead-in or heading, if the sentence has the form of one."""
    text = _LENGTH.sub("", statement(sentence))
    if lead_in := _LEAD_IN.fullmatch(text):
        return next(filter(None, reversed(lead_in.groups())), "")
    is_label = text.endswith(":") or markup.is_heading(sentence)
    return text.rstrip(":") if is_label and len(words(text)) <= _LONGEST_LABEL else None


def is_courtesy(text: str) -> bool:
    """Is this statement empty, or only about the conversation?"""
    if (text.isascii() and not words(text)) or _COURTESY.fullmatch(text):
        return True
    return bool(_ABOUT_THE_ANSWER.search(text)) and _TALK.issuperset(terms(text))


def is_frame(sentence: str, question: str, outline: Outline) -> bool:
    text = statement(sentence)
    if is_courtesy(text) or _FENCE.fullmatch(sentence):
        return True
    if silence := _SILENCE.fullmatch(text):
        # That the sources are silent is believed only of something that they have no word for.
        lacking = {term for term in terms(silence["topic"]) if not outline.knows(term)} - GENERIC
        invented = lacking.intersection(capitalised(silence["topic"])).difference(terms(question))
        return bool(lacking) and not invented and _is_bare(silence["topic"], question)
    topic = announced(sentence)
    return topic is not None and is_topic(topic, question, outline)


def is_topic(phrase: str, question: str, outline: Outline) -> bool:
    """Does this phrase only name a matter, and one that the question or the sources raise?"""
    matter, *purpose = _PURPOSE.split(phrase, maxsplit=1)
    given = GENERIC.union(terms(question))
    # A purpose ("to cancel an order") asserts nothing, so its words may come from anywhere in the sources.
    if not _is_bare(phrase, question) or not all(map(outline.knows, set(terms("".join(purpose))) - given)):
        return False
    own = set(terms(matter)) - given
    if len(own) < 2:
        return all(map(outline.knows, own))
    return any(
        own <= outline.terms_of([at]) and not NEGATION.search(outline.lines[at].reading)
        for at in {at for term in own for at in outline.holders.get(term, ())}
    ) or any(own <= section.terms for section in outline.sections)


def _is_bare(phrase: str, question: str) -> bool:
    has_figure = any(word[0].isdigit() and word not in words(question) for word in words(phrase))
    return not (has_figure or _ASSERTS.search(phrase) or NEGATION.search(phrase) or has_verb(phrase))
