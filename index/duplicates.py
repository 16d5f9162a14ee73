"""How copies of one passage are kept from filling a page of hits."""

import zlib
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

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
    words = [terms.words(terms.fold(each.text)).encode().split() or [each.text.encode()] for each in passages]
    lengths = np.array(list(map(len, words)))
    hashes = np.fromiter(map(zlib.crc32, chain.from_iterable(words)), np.int64)
    # Each word with the one before it, and a passage's first with its last.
    before, ends = np.arange(-1, len(hashes) - 1), lengths.cumsum()
    before[ends - lengths] = ends - 1
    pairs = np.zeros((len(passages), _BUCKETS), np.float32)
    pairs[np.arange(len(passages)).repeat(lengths), (hashes * 31 + hashes[before]) % _BUCKETS] = 1
    shared = pairs @ pairs.T
    sizes = shared.diagonal()
    earlier = np.tril(shared >= ALIKE * (sizes[:, None] + sizes - shared), -1).sum(axis=1)
    kept, surplus = [], []
    for passage, copies in zip(passages, earlier.tolist(), strict=True):
        if copies < FREE_COPIES:
            kept.append(passage)
        elif copies < FREE_COPIES + len(SHARES):
            kept.append(replace(passage, score=passage.score * SHARES[copies - FREE_COPIES]))
        else:
            surplus.append(replace(passage, score=0.0))
    return sorted(kept, key=lambda passage: -passage.score), surplus
