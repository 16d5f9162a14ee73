"""How copies of one passage are kept from filling a page of hits."""

import string
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from citewell.passages import Passage
from index.selection import Ids

# The share of their runs of six bytes that two passages must have in common. One changed word in twenty
# stays above it.
ALIKE = 0.8
# The second copy keeps its place, since it may be the one that differs in a date or an amount.
FREE_COPIES = 2
# The next ones keep these shares of their scores. All further copies go last, and none is ever removed.
SHARES = (0.5, 0.25)
_BUCKET_BITS = 12
_NOT_SPELLING = (string.whitespace + string.punctuation).encode()
# An odd number that spreads bits well. The shift drops the last two of the eight bytes that are read.
_SPREAD = np.uint64(0x9E3779B97F4B << 16)


def discounted(passages: Sequence[Passage]) -> tuple[list[Passage], list[Passage]]:
    """These passages, given best first, in their new order, and apart from them the copies that go last."""
    if len(passages) <= FREE_COPIES:
        return list(passages), []
    texts = [each.text.casefold().encode().translate(None, _NOT_SPELLING) for each in passages]
    runs = np.zeros((len(passages), 1 << _BUCKET_BITS), np.float32)
    for row, text in zip(runs, texts, strict=True):
        row[_buckets(text)] = 1
    shared = runs @ runs.T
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


def _buckets(text: bytes) -> Ids:
    """A hash of the run of six bytes that begins at each place."""
    padded = text + bytes(8)
    eights = np.ndarray(len(text) + 1, "<u8", padded, strides=(1,))
    hashes: Ids = (eights * _SPREAD >> np.uint64(64 - _BUCKET_BITS)).view(np.int64)
    return hashes
