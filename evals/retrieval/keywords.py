"""Keyword search over texts that are in no collection."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from index.fusion import DEPTH
from index.keyword.bm25 import KeywordIndex, Matches
from index.keyword.query import read_query
from index.selection import Catalog


def keyword_matches(texts: Sequence[str], queries: Sequence[str], language: str | None) -> list[Matches]:
    """What the keyword index would propose for each query. An id is a position in `texts`."""
    positions = np.arange(len(texts))
    everything = Catalog.of(positions, positions).everything
    with tempfile.TemporaryDirectory(prefix="citewell-") as folder:
        index = KeywordIndex(Path(folder), language)
        for position, text in enumerate(texts):
            index.add(position, position, text)
        view = index.commit()
        index.rest()
        return [view.search(read_query(query), everything, DEPTH) for query in queries]
