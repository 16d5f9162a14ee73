"""BM25 over one generation's chunks, in a folder of tantivy's."""

import dataclasses
import functools
import json
import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import tantivy
from numpy.typing import NDArray
from tantivy import Occur, Query

from index import checksums
from index.keyword import terms
from index.keyword.corpus import Corpus, idf
from index.keyword.query import Wording
from index.keyword.schema import SCHEMA, Term, fingerprint, in_documents, term_query
from index.selection import NO_IDS, Ids, Scope, Selection, overfetch

RESEMBLING = 10
# Only a first build takes this much. It then writes few segments, and a search pays for each of them.
WRITER_BYTES = 256_000_000
# Fingerprints hardly compress, and reading one chunk's means reading its whole block.
STORE = {"docstore_compression": "none", "docstore_blocksize": 2048}
# The rarest terms of a pasted page say what it is about, and each further one costs time.
MAX_TERMS = 64
# A code is also found through its parts, so as a whole it only tips the balance.
CODE_WEIGHT = 0.3
# More than any BM25 score, so that one number can carry both it and the count of exact matches.
_EXACT = 4096.0
# Callers with different hidden documents whose counts are kept, until the index next changes.
REMEMBERED_CORPORA = 64

Hit = tuple[float, tantivy.DocAddress]


@dataclass(frozen=True)
class Matches:
    """Chunks, best first, with each one's BM25 score and how many identifiers and phrases it holds."""

    ids: Ids
    scores: NDArray[np.float64]
    exact: Ids


NO_MATCHES = Matches(NO_IDS, np.empty(0), NO_IDS)


@dataclass(frozen=True)
class KeywordView:
    """The index as of one commit. It stays whole even if the folder is deleted."""

    searcher: tantivy.Searcher
    language: str | None
    corpus: Corpus
    _corpora: dict[bytes, Corpus] = dataclasses.field(default_factory=dict, repr=False)

    def hiding(self, unreadable: Scope, readable: Selection) -> "KeywordView":
        """This view for a caller who cannot read the scope's `keys`, whose words then count for nothing."""
        if not len(unreadable.keys):
            return self
        if (corpus := self._corpora.get(unreadable.digest)) is None:
            if len(self._corpora) >= REMEMBERED_CORPORA:
                self._corpora.clear()
            corpus = self._corpora[unreadable.digest] = self.corpus.without(
                unreadable.keys, readable.documents
            )
        return dataclasses.replace(self, corpus=corpus)

    def search(
        self, wording: Wording, selection: Selection, depth: int, together: Sequence["KeywordView"] = ()
    ) -> Matches:
        """`together` lists all collections being searched, so that a word is equally rare in each."""
        weights, literals = self._weights(wording, together or [self]), self._literals(wording)
        if not (weights or literals) or not selection.count:
            return NO_MATCHES
        total = self.searcher.num_docs
        # A boost puts the weight in the place of the rarity that tantivy would give the term.
        boosts = {term: weight / idf(self.corpus.in_files(term), total) for term, weight in weights.items()}
        heaviest = max(boosts.values(), default=1.0)
        ranked = _any(
            Query.boost_query(term_query(*term), boost / heaviest) for term, boost in boosts.items()
        )
        hits = self._best(ranked, selection, depth)
        if literals:
            exact = _any(Query.const_score_query(literal, _EXACT) for literal in literals)
            hits |= self._best(
                Query.boolean_query([(Occur.Must, exact), (Occur.Should, ranked)]), selection, depth
            )
        if not hits:
            return NO_MATCHES
        ids, (scores, addresses) = np.array(list(hits), np.int64), zip(*hits.values(), strict=True)
        counts, bm25 = np.divmod(np.array(scores), _EXACT)
        bm25 = bm25 * heaviest if self.corpus.is_whole else self.corpus.scores(weights, addresses)
        order = np.lexsort((ids, -bm25, -counts))
        return Matches(ids[order], bm25[order], counts[order].astype(np.int64))

    def _weights(self, wording: Wording, together: Sequence["KeywordView"]) -> dict[Term, float]:
        """The query's rarest terms, each with its rarity times how often it was typed."""
        forms = {"words": wording.words}
        if self.language in terms.STEMMED_WITH_ACCENTS:
            forms["accented"] = wording.accented
        typed = [(field, word, n / len(forms)) for field, words in forms.items() for word, n in words.items()]
        typed += [("codes", code, CODE_WEIGHT * count) for code, count in wording.codes.items()]
        total = sum(view.corpus.size for view in together)
        found = []
        for field, word, weight in typed:
            if frequency := self._frequency(field, word):
                frequency += sum(view._frequency(field, word) for view in together if view is not self)
                found.append((weight * idf(frequency, total), (field, self._stems(field, word)[0])))
        weights: dict[Term, float] = {}
        for weight, term in sorted(found, reverse=True)[: MAX_TERMS * len(forms)]:
            weights[term] = weights.get(term, 0) + weight
        return weights

    def _frequency(self, field: str, word: str) -> int:
        if field == "accented" and self.language not in terms.STEMMED_WITH_ACCENTS:
            field, word = "words", terms.fold(word)
        return sum(self.corpus.frequency((field, stem)) for stem in self._stems(field, word))

    def _stems(self, field: str, text: str) -> list[str]:
        return [text] if field == "codes" else _stems(self.language, field, text)

    def _literals(self, wording: Wording) -> list[Query]:
        literals = [
            _any([term_query("codes", code), term_query("inner_codes", code)]) for code in wording.identifiers
        ]
        for phrase in wording.phrases:
            if stems := self._stems("words", phrase):
                literals.append(
                    Query.phrase_query(SCHEMA, "words", [*stems])
                    if stems[1:]
                    else term_query("words", stems[0])
                )
        return literals

    def resembling(self, word: str, selection: Selection) -> list[int]:
        """The chunks whose words come nearest to this one, within two slips."""
        near = _any(
            Query.fuzzy_term_query(SCHEMA, "words", stem, distance=slips, transposition_cost_one=True)
            for stem in self._stems("words", terms.fold(word))
            for slips in range(3)
        )
        return list(self._best(near, selection, RESEMBLING)) if selection.count else []

    def _best(self, query: Query, selection: Selection, depth: int) -> dict[int, Hit]:
        """By chunk, best first."""
        found: dict[int, Hit] = {}
        exhausted = False

        def best(limit: int, query: Query = query) -> Ids:
            nonlocal exhausted
            hits = self.searcher.search(query, limit, count=False).hits
            ids: list[Any] = self.searcher.fast_field_values("chunk", [address for _, address in hits])
            found.update(zip(ids, hits, strict=True))
            exhausted = len(hits) < limit
            return np.array(ids, np.int64)

        ids = overfetch(best, selection.admits, selection.share, depth)
        if ids is None and exhausted:
            ids = np.array(list(found), np.int64)
            ids = ids[selection.admits(ids)]
        elif ids is None and selection.share == 1:
            ids = best(depth)
        elif ids is None:
            allowed = Query.const_score_query(in_documents(selection.documents), 0)
            ids = best(depth, Query.boolean_query([(Occur.Must, query), (Occur.Must, allowed)]))
        return {chunk: found[chunk] for chunk in ids.tolist()}


class KeywordIndex:
    """The folder's one writer. Nothing written is seen before `commit`."""

    def __init__(self, folder: Path, language: str | None) -> None:
        folder.mkdir(exist_ok=True)
        if not (folder / "meta.json").exists():
            _create(folder)
        _verify(folder)
        self._folder, self._language = folder, language
        self._index = tantivy.Index(SCHEMA, str(folder))
        self._index.config_reader("manual")
        self._writer: tantivy.IndexWriter | None = None
        self._changed = False
        self._view = self._reload()

    def add(self, chunk_id: int, document_key: int, text: str) -> None:
        folded = terms.fold(text)
        codes = terms.codes(folded)
        spellings = [terms.unjoined(code) for code in codes if not code.isalnum()]
        document = tantivy.Document()
        document.add_integer("chunk", chunk_id)
        document.add_integer("document", document_key)
        accented = terms.accented_words(text) if self._language in terms.STEMMED_WITH_ACCENTS else ""
        scored = {
            "words": _stems(self._language, "words", terms.words(folded)),
            "accented": _stems(self._language, "accented", accented),
            "codes": list(filter(None, [*codes, *spellings, *terms.ideographs(folded)])),
        }
        for field, own in scored.items():
            document.add_text(field, " ".join(own))
            document.add_integer(f"{field}_length", len(own))
        prints = (b"".join(map(_fingerprinter(field), own)) for field, own in scored.items())
        document.add_bytes("terms", b"".join(prints))
        inner = [piece for code in codes if not code.isalnum() for piece in terms.inner_codes(code)]
        document.add_text("inner_codes", " ".join([*inner, *map(terms.unjoined, inner)]))
        self._write().add_document(document)

    def remove(self, document_keys: Ids) -> None:
        if len(document_keys):
            self._write().delete_documents_by_query(in_documents(document_keys))

    def commit(self) -> KeywordView:
        if self._changed:
            self._write().commit()
            self._view, self._changed = self._reload(), False
        return self._view

    def rest(self) -> None:
        """Give back the writer's threads and memory until the next write, dropping what is not committed."""
        writer, self._writer = self._writer, None
        if writer is not None:
            writer.wait_merging_threads()

    def _reload(self) -> KeywordView:
        # Read first, since a merge that ends in between can only take deletes away.
        has_deletes = any(segment["deletes"] for segment in _segments(self._folder))
        self._index.reload()
        searcher = self._index.searcher()
        return KeywordView(searcher, self._language, Corpus(searcher, has_deletes=has_deletes))

    def _write(self) -> tantivy.IndexWriter:
        self._changed = True
        if self._writer is None:
            self._writer = self._index.writer(WRITER_BYTES, 1)
        return self._writer


def _any(queries: Iterable[Query]) -> Query:
    return Query.boolean_query([(Occur.Should, query) for query in queries])


def _stems(language: str | None, field: str, words: str) -> list[str]:
    return list(filter(None, map(terms.stemmer(language, accented=field == "accented"), words.split())))


@functools.cache
def _fingerprinter(field: str) -> Callable[[str], bytes]:
    return terms.ByWord(functools.partial(fingerprint, field)).__getitem__


def _create(folder: Path) -> None:
    """tantivy's Python package has no argument for these settings, which it reads from this file."""
    tantivy.Index(SCHEMA, str(folder)).config_reader("manual")
    meta = json.loads((folder / "meta.json").read_bytes())
    meta["index_settings"] |= STORE
    (folder / "meta.json").write_text(json.dumps(meta))


def _segments(folder: Path) -> list[dict[str, Any]]:
    segments: list[dict[str, Any]] = json.loads((folder / "meta.json").read_bytes())["segments"]
    return segments


def _verify(folder: Path) -> None:
    """Each of tantivy's files ends with its CRC, which tantivy's Python package offers no way to test."""
    for segment in _segments(folder):
        for path in folder.glob(segment["segment_id"].replace("-", "") + ".*"):
            with path.open("rb") as file:
                file.seek(-8, os.SEEK_END)
                length = int.from_bytes(file.read(4), "little")
                body = file.seek(-8 - length, os.SEEK_END)
                footer = json.loads(file.read(length))
            if checksums.crc(path, body) != footer["crc"]:
                raise ValueError(f"{path.name} fails its checksum")
