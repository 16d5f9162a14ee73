"""Chooses sentences in a language that the quoting models don't know.

They would find any Chinese text relevant to any Chinese question, so shared words decide instead.
"""

import math
from collections import Counter
from collections.abc import Sequence

import regex

from citewell.passages import Passage
from index.familiarity import foreign_share
from index.inference import Model
from index.keyword.terms import fold, ideographs, words
from serving.retrieval.parts import Part, parts_of

# The language is unknown, so a word's beginning stands in for its stem.
STEM_LETTERS = 5
MOST_SENTENCES = 3
# Shares of the question's words, weighted by rarity. Chosen on XQuAD in German and Chinese.
ENOUGH = 0.35
RUNNER_UP = 0.75
# In an alphabet, the shortest words are articles and prepositions.
_SHORT = regex.compile(r"\p{Ll}{1,3}")


def is_foreign(model: Model, question: str, passage: Passage) -> bool:
    letters = regex.sub(r"[^\p{L}\p{M}]+", " ", f"{question} {passage.text}")
    return foreign_share(model.tokenizer, [letters]) > 0


def best_matches(question: str, passages: Sequence[Passage]) -> list[Part]:
    """The sentences that hold most of the question's words, if any holds enough of them."""
    held = {p: _stems(p.text) for each in passages for p in parts_of(each) if p.kind != "heading"}
    counts = Counter(stem for stems in held.values() for stem in stems)
    weights = {stem: math.log((len(held) + 2) / (counts[stem] + 1)) for stem in _stems(question)}
    around = {passage.chunk_id: _stems(f"{passage.context} {passage.text}") for passage in passages}

    def share(stems: set[str]) -> float:
        return sum(weight for stem, weight in weights.items() if stem in stems) / (sum(weights.values()) or 1)

    # A sentence leaves its subject to its neighbours, so their words count too, by half.
    scores = {
        quote: (share(stems) + share(around[quote.passage.chunk_id])) / 2 for quote, stems in held.items()
    }
    best = sorted(scores, key=scores.__getitem__, reverse=True)[:MOST_SENTENCES]
    return [quote for quote in best if scores[quote] >= max(ENOUGH, RUNNER_UP * scores[best[0]])]


def _stems(text: str) -> set[str]:
    folded = fold(text)
    said = (word for word in words(folded).split() if not _SHORT.fullmatch(word))
    return {word[:STEM_LETTERS] if word.isalpha() else word for word in said}.union(ideographs(folded))
