"""Does a hyphen at a line's end belong to its word? The rest of the document is the dictionary."""

import re
from collections.abc import Iterable

import numpy as np

from ingest.printed.blocks import BREAK_HYPHEN, Block

_WORD = re.compile(rf"[\w{BREAK_HYPHEN}-]+")
_HEAD = re.compile(r"[\w-]*\Z")
_TAIL = re.compile(r"[\w-]*")
_LONGEST_WORD = 40
# These are far more often joined to a word by a hyphen than they are its first syllable.
_PREFIXES = frozenset({"non", "self", "well", "third", "cross", "half", "long", "full", "high", "year"})


class Hyphens:
    def __init__(self, blocks: Iterable[Block]) -> None:
        self._known = {word for block in blocks for word in _WORD.findall(block.text)}

    def resolve(self, block: Block, following: str = "") -> None:
        """Remove or keep each of the block's line-end hyphens. `following` is the text that continues it."""
        whole = block.text + following[:_LONGEST_WORD]
        marks = [mark.start() for mark in re.finditer(BREAK_HYPHEN, block.text)]
        dropped = [at for at in marks if not self._belongs(whole, at)]
        if marks:
            pieces = zip((-1, *dropped), (*dropped, None), strict=True)
            block.text = "".join(block.text[a + 1 : b] for a, b in pieces).replace(BREAK_HYPHEN, "-")
            block.words[:, :2] -= np.searchsorted(dropped, block.words[:, :2])

    def _belongs(self, text: str, at: int) -> bool:
        before, after = _HEAD.search(text[max(0, at - _LONGEST_WORD) : at]), _TAIL.match(text, at + 1)
        head, tail = before.group() if before else "", after.group() if after else ""
        if self._knows(head + tail) and tail:
            return False
        if self._knows(f"{head}-{tail}") or head.lower() in _PREFIXES or len(head) == 1:
            return True
        if not (tail[:1].islower() or (head + tail).isupper()) or not head[-1:].isalpha():
            return True
        head, tail = head.rpartition("-")[2], tail.partition("-")[0]
        are_words = self._knows(head) and tail in self._known and not self._knows(head + tail)
        return are_words and len(head) + len(tail) > 5

    def _knows(self, word: str) -> bool:
        return not self._known.isdisjoint((word, word.lower(), word.capitalize()))
