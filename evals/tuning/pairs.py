"""Makes model-labelled pairs: a sentence, and its passage without it (the inverse cloze task)."""

import random
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from citewell.text.sentences import split_sentences

# In characters. A shorter sentence says too little to find its passage by, and a longer one is no query.
SHORTEST = 30
LONGEST = 300


class Pair(NamedTuple):
    source: int
    sentence: str
    rest: str


def pairs(contexts: Sequence[str], texts: Sequence[str], seed: int) -> Iterator[Pair]:
    """One from each passage that has a sentence to spare, in a seeded order."""
    chance = random.Random(seed)
    for source in chance.sample(range(len(texts)), len(texts)):
        text = texts[source]
        spare = [
            (start, end)
            for start, end in split_sentences(text)
            if SHORTEST <= end - start <= min(LONGEST, len(text) / 2)
            and text[start:end] not in contexts[source]
        ]
        if spare:
            start, end = chance.choice(spare)
            yield Pair(source, text[start:end], f"{text[:start]}{text[end:]}".strip())
