"""BM25 over one generation's chunks, in a folder of tantivy's."""

import json
import math
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import tantivy
from numpy.typing import NDArray
from tantivy import Occur, Query

from index.keyword import terms
from index.keyword.query import Wording
from index.selection import NO_IDS, Ids, Selection, overfetch

SCHEMA = (
    tantivy.SchemaBuilder()
    .add_integer_field("chunk", indexed=True, fast=True)
    .add_integer_field("document", indexed=True)
    .add_text_field("words", tokenizer_name="words")
    # The words again, where a stemmer needs their accents. `words` serves those who leave them out.
    .add_text_field("accented", tokenizer_name="accented", index_option="freq")
    .add_text_field("codes", tokenizer_name="whitespace", index_option="freq")
    # Only for exact matches. Among the codes, the pieces of every `mg/100` would move the scores of prose.
    .add_text_field("inner_codes", tokenizer_name="whitespace", index_option="freq")
    .build()
)
WRITER_BYTES = 64_000_000
# The rarest terms of a pasted page say what it is about, and each further one costs time.
MAX_TERMS = 64
# A code is also found through its parts, so as a whole it only tips the balance.
CODE_WEIGHT = 0.3
# More than any BM25 score, so that one number can carry both it and the count of exact matches.
_EXACT = 4096.0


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

    def search(
        self, wording: Wording, selection: Selection, depth: int, together: Sequence["KeywordView"] = ()
    ) -> Matches:
        """`together` lists all collections being searched, so that a word is equally rare in each."""
        weights, literals = self._weights(wording, together or [self]), self._literals(wording)
        if not (weights or literals) or not len(selection.ids):
            return NO_MATCHES
        heaviest = max(weights.values(), default=1.0)
        ranked = _any(Query.boost_query(_term(*term), weight / heaviest) for term, weight in weights.items())
        scores = self._best(ranked, selection, depth)
        if literals:
            exact = _any(Query.const_score_query(literal, _EXACT) for literal in literals)
            scores |= self._best(
                Query.boolean_query([(Occur.Must, exact), (Occur.Should, ranked)]), selection, depth
            )
        ids = sorted(scores, key=lambda chunk: (-scores[chunk], chunk))
        counts, bm25 = np.divmod(np.array([scores[chunk] for chunk in ids], np.float64), _EXACT)
        return Matches(np.array(ids, np.int64), bm25 * heaviest, counts.astype(np.int64))

    def _weights(self, wording: Wording, together: Sequence["KeywordView"]) -> dict[tuple[str, str], float]:
        forms = {"words": wording.words}
        if self.language in terms.STEMMED_WITH_ACCENTS:
            forms["accented"] = wording.accented
        typed = [(field, word, n / len(forms)) for field, words in forms.items() for word, n in words.items()]
        typed += [("codes", code, CODE_WEIGHT * count) for code, count in wording.codes.items()]
        total = sum(view.searcher.num_docs for view in together)
        found = []
        for field, word, weight in typed:
            if frequency := self._frequency(field, word):
                rarity = _idf(
                    frequency + sum(v._frequency(field, word) for v in together if v is not self), total
                )
                boost = weight * rarity / _idf(frequency, self.searcher.num_docs)
                found.append((weight * rarity, (field, self._stems(field, word)[0]), boost))
        weights: dict[tuple[str, str], float] = {}
        for _, term, boost in sorted(found, reverse=True)[: MAX_TERMS * len(forms)]:
            weights[term] = weights.get(term, 0) + boost
        return weights

    def _frequency(self, field: str, word: str) -> int:
        if field == "accented" and self.language not in terms.STEMMED_WITH_ACCENTS:
            field, word = "words", terms.fold(word)
        return sum(self.searcher.doc_freq(field, stem) for stem in self._stems(field, word))

    def _stems(self, field: str, text: str) -> list[str]:
        if field == "accented":
            return terms.accented_analyzer(self.language).analyze(text)
        return terms.analyzer(self.language).analyze(text) if field == "words" else [text]

    def _literals(self, wording: Wording) -> list[Query]:
        literals = [_any([_term("codes", code), _term("inner_codes", code)]) for code in wording.identifiers]
        for phrase in wording.phrases:
            if stems := self._stems("words", phrase):
                literals.append(
                    Query.phrase_query(SCHEMA, "words", [*stems]) if stems[1:] else _term("words", stems[0])
                )
        return literals

    def _best(self, query: Query, selection: Selection, depth: int) -> dict[int, float]:
        scores: dict[int, float] = {}
        exhausted = False

        def best(limit: int, query: Query = query) -> Ids:
            nonlocal exhausted
            hits = self.searcher.search(query, limit, count=False).hits
            ids = np.array(
                self.searcher.fast_field_values("chunk", [address for _, address in hits]), np.int64
            )
            scores.update(zip(ids.tolist(), (score for score, _ in hits), strict=True))
            exhausted = len(hits) < limit
            return ids

        ids = overfetch(best, selection.admits, selection.share, depth)
        if ids is None and exhausted:
            ids = np.array(list(scores), np.int64)
            ids = ids[selection.admits(ids)]
        elif ids is None and selection.share == 1:
            ids = best(depth)
        elif ids is None:
            allowed = Query.const_score_query(
                Query.term_set_query(SCHEMA, "chunk", selection.ids.tolist()), 0
            )
            ids = best(depth, Query.boolean_query([(Occur.Must, query), (Occur.Must, allowed)]))
        return {chunk: scores[chunk] for chunk in ids.tolist()}


class KeywordIndex:
    """The folder's one writer. Nothing written is seen before `commit`."""

    def __init__(self, folder: Path, language: str | None) -> None:
        folder.mkdir(exist_ok=True)
        _verify(folder)
        self._language = language
        self._index = tantivy.Index(SCHEMA, str(folder))
        self._index.register_tokenizer("words", terms.analyzer(language))
        self._index.register_tokenizer("accented", terms.accented_analyzer(language))
        self._index.config_reader("manual")
        self._writer: tantivy.IndexWriter | None = None
        self._changed = False

    def add(self, chunk_id: int, document_key: int, text: str) -> None:
        folded = terms.fold(text)
        codes = terms.codes(folded)
        spellings = [terms.unjoined(code) for code in codes if not code.isalnum()]
        document = tantivy.Document()
        document.add_integer("chunk", chunk_id)
        document.add_integer("document", document_key)
        document.add_text("words", terms.words(folded))
        if self._language in terms.STEMMED_WITH_ACCENTS:
            document.add_text("accented", terms.accented_words(text))
        document.add_text("codes", " ".join([*codes, *spellings, *terms.ideographs(folded)]))
        inner = [piece for code in codes if not code.isalnum() for piece in terms.inner_codes(code)]
        document.add_text("inner_codes", " ".join([*inner, *map(terms.unjoined, inner)]))
        self._write().add_document(document)

    def remove(self, document_keys: Ids) -> None:
        if len(document_keys):
            self._write().delete_documents_by_query(
                Query.term_set_query(SCHEMA, "document", document_keys.tolist())
            )

    def commit(self) -> KeywordView:
        if self._changed:
            self._write().commit()
            self._index.reload()
            self._changed = False
        return KeywordView(self._index.searcher(), self._language)

    def rest(self) -> None:
        """Give back the writer's threads and memory until the next write, dropping what is not committed."""
        writer, self._writer = self._writer, None
        if writer is not None:
            writer.wait_merging_threads()

    def _write(self) -> tantivy.IndexWriter:
        self._changed = True
        if self._writer is None:
            self._writer = self._index.writer(WRITER_BYTES, 1)
        return self._writer


def _term(field: str, text: str) -> Query:
    return Query.term_query(SCHEMA, field, text, "freq")


def _any(queries: Iterable[Query]) -> Query:
    return Query.boolean_query([(Occur.Should, query) for query in queries])


def _idf(frequency: int, total: int) -> float:
    # A frequency counts deleted chunks until their segment is merged, so it can pass the total.
    return math.log(1 + (max(total - frequency, 0) + 0.5) / (frequency + 0.5))


def _verify(folder: Path) -> None:
    """Each of tantivy's files ends with its CRC, which tantivy's Python package offers no way to test."""
    meta = folder / "meta.json"
    for segment in json.loads(meta.read_bytes())["segments"] if meta.exists() else ():
        for path in folder.glob(segment["segment_id"].replace("-", "") + ".*"):
            content = np.memmap(path, mode="r").data
            body = len(content) - 8 - int.from_bytes(content[-8:-4], "little")
            if zlib.crc32(content[:body]) != json.loads(bytes(content[body:-8]))["crc"]:
                raise ValueError(f"{path.name} fails its checksum")
