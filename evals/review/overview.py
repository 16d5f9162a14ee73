"""Puts a collection's review together."""

from citewell.records.review import Review
from citewell.store import citation_counts, glossaries, review
from citewell.store.access import Caller
from citewell.store.database import Database
from citewell.text.glossary import Glossary
from evals.review.subjects import grouped
from index.embedder import Embedder

# Of ratings, and of declines. Each decline is embedded whenever the review is read.
MOST_ITEMS = 200
DOCUMENTS_LISTED = 10


def review_of(
    database: Database, embedder: Embedder, caller: Caller, collection: str, *, done: bool
) -> Review:
    ratings, declines = (
        review.latest(database, caller, collection, declines=each, done=done, limit=MOST_ITEMS + 1)
        for each in (False, True)
    )
    glossary = Glossary(
        {each.term: each.meaning for each in glossaries.entries(database, caller, collection)}
    )
    most, least = citation_counts.extremes(database, caller, collection, DOCUMENTS_LISTED)
    return Review(
        ratings=tuple(ratings[:MOST_ITEMS]),
        declined=grouped(declines[:MOST_ITEMS], embedder, glossary),
        more=max(len(ratings), len(declines)) > MOST_ITEMS,
        most_cited=most,
        least_cited=least,
    )
