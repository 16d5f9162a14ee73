"""Word vectors learned from one collection, which tuning appends to an embedder's own.

A tuned vector is the model's unit vector and then the unit sum of its text's word vectors, each scaled to its
share. The model's own is never lost, so tuning embeds nothing again, and search can do without it at once.
"""

import io
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from citewell.store import lexicons
from citewell.store.database import Database
from citewell.store.generations import Tuned
from index.embedder import Vectors, unit
from index.keyword import terms

# The largest lexicon takes about 12 MB.
REMEMBERED = 32


@dataclass(frozen=True, eq=False)
class Lexicon:
    """A row of `table` for each of `words`, which are stemmed in `language`."""

    language: str | None
    words: Sequence[str]
    table: Vectors

    @cached_property
    def rows(self) -> Mapping[str, int]:
        return {word: row for row, word in enumerate(self.words)}

    def bag(self, text: str) -> tuple[list[int], list[float]]:
        """The rows of the words that it knows, and each one's weight."""
        known = {word: count for word, count in stems(text, self.language).items() if word in self.rows}
        return [self.rows[word] for word in known], [1 + math.log(count) for count in known.values()]

    def embed(self, texts: Sequence[str]) -> Vectors:
        """Unit vectors, or zero for a text with no word that it knows."""
        sums = np.zeros((len(texts), self.table.shape[1]), np.float32)
        for at, (rows, weights) in enumerate(map(self.bag, texts)):
            sums[at] = np.array(weights, np.float32) @ self.table[rows].astype(np.float32)
        return unit(sums)

    def to_bytes(self) -> bytes:
        words = np.frombuffer("\n".join([self.language or "", *self.words]).encode(), np.uint8)
        np.savez(buffer := io.BytesIO(), words=words, table=self.table.astype(np.float16))
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, content: bytes) -> "Lexicon":
        arrays = np.load(io.BytesIO(content))
        language, *words = arrays["words"].tobytes().decode().split("\n")
        return cls(language or None, words, arrays["table"])


def stems(text: str, language: str | None) -> Counter[str]:
    return Counter(filter(None, map(terms.stemmer(language), terms.words(terms.fold(text)).split())))


def joined(own: Vectors, learned: Vectors, share: float) -> Vectors:
    """The product of two results is the mean of their parts' cosines, with `share` for the learned one."""
    return np.hstack([math.sqrt(1 - share) * own, math.sqrt(share) * learned])


def extended(database: Database, tuned: Tuned, own: Vectors, texts: Sequence[str]) -> Vectors:
    """The tuned vectors of texts, from the model's own. Once the lexicon is withdrawn, its part is zero."""
    lexicon = None if tuned.withdrawn else _load(database, tuned.lexicon)
    learned = lexicon.embed(texts) if lexicon else np.zeros((len(texts), tuned.dimensions), np.float32)
    return joined(own, learned, tuned.share)


@lru_cache(REMEMBERED)
def _load(database: Database, lexicon_id: str) -> Lexicon | None:
    with database.statement() as connection:
        content = lexicons.content(connection, lexicon_id)
    return Lexicon.from_bytes(content) if content else None
