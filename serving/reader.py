"""The generator that needs no LLM: it quotes the sentences that answer the question.

A question about a fact goes to an extractive reader, which can say that a passage has no answer.
One that asks for an explanation or a list gets the run of sentences that a cross-encoder finds most relevant.
"""

import re
import threading
from collections.abc import Sequence
from dataclasses import dataclass, replace

from citewell.passages import Passage
from index.inference import Model
from serving.checking.words import terms
from serving.generator import Draft, Parts, Quoted
from serving.quotables import MOST_SENTENCES, Quotable, explanation, leans_on_previous, paragraph, quotables
from serving.reading import QUESTION_TOKENS, Extract, Reading, extract, in_context, is_cut, relevance

# All of these are logits, chosen on a sample of squad2 that the published figures leave out: docs/answers.md.
MOST_SOURCES = 5
MOST_READ = 3
RELEVANCE_GAP = 5.0  # A passage this far below the best one is not read.
RELEVANCE_WEIGHT = 0.5  # Confidence is the reader's margin plus this much of the sentence's relevance.
CONFIDENT = 1.0  # The least confidence that gives an answer.
RUNNER_UP_GAP = 6.0  # Sentences within this of the best one are quoted with it.
RELEVANT = 0.0  # The least relevance that gives an explanation.
# Two sentences with this share of their other words in common speak of the same thing.
SAME_MATTER = 0.5

_ASKS_FOR_A_FACT = re.compile(
    r"\b(?:who|whom|whose|when|where|which|what|name"
    r"|how (?:many|much|long|old|far|often|soon|large|big|high|fast|quickly))\b",
    re.IGNORECASE,
)
_ASKS_FOR_MORE = re.compile(
    r"(?:^|[.?!,] )\W*(?:please )?(?:why|explain|describe|list|summari[sz]e|tell"
    r"|is|are|can|may|does|do|must|should|will"
    r"|how (?:to|do|does|did|is|are|was|were|can|could|should|would|will|must)|what happens)\b"
    r"|\bwhat (?:are|were) the (?:\w+ )?(?:steps|ways|options|reasons|rules|requirements)\b",
    re.IGNORECASE,
)
_ONLY_THE_END = f"Only the last {QUESTION_TOKENS} tokens of the question were used to choose the sentences."


@dataclass(frozen=True)
class _Candidate:
    passage: int
    found: Extract
    confidence: float


class Reader:
    depth = 12  # On squad2, the 12 best hits hold the answer's paragraph 99 times in 100.
    literal = True

    def __init__(self, reader: Model, ranker: Model) -> None:
        self.name = f"extractive:{reader.name}"
        self._reader, self._ranker = reader, ranker

    def select(self, question: str, passages: Sequence[Passage]) -> list[Passage]:
        usable = [passage for passage in passages[: self.depth] if quotables(passage)]
        scores = relevance(self._ranker, question, [in_context(passage, passage.text) for passage in usable])
        scored = (
            replace(p, scores=p.scores | {"relevance": score})
            for p, score in zip(usable, scores, strict=True)
        )
        return sorted(scored, key=_relevance, reverse=True)[:MOST_SOURCES]

    def draft(
        self, question: str, passages: Sequence[Passage], *, user: str, cancelled: threading.Event
    ) -> Parts:
        """`passages` are those of `select`."""
        read = [p for p in passages[:MOST_READ] if _relevance(p) >= _relevance(passages[0]) - RELEVANCE_GAP]
        parts = [quotables(passage) for passage in read]
        candidates = self._candidates(question, read, parts)
        if _ASKS_FOR_MORE.search(question) or not _ASKS_FOR_A_FACT.search(question):
            quotes = self._explain(question, read, parts, candidates)
        else:
            quotes = _state(read, parts, candidates)
        yield from quotes
        yield Draft(
            text="\n".join(read[quote.passage].text[quote.start : quote.end] for quote in quotes),
            notices=(_ONLY_THE_END,) if is_cut(self._reader, question) else (),
        )

    def _candidates(
        self, question: str, read: Sequence[Passage], parts: Sequence[list[Quotable]]
    ) -> list[_Candidate]:
        """Each part's best answer, the likeliest first."""
        places = [(at, part) for at, group in enumerate(parts) for part in group]
        # A row means little without its table's header, which the context holds.
        texts = [in_context(read[at], part.text) if part.kind == "row" else part.text for at, part in places]
        scores = dict(zip(places, relevance(self._ranker, question, texts), strict=True))
        readings = [
            (at, Reading(passage, 0, len(passage.text), parts[at])) for at, passage in enumerate(read)
        ]
        # The reader was trained on single paragraphs, and misses answers in a page of short clauses.
        at, likeliest = max(places, key=scores.__getitem__)
        near = paragraph(read[at], parts[at], parts[at].index(likeliest))
        if len(near) < len(parts[at]):
            readings.append((at, Reading(read[at], near[0].start, near[-1].end, near)))
        extracts = extract(self._reader, question, [reading for _, reading in readings])
        candidates = (
            _Candidate(at, found, found.margin + RELEVANCE_WEIGHT * scores[at, found.part])
            for (at, _), group in zip(readings, extracts, strict=True)
            for found in group
        )
        return sorted(candidates, key=lambda candidate: candidate.confidence, reverse=True)

    def _explain(
        self,
        question: str,
        read: Sequence[Passage],
        parts: Sequence[list[Quotable]],
        candidates: Sequence[_Candidate],
    ) -> list[Quoted]:
        runs = [
            (at, explanation(group, first)) for at, group in enumerate(parts) for first in range(len(group))
        ]
        texts = [in_context(read[at], " ".join(part.text for part in run)) for at, run in runs]
        score, (at, run) = max(
            zip(relevance(self._ranker, question, texts), runs, strict=True), key=lambda pair: pair[0]
        )
        if score < RELEVANT:
            return _state(read, parts, candidates)
        return [Quoted(passage=at, start=part.start, end=part.end) for part in run]


def _state(
    read: Sequence[Passage], parts: Sequence[list[Quotable]], candidates: Sequence[_Candidate]
) -> list[Quoted]:
    """The sentence with the fact, those that may hold it instead, and any that gives another."""
    if not candidates or candidates[0].confidence < CONFIDENT:
        return []
    best = candidates[0]
    rivals = [other for other in candidates if _disagrees(best, other, read)]
    close = [c for c in candidates[1:] if c.confidence > best.confidence - RUNNER_UP_GAP]
    chosen = [(c.passage, c.found.part) for c in (best, *rivals, *close)]
    at = parts[best.passage].index(best.found.part)
    if at and leans_on_previous(best.found.part):
        chosen.insert(1 + len(rivals), (best.passage, parts[best.passage][at - 1]))
    kept = list(dict.fromkeys(chosen))[:MOST_SENTENCES]
    order = [passage for passage, _ in kept]
    opposed = {(rival.passage, rival.found.part) for rival in rivals}
    return [
        Quoted(passage=passage, start=part.start, end=part.end, rival=(passage, part) in opposed)
        for passage, part in sorted(kept, key=lambda pair: (order.index(pair[0]), pair[1].start))
    ]


def _disagrees(best: _Candidate, other: _Candidate, read: Sequence[Passage]) -> bool:
    if other.confidence < CONFIDENT or read[other.passage].document_id == read[best.passage].document_id:
        return False
    mine, theirs = set(terms(best.found.answer)), set(terms(other.found.answer))
    if mine <= theirs or theirs <= mine:
        return False
    these, those = set(terms(best.found.part.text)) - mine, set(terms(other.found.part.text)) - theirs
    return len(these & those) >= SAME_MATTER * max(len(these), len(those), 1)


def _relevance(passage: Passage) -> float:
    return passage.scores["relevance"]
