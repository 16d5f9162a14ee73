"""Writes an approved answer, after looking for the documents that its text was copied from."""

from collections import defaultdict
from collections.abc import Sequence

from citewell.records.documents import KEEP, Document, Keep
from citewell.records.search import Query
from citewell.store import approved, collections, default_scope
from citewell.store.access import Caller
from citewell.store.database import Database
from citewell.text.sentences import split_sentences
from citewell.text.words import terms
from index.search import Searcher

# So many telling words in a row are seldom shared by chance. A shorter sentence must be shared whole.
COPIED_RUN = 5
# Each costs a keyword search. A longer text is searched for in groups of sentences.
MOST_SEARCHES = 20
HITS = 10


def approve(
    database: Database,
    searcher: Searcher,
    caller: Caller,
    collection: str,
    question: str,
    text: str,
    *,
    answer_id: str | None,
    readers: Sequence[str] | Keep | None,
) -> Document:
    """Without `readers`, it is for those who may read all that it draws on."""
    with database.as_caller(caller) as connection:
        collections.find(connection, caller, collection).require("owner")
    among = list(dict.fromkeys([collection, *default_scope.names(database, caller)]))
    copied = _copied_from(searcher, caller, among, text) if readers is KEEP else []
    return approved.save(
        database, caller, collection, question, text, answer_id=answer_id, copied_from=copied, readers=readers
    )


def _copied_from(searcher: Searcher, caller: Caller, among: Sequence[str], text: str) -> list[set[int]]:
    """For each run of the text's words that documents have too, their versions.

    The search is the caller's own, so it tells them nothing of a document that they cannot read.
    """
    sentences = [text[start:end] for start, end in split_sentences(text)]
    step = len(sentences) // MOST_SEARCHES + 1
    passages = {
        passage.chunk_id: (passage.version_id, f" {' '.join(terms(passage.text))} ")
        for at in range(0, len(sentences), step)
        for passage in searcher.search(
            caller,
            among,
            Query(text=" ".join(sentences[at : at + step]), k=HITS, mode="keyword", rerank=False),
        ).passages
    }
    holders = defaultdict(set)
    for said in filter(None, map(terms, sentences)):
        for start in range(max(len(said) - COPIED_RUN, 0) + 1):
            run = f" {' '.join(said[start : start + COPIED_RUN])} "
            for version_id, theirs in passages.values():
                if run in theirs:
                    holders[run].add(version_id)
    return list(holders.values())
