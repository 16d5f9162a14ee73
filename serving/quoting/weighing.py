"""Gathers the signals by which passages and their parts are chosen, from the cheapest model first."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from tokenizers import Tokenizer

from citewell.passages import Passage
from citewell.text.words import terms
from index.inference import Model
from serving.fitted import Signals
from serving.quoting.excerpts import echoes
from serving.quoting.models import Extract, extracts, relevance
from serving.retrieval.followups import Asked
from serving.retrieval.parts import Part, parts_of

# How many passages each model sees. On everyday questions, more of each found next to nothing more.
HITS = 20
RERANKED = 5
READ = 3
MOST_PARTS = 48
# A cross-encoder thinks little of a whole table, so it is shown the rows that share most with the question.
ROWS_SHOWN = 3
# In the logits of the first model: what a cosine of 1 adds, and a document that the question names.
COSINE_WEIGHT = 10.0
NAMED_WEIGHT = 3.0
# The second model's logits are this much closer together.
RERANKER_WEIGHT = 3.0
# The reader's doubt says no more below this, and is this where it did not read a part.
LEAST_MARGIN = -15.0


@dataclass(frozen=True)
class Candidate:
    """A part that may answer. `extract` is the reader's best guess at the very words."""

    part: Part
    signals: Signals
    extract: Extract


@dataclass(frozen=True)
class _Text:
    """A passage as the models see it: under its title and headings, with where each part stands."""

    passage: Passage
    text: str
    ranges: dict[Part, tuple[int, int]]


class Overlap:
    """What share of a question's words a text holds. A word counts for more, the fewer passages have it."""

    def __init__(self, question: str, passages: Sequence[Passage]) -> None:
        counts = Counter(term for each in passages for term in set(terms(f"{each.context} {each.text}")))
        self._rarity = {term: math.log((len(passages) + 2) / (counts[term] + 1)) for term in terms(question)}
        self.unknown = {term for term in self._rarity if not counts[term]}

    def __call__(self, text: str) -> float:
        held = sum(self._rarity.get(term, 0.0) for term in set(terms(text)))
        return held / (sum(self._rarity.values()) or 1)


@dataclass(frozen=True)
class Weigher:
    ranker: Model
    reranker: Model
    reader: Model

    @property
    def vocabularies(self) -> list[Tokenizer]:
        return [self.ranker.tokenizer, self.reader.tokenizer]

    def rank(self, asked: Asked, passages: Sequence[Passage]) -> list[Passage]:
        """Best first, each with what the cross-encoders made of it in its `scores`."""
        overlap = Overlap(asked.meant, passages)
        texts = [text for each in passages if (text := _text(each, asked, overlap)).ranges]
        shown = [each.text for each in texts]
        alone = relevance(self.ranker, asked.text, shown)
        in_context = relevance(self.ranker, asked.in_context, shown) if asked.earlier else alone
        scored = [
            (
                _with(
                    each.passage,
                    alone=own,
                    in_context=carried,
                    relevance=own + asked.follows * (carried - own),
                ),
                each.text,
            )
            for each, own, carried in zip(texts, alone, in_context, strict=True)
        ]
        scored.sort(key=lambda pair: _standing(pair[0]), reverse=True)
        logits = relevance(self.reranker, asked.focused, [text for _, text in scored[:RERANKED]])
        best = [_with(passage, second=logit) for (passage, _), logit in zip(scored, logits, strict=False)]
        return [*sorted(best, key=_standing, reverse=True), *(passage for passage, _ in scored[RERANKED:])]

    def candidates(self, asked: Asked, ranked: Sequence[Passage]) -> list[Candidate]:
        """The parts of the first of `rank`'s passages."""
        overlap, own = Overlap(asked.meant, ranked), Overlap(asked.text, ranked)
        texts = [_text(passage, asked, overlap) for passage in ranked[:READ]]
        read = extracts(
            self.reader, asked.focused, [t.text for t in texts], [[*t.ranges.values()] for t in texts]
        )
        found = {
            part: extract or Extract("", LEAST_MARGIN)
            for text, each in zip(texts, read, strict=True)
            for part, extract in zip(text.ranges, each, strict=True)
        }
        if len(found) > MOST_PARTS:
            kept = set(
                sorted(found, key=lambda part: found[part].margin + 10 * overlap(part.text))[-MOST_PARTS:]
            )
            found = {part: extract for part, extract in found.items() if part in kept}
        parts = list(found)
        logits = relevance(self.ranker, asked.focused, [part.text for part in parts])
        candidates = []
        for at, (part, logit) in enumerate(zip(parts, logits, strict=True)):
            follows = at > 0 and parts[at - 1].passage is part.passage
            scores = part.passage.scores
            signals = {
                "passage_rerank": scores["second"],
                "gain_in_context": scores["in_context"] - scores["alone"],
                "passage_cosine": scores.get("vector", 0.0),
                "title_overlap": overlap(part.passage.context.partition("\n")[0]),
                "relevance": logit,
                "reader": max(found[part].margin, LEAST_MARGIN),
                "new_words": asked.follows * own(f"{part.passage.context} {part.text}"),
                "length": math.log(min(len(part.text), 300)),
                "heading": part.kind == "heading",
                "listed": part.kind in ("item", "code"),
                "under_heading": follows and parts[at - 1].kind == "heading" and part.kind != "heading",
            }
            candidates.append(Candidate(part, signals, found[part]))
        return candidates


def _with(passage: Passage, **scores: float) -> Passage:
    return replace(passage, scores=passage.scores | scores)


def _standing(passage: Passage) -> float:
    scores = passage.scores
    return (
        scores["relevance"]
        + COSINE_WEIGHT * scores.get("vector", 0.0)
        + NAMED_WEIGHT * scores.get("named", 0.0)
        + RERANKER_WEIGHT * scores.get("second", 0.0)
    )


def _text(passage: Passage, asked: Asked, overlap: Overlap) -> _Text:
    parts = [part for part in parts_of(passage) if not echoes(part.text, asked.text)]
    rows = sorted((part for part in parts if part.kind == "row"), key=lambda row: -overlap(row.text))
    text, ranges = passage.context, {}
    for part in (part for part in parts if part not in rows[ROWS_SHOWN:]):
        # The context has said the headings already.
        if part.kind == "heading" and part.text in passage.context:
            ranges[part] = (0, 0)
            continue
        text += "\n" if part.opens else " "
        ranges[part] = (len(text), len(text) + len(part.text))
        text += part.text
    return _Text(passage, text, ranges if any(part.kind != "heading" for part in ranges) else {})
