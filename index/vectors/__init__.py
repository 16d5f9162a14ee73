"""Search by meaning: the nearest vectors among those a caller may see, from FAISS or from pgvector."""

from typing import Protocol

from index.embedder import Vectors
from index.selection import Ids, Selection


class VectorIndex(Protocol):
    @property
    def backend(self) -> str:
        """The name that a response gives for what served it."""

    def nearest(self, query: Vectors, selection: Selection, depth: int, *, exact: bool = False) -> Ids:
        """The `depth` selected chunks nearest to the query, best first; fewer only if there are no more."""

    def vectors(self, ids: Ids) -> tuple[Ids, Vectors]:
        """Those of the chunks that have a vector, in order of id, with the vectors."""
