"""Puts a question's glossary terms as the passages that were found put them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from citewell.passages import Passage
from citewell.text.glossary import Glossary
from citewell.text.words import terms
from serving.retrieval.followups import Asked


def in_their_terms(asked: Asked, hits: Sequence[Passage], glossaries: Mapping[str, Glossary]) -> Asked:
    """The small models and the search for a party know no nickname. The best hit's collection goes first."""

    def reworded(text: str) -> str:
        for name in dict.fromkeys(hit.collection for hit in hits if hit.collection in glossaries):
            if not (said := [each.said for each in glossaries[name].mentions(text)]):
                continue
            own = [f"{hit.context}\n{hit.text}" for hit in hits if hit.collection == name]
            foreign = (f"{hit.context}\n{hit.text}" for hit in hits if hit.collection != name)
            # Where documents differ, those with most of the question's other words are the ones to follow.
            rest = set(terms(text)).difference(*map(terms, said))
            own.sort(key=lambda passage: -len(rest.intersection(terms(passage))))
            text = glossaries[name].reworded(text, own, foreign=foreign)
        return text

    return replace(asked, text=reworded(asked.text), earlier=tuple(map(reworded, asked.earlier)))
