"""BM25 from the counts of only those chunks that a caller may read.

tantivy scores from all that its files hold, hidden and deleted chunks included, so its scores would tell a
caller which words those contain. Where there are any, it only proposes chunks, and they are scored here.
"""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np
import tantivy
from numpy.typing import NDArray
from tantivy import DocAddress, Occur, Query

from index.keyword.schema import Term, fingerprint, in_documents, term_query
from index.selection import NO_IDS, Ids

# tantivy's own parameters, which it has no way to set.
K1, B = 1.2, 0.75
REMEMBERED_TERMS = 4096


class Corpus:
    """An index, or what `without` leaves of it. With `has_deletes`, its files hold dead chunks."""

    def __init__(self, searcher: tantivy.Searcher, *, has_deletes: bool = False) -> None:
        self.is_whole = not has_deletes
        self._searcher = searcher
        self._in_files: dict[Term, int] = {}
        self._frequencies: dict[Term, int] = {}
        self._lengths: dict[str, float] = {}
        # For a part of an index: all of it, and whichever are fewer of the hidden and the readable documents.
        self._all: Corpus | None = None
        self._listed, self._lists_hidden = NO_IDS, True

    def without(self, hidden: Ids, readable: Ids) -> "Corpus":
        part = Corpus(self._searcher)
        part.is_whole, part._all, part._in_files = False, self, self._in_files
        part._lists_hidden = len(hidden) <= len(readable)
        part._listed = hidden if part._lists_hidden else readable
        return part

    @cached_property
    def size(self) -> int:
        if self._all is None:
            return self._searcher.num_docs
        listed = self._count(self._listed_query)
        return self._all.size - listed if self._lists_hidden else listed

    def in_files(self, term: Term) -> int:
        """How many chunks hold the term, hidden and deleted ones included."""
        if (known := self._in_files.get(term)) is None:
            known = _remember(self._in_files, term, self._searcher.doc_freq(*term))
        return known

    def frequency(self, term: Term) -> int:
        """How many of its chunks hold the term."""
        most = self.in_files(term)
        if self.is_whole or not most:
            return most
        if (known := self._frequencies.get(term)) is not None:
            return known
        if self._all is None:
            return _remember(self._frequencies, term, self._count(term_query(*term)))
        # Whichever is shorter is walked: the term's chunks, or the listed documents.
        if most <= len(self._listed):
            hits = self._searcher.search(term_query(*term), most, count=False).hits
            listed = int(np.isin(self._values("document", [at for _, at in hits]), self._listed).sum())
        else:
            both = [(Occur.Must, term_query(*term)), (Occur.Must, self._listed_query)]
            listed = self._count(Query.boolean_query(both))
        known = self._all.frequency(term) - listed if self._lists_hidden else listed
        return _remember(self._frequencies, term, known)

    def scores(self, weights: Mapping[Term, float], chunks: Sequence[DocAddress]) -> NDArray[np.float64]:
        """The BM25 of each of these chunks. A term's weight includes its rarity."""
        stored = [self._searcher.doc(address).get_first("terms") or b"" for address in chunks]
        prints = np.frombuffer(b"".join(stored), "<u4")
        ends = np.cumsum([len(each) // 4 for each in stored])
        scores = np.zeros(len(chunks))
        for field in dict.fromkeys(field for field, _ in weights):
            own = {term: weight for term, weight in weights.items() if term[0] == field}
            wanted = np.frombuffer(b"".join(fingerprint(*term) for term in own), "<u4")
            which, places = np.divmod(np.flatnonzero(wanted[:, None] == prints), len(prints))
            cells = which * len(chunks) + ends.searchsorted(places, "right")
            counts = np.bincount(cells, minlength=len(own) * len(chunks)).reshape(len(own), -1)
            lengths = _as_stored(self._values(f"{field}_length", chunks))
            saturation = counts / (counts + _half_point(lengths, self._mean_length(field)))
            scores += (K1 + 1) * (np.array(list(own.values())) @ saturation)
        return scores

    def _mean_length(self, field: str) -> float:
        return self._length(field) / self.size

    def _length(self, field: str) -> float:
        """The number of terms in that field of all its chunks."""
        if field not in self._lengths:
            among = Query.all_query() if self._all is None else self._listed_query
            found = self._searcher.aggregate(among, {"all": {"sum": {"field": f"{field}_length"}}})
            length = found["all"]["value"] or 0
            if self._all and self._lists_hidden:
                length = self._all._length(field) - length
            self._lengths[field] = length
        return self._lengths[field]

    def _count(self, query: Query) -> int:
        count: int = self._searcher.search(Query.const_score_query(query, 1), 1).count  # type: ignore[attr-defined]
        return count

    @cached_property
    def _listed_query(self) -> Query:
        return in_documents(self._listed)

    def _values(self, field: str, chunks: Sequence[DocAddress]) -> Ids:
        return np.array(self._searcher.fast_field_values(field, list(chunks)), np.int64)


def idf(frequency: int, total: int) -> float:
    # tantivy's own frequency counts deleted chunks until their segment is merged, so it can pass the total.
    return math.log(1 + (max(total - frequency, 0) + 0.5) / (frequency + 0.5))


def _half_point(lengths: Ids, mean: float) -> NDArray[np.float64]:
    """The count at which a term earns half of the most that it can."""
    return K1 * (1 - B + B * lengths.astype(np.float64) / mean)


def _as_stored(lengths: Ids) -> Ids:
    """tantivy keeps a length in one byte, as Lucene does: past 24, only four significant bits of the rest."""
    dropped = np.maximum(np.frexp(np.maximum(lengths - 24, 0))[1] - 4, 0)
    stored: Ids = 24 + (lengths - 24 >> dropped << dropped)
    return stored


def _remember(known: dict[Term, int], term: Term, count: int) -> int:
    if len(known) < REMEMBERED_TERMS:
        known[term] = count
    return count
