"""Finds the passages that a question may be answered from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import chain, zip_longest

from citewell.passages import Passage
from citewell.records.answers import Question
from citewell.records.search import Query
from citewell.store.access import Caller
from citewell.telemetry import tracing
from citewell.text.words import terms
from index.search import Searcher
from serving.retrieval.followups import Asked
from serving.retrieval.glossing import in_their_terms
from serving.retrieval.subjects import Subject, find_subject

# Enough hits to see whether other documents repeat the best one.
FEWEST_HITS = 12
NAME_HITS = 30


@dataclass(frozen=True, kw_only=True)
class Retrieved:
    """`passages` may be answered from. `nearest` are the best hits, whichever document they are in.

    `asked` is the question in those passages' own terms, which seldom repeat their party's name.
    """

    asked: Asked
    passages: tuple[Passage, ...]
    nearest: tuple[Passage, ...]
    subject: Subject
    backend: str
    notices: tuple[str, ...]

    @property
    def version_ids(self) -> set[int]:
        return {passage.version_id for passage in (*self.passages, *self.nearest)}


@tracing.span("retrieve")
def retrieve(
    searcher: Searcher,
    caller: Caller,
    collections: Sequence[str],
    question: Question,
    *,
    asked: Asked | None = None,
    depth: int = FEWEST_HITS,
) -> Retrieved:
    """Search for `asked`, or else the question's text, and prefer the documents that it names."""
    asked = asked or Asked(question.text)
    query = Query(
        text=asked.meant,
        k=max(depth, FEWEST_HITS),
        filter=question.filter,
        document_ids=question.document_ids,
        cosines=True,
    )

    @cache
    def search(text: str, within: frozenset[str] = frozenset()) -> tuple[Passage, ...]:
        narrowed = replace(query, text=text, document_ids=tuple(sorted(within)) or query.document_ids)
        return searcher.search(caller, collections, narrowed).passages

    @cache
    def look_up(name: str) -> Sequence[Passage]:
        by_name = replace(query, text=name, k=NAME_HITS, mode="keyword", rerank=False, cosines=False)
        return searcher.search(caller, collections, by_name).passages

    found = searcher.search(caller, collections, query)
    other_reading = {asked.text, asked.in_context} - {asked.meant}
    hits = in_turns([found.passages, *map(search, other_reading)])[: query.k]
    asked = in_their_terms(asked, hits, found.glossaries)
    # The latest question that names a party decides which one is meant.
    said = [asked.text, *reversed(asked.earlier if asked.follows >= 0.5 else ())]
    subjects = [find_subject(text, hits, look_up) for text in said]
    subject = next((each for each in subjects if each.documents or each.absent), subjects[0])
    text, *earlier = (each.wording for each in subjects)
    asked = replace(asked, text=text, earlier=tuple(reversed(earlier)) or asked.earlier)
    if earlier and subjects[0].documents and set(terms(text)).isdisjoint(terms(said[0])):
        # "What about Globex?" said nothing but a name, so it is the question before it, of other documents.
        asked = replace(asked, text=asked.earlier[-1], earlier=asked.earlier[:-1])
    passages = [] if subject.absent else hits
    if subject.documents:
        # Among documents that are not alike, a second step of the answer may lie in one that lacks the name.
        within = asked.meant if subjects[1:] else subject.bare
        both = in_turns([search(within, subject.documents), () if subject.exclusive else hits])
        passages = [
            replace(each, scores=each.scores | {"named": float(each.document_id in subject.documents)})
            for each in both[: query.k]
        ]
    tracing.annotate(
        {
            "citewell.backend": found.backend,
            "citewell.passages": len(passages),
            f"{tracing.TEXT}question": query.text,
        }
    )
    return Retrieved(
        asked=asked,
        passages=tuple(passages),
        nearest=found.passages,
        subject=subject,
        backend=found.backend,
        notices=tuple(found.notices),
    )


def in_turns(rankings: Sequence[Sequence[Passage]]) -> list[Passage]:
    """The best of each ranking, then the second best of each, so that a cut leaves every search its say."""
    merged: dict[int, Passage] = {}
    for passage in filter(None, chain.from_iterable(zip_longest(*rankings))):
        merged.setdefault(passage.chunk_id, passage)
    return list(merged.values())
