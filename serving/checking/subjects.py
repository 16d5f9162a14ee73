"""Tells whether two statements are about the same thing, and whether they disagree. No model is used."""

import re
from itertools import pairwise

from citewell.text.quantities import quantities
from citewell.text.words import capitalised, stems, subject, terms
from serving.checking.outline import Evidence
from serving.checking.wording import NEGATION, topic_terms

# Words of a title or heading that say what kind of text it heads, or which edition, rather than its subject.
KINDS = frozenset(
    terms(
        "agreement contract amendment addendum annex appendix schedule order statement terms conditions "
        "master supply supplier service vendor customer purchase sales lease licence license framework msa "
        "sla nda sow policy handbook manual guide guidelines procedure rules standard faq memo notes minutes "
        "report letter notice email message summary overview introduction general readme wiki page section "
        "document doc file draft final signed copy old new current previous revised updated latest version "
        "edition first second annual company employee staff hr finance legal office team internal benefits "
        "product user inc ltd llc gmbh corp corporation limited plc group holdings pdf txt md docx html "
        "january february march april june july august september october november december"
    )
)
# Two writers choose differently among these and still mean the same.
_INTERCHANGEABLE = frozenset(
    terms(
        "employee staff worker everyone all every get receive entitled give given offer provide allow grant "
        "now currently up least most within per total only required need due paid payable set"
    )
)


def disagree(one: Evidence, other: Evidence) -> bool:
    """Whether two sentences, each under its title and headings, say different things of one subject.

    Where it is in doubt it says no: a false "the sources disagree" casts doubt on a right answer.
    """
    if not _may_share_a_subject(one, other):
        return False
    mine, theirs = _own(one, other), _own(other, one)
    if mine and theirs:
        # "The owner is Ada" and "The owner is Ben" differ in their answer, not in what they are about.
        answers = [capitalised(each.text.split(subject(each.text) or " ", 1)[-1]) for each in (one, other)]
        return (
            mine <= answers[0]
            and theirs <= answers[1]
            and _ends_with(one, mine)
            and _ends_with(other, theirs)
        )
    if _narrows(one, mine) or _narrows(other, theirs):
        return False
    if bool(NEGATION.search(one.text)) != bool(NEGATION.search(other.text)):
        return not (mine or theirs)
    these, those = ([q for q in quantities(each.text) if not q.loose] for each in (one, other))
    unmatched = [a for a in these if not any(a.agrees_with(b) or b.agrees_with(a) for b in those)]
    rivals = [b for b in those if not any(a.agrees_with(b) or b.agrees_with(a) for a in these)]
    differing = [a for a in unmatched if any(a.is_like(b) or a.figure == b.figure for b in rivals)]
    # Two kinds of figure that both differ, such as a year and a price, are two facts.
    return len({each.kind for each in differing} - {"month"}) == 1


def heading_terms(heading: str) -> set[str]:
    """The words that say what a title or heading is about."""
    return {term for term in terms(heading) if len(term) > 1 and term.isalpha()} - KINDS


def _may_share_a_subject(one: Evidence, other: Evidence) -> bool:
    mine, theirs = (set(topic_terms(each.text)) for each in (one, other))
    if 2 * len(mine & theirs) < max(min(len(mine), len(theirs)), 1):
        return False
    return not all(
        heading_terms(here.context) - set(terms(f"{there.context} {there.text}")) - _INTERCHANGEABLE
        for here, there in ((one, other), (other, one))
    )


def _own(here: Evidence, there: Evidence) -> set[str]:
    return set(topic_terms(here.text)) - set(terms(f"{there.context} {there.text}")) - _INTERCHANGEABLE


def _narrows(sentence: Evidence, own: set[str]) -> bool:
    """Whether the words that only this sentence has single out a case: "parental leave", "for interns"."""
    shared = set(topic_terms(sentence.text)) - own - _INTERCHANGEABLE
    cases = re.findall(r"\b(?:for|if|when|after|during|in|to|on|with)\b[^,.;]*", sentence.text, re.IGNORECASE)
    return bool(own & (capitalised(sentence.text) | set(terms(" ".join(cases))))) or any(
        first in own and second in shared for first, second in pairwise(stems(sentence.text))
    )


def _ends_with(sentence: Evidence, name: set[str]) -> bool:
    return stems(sentence.text)[-1] in name
