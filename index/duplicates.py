"""How copies of one passage are kept from filling a page of hits."""

import zlib
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from citewell.passages import Passage
from index.keyword import terms

# The share of word pairs that two passages must have in common. One changed word in twenty stays above it.
ALIKE = 0.8
# The second copy keeps its place, since it may be the one that differs in a date or an amount.
FREE_COPIES = 2
# The next ones keep these shares of their scores. All further copies go last, and none is ever removed.
SHARES = (0.5, 0.25)
_BUCKETS = 4096


def discounted(passages: Sequence[Passage]) -> tuple[list[Passage], list[Passage]]:
    """These passages, given best first, in their new order, and apart from them the copies that go last."""
    if len(passages) <= FREE_COPIES:
        return list(passages), []
    pairs = np.zeros((len(passages), _BUCKETS), np.float32)
    for row, passage in enumerate(passages):
        words = terms.words(terms.fold(passage.text)).encode().split() or [passage.text.encode()]
        hashes = np.fromiter(map(zlib.crc32, words), np.int64)
        pairs[row, (hashes * 31 + np.roll(hashes, 1)) % _BUCKETS] = 1
    shared = pairs @ pairs.T
    sizes = shared.diagonal()
    earlier = np.tril(shared >= ALIKE * (sizes[:, None] + sizes - shared), -1).sum(axis=1)
    shares = [*[1.0] * FREE_COPIES, *SHARES]
    kept, surplus = [], []
    for passage, copies in zip(passages, earlier.tolist(), strict=True):
        if copies < len(shares):
            kept.append(replace(passage, score=passage.score * shares[copies]))
        else:
            surplus.append(replace(passage, score=0.0))
    return sorted(kept, key=lambda passage: -passage.score), surplus
