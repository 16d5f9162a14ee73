"""Which documents is a question about?

No model can be trusted to tell one supplier's clause from another's identical one, so code decides:
it finds the names in the question, and the documents that mention them.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations, pairwise

from citewell.passages import Passage
from serving.checking.words import terms
from serving.names import Name, Wording, names_in, possible_parties

# Each name costs a keyword search.
MOST_NAMES = 6
# A name in more documents than this, such as "the Supplier", singles none out.
MOST_DOCUMENTS = 10
# Of two names, one found in this many times more documents is a common term rather than a second party.
COMMONER = 3
# The share of word pairs that two passages have in common when one template made both. In the
# squad2 paragraphs no two reach it, and a clause with its party and figures changed keeps well over it.
TWIN_OVERLAP = 0.5
_SHORTEST_TWIN = 4


@dataclass(frozen=True, kw_only=True)
class Subject:
    """The `documents` that `names` single out, or a name that is `absent` from all.

    `exclusive` means that others look so like them that an answer from one of those would be wrong.
    """

    names: tuple[Name, ...] = ()
    documents: frozenset[str] = frozenset()
    exclusive: bool = False
    absent: Name | None = None


def find_subject(
    question: str, hits: Sequence[Passage], look_up: Callable[[str], Sequence[Passage]]
) -> Subject:
    """`hits` are the question's search results, and `look_up` finds passages by keyword."""
    names = names_in(question, "\n".join(f"{hit.context}\n{hit.text}" for hit in hits))[:MOST_NAMES]
    shelf = _Shelf([*hits, *(passage for name in names for passage in look_up(str(name)))])
    alike = has_twins(hits)
    places = {name: shelf.places(name, alike=alike) for name in names}
    missing = [
        name for name, documents in places.items() if not documents and (alike or not shelf.knows(name))
    ]
    if absent := next((name for name in missing if name.sure), None):
        return Subject(absent=absent)

    telling = {
        name: documents
        for name, documents in places.items()
        if 0 < len(documents) <= MOST_DOCUMENTS
        and len(documents) < len(shelf.texts)
        and (alike or shelf.is_title(name))
    }
    if telling:
        fewest = min(map(len, telling.values()))
        rare = {name: documents for name, documents in telling.items() if len(documents) <= COMMONER * fewest}
        votes = Counter(document for documents in rare.values() for document in documents)
        chosen = frozenset(document for document, count in votes.items() if count == max(votes.values()))
        return Subject(names=tuple(rare), documents=chosen, exclusive=alike)
    if alike:
        guesses = (name for name in possible_parties(question)[:MOST_NAMES] if not shelf.knows(name))
        return Subject(absent=next((name for name in guesses if not look_up(str(name))), None))
    return Subject()


def has_twins(passages: Sequence[Passage]) -> bool:
    """Do two documents here share a passage, but for its names and figures?"""
    shapes = [
        (passage.document_id, set(pairwise(term for term in terms(passage.text) if term.isalpha())))
        for passage in passages
    ]
    return any(
        one != other and len(these & those) >= max(_SHORTEST_TWIN, TWIN_OVERLAP * max(len(these), len(those)))
        for (one, these), (other, those) in combinations(shapes, 2)
    )


class _Shelf:
    """What has been seen of each document: what it is called, and some of its text."""

    def __init__(self, passages: Iterable[Passage]) -> None:
        titles: dict[str, tuple[str, str]] = {}
        texts: defaultdict[str, set[str]] = defaultdict(set)
        for passage in passages:
            titles[passage.document_id] = (passage.title, passage.document_name)
            texts[passage.document_id] |= {
                passage.title,
                passage.document_name,
                passage.context,
                passage.text,
            }
        self.titles = {document: Wording(*parts) for document, parts in titles.items()}
        self.texts = {document: Wording(*parts) for document, parts in texts.items()}

    def places(self, name: Name, *, alike: bool) -> set[str]:
        """Among look-alikes a title settles it, because one contract may mention another's party."""
        return (alike and _mentioning(self.titles, name)) or _mentioning(self.texts, name)

    def is_title(self, name: Name) -> bool:
        """Is this mostly what documents are called, unlike a product's name that runs through its manual?"""
        return 2 * len(_mentioning(self.titles, name)) >= len(_mentioning(self.texts, name))

    def knows(self, name: Name) -> bool:
        return all(
            any(text.resembles(word) for text in self.texts.values()) for word in name.words if word.isalpha()
        )


def _mentioning(wordings: dict[str, Wording], name: Name) -> set[str]:
    whole = {document for document, wording in wordings.items() if wording.has_phrase(name.words)}
    return whole or {document for document, wording in wordings.items() if wording.mentions(name)}
