"""Chooses what to quote, and says how likely any answer is to be the one that was asked for."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

import numpy as np

from citewell.passages import Passage
from citewell.records.answers import Sentence
from citewell.text.words import stem, vocabulary, words
from index.inference import Model
from serving.fitted import Signals, Weights, chance, score
from serving.quoting.excerpts import MOST_CHARACTERS, Around, assemble
from serving.quoting.matching import best_matches, is_foreign
from serving.quoting.models import QUESTION_TOKENS, answers, is_cut
from serving.quoting.weighing import READ, RERANKED, Candidate, Overlap, Weigher
from serving.retrieval.followups import Asked
from serving.retrieval.parts import Part, parts_of
from serving.retrieval.spelling import is_ordinary

# Of the confidence. Chosen on everyday questions: the first keeps half of those in the asker's own
# words, and nine in ten answers above the second are right.
ANSWER_FROM = 0.33
SURE_FROM = 0.75
_FIRST_PERSON = vocabulary("i me my mine we us our")
# In the first cross-encoder's logits.
RELEVANCE_GAP = 3.0
ONLY_THE_END = f"Only the last {QUESTION_TOKENS} tokens of the question were used to choose the sentences."
FOREIGN = (
    "The reader does not know this language. These sentences share the question's words, "
    "and may not answer it."
)


@dataclass(frozen=True)
class Shortlist:
    """A question's passages, best first, and the parts that may answer it.

    There are no `candidates` in a language that the models cannot read.
    """

    asked: Asked
    passages: tuple[Passage, ...]
    candidates: tuple[Candidate, ...] = ()


@dataclass(frozen=True)
class Quotation:
    parts: tuple[Part, ...] = ()
    confidence: float = 0.0
    notices: tuple[str, ...] = ()


@dataclass(frozen=True)
class Quoter:
    weigher: Weigher
    judge: Model
    weights: Weights

    @property
    def name(self) -> str:
        return f"extractive:{self.weigher.reader.name}"

    def shortlist(self, asked: Asked, passages: Sequence[Passage], most: int | None = None) -> Shortlist:
        if not passages or is_foreign(self.weigher.ranker, asked.meant, passages[0]):
            return Shortlist(asked, tuple(passages[:most]))
        ranked = self.weigher.rank(asked, passages)[:most]
        return Shortlist(asked, tuple(ranked), tuple(self.weigher.candidates(asked, ranked)))

    def worth_reading(self, shortlist: Shortlist) -> list[Passage]:
        """The passages for an LLM. One that is far less relevant than the best only leads it astray."""
        best = max((each.scores.get("relevance", 0.0) for each in shortlist.passages), default=0.0)
        return [
            passage
            for at, passage in enumerate(shortlist.passages)
            if at < READ or passage.scores.get("relevance", 0.0) >= max(best - RELEVANCE_GAP, 0.0)
        ]

    def chances(self, shortlist: Shortlist) -> dict[Part, float]:
        """For each candidate, the chance that it holds the answer, if any does."""
        scores = np.array([score(self.weights.part, each.signals) for each in shortlist.candidates])
        odds = np.exp(scores - scores.max(initial=-np.inf))
        return dict(
            zip((each.part for each in shortlist.candidates), (odds / odds.sum()).tolist(), strict=True)
        )

    def quote(self, shortlist: Shortlist, around: Around, *, room: int = MOST_CHARACTERS) -> Quotation:
        """The best that can be quoted, however unlikely that is."""
        question = shortlist.asked.meant
        if not shortlist.candidates:
            parts = best_matches(question, shortlist.passages[:RERANKED])
            return Quotation(tuple(parts), ANSWER_FROM, (FOREIGN,)) if parts else Quotation()
        parts = assemble(question, self.chances(shortlist), around, room=room)
        confidence = chance(self.weights.confidence, self.signals(shortlist, parts))
        return Quotation(tuple(parts), confidence, (ONLY_THE_END,) * is_cut(self.judge, shortlist.asked.text))

    def is_likely(self, shortlist: Shortlist, parts: Sequence[Part]) -> bool:
        return chance(self.weights.confidence, self.signals(shortlist, parts)) >= ANSWER_FROM

    def confidence(self, shortlist: Shortlist, written: Sequence[Sentence]) -> float | None:
        """That of sentences that an LLM wrote. None in a language that the models cannot read."""
        if not shortlist.candidates:
            return None
        spans = [span for sentence in written for span in sentence.spans]
        cited = [
            part
            for passage in shortlist.passages
            if any(span.document_id == passage.document_id for span in spans)
            for part in parts_of(passage)
            if any(part.overlaps(span) for span in spans)
        ]
        signals = self.signals(shortlist, cited, " ".join(sentence.text for sentence in written))
        return chance(self.weights.confidence, signals)

    def signals(self, shortlist: Shortlist, parts: Sequence[Part], written: str = "") -> Signals:
        """For and against an answer that shows these parts, or that was `written` from them."""
        asked, places = shortlist.asked, {part.place for part in parts}
        shown = [each for each in shortlist.candidates if each.part.place in places]
        context = parts[0].passage.context if parts else ""
        [verdict] = answers(
            self.judge, asked.focused, [f"{context}\n{written or ' '.join(p.text for p in parts)}"]
        )
        unknown = Overlap(asked.meant, shortlist.passages).unknown
        said = [word.lower() for word in words(asked.meant)]

        def best(signal: str) -> float:
            """Where none of the parts was a candidate, they count as a middling one."""
            values = [each.signals[signal] for each in shown or shortlist.candidates]
            return max(values) if shown else median(values)

        return {
            "judge": verdict,
            "judge_agrees": max(verdict, 0.0),
            "relevance": best("relevance"),
            "cosine": best("passage_cosine"),
            "reader": best("reader"),
            "unknown_word": bool(unknown),
            "unknown_name": any(
                stem(w) in unknown and not is_ordinary(w, self.weigher.vocabularies) for w in said
            ),
            # The models were trained on impersonal questions, and think less of any answer to a personal one.
            "personal": not _FIRST_PERSON.isdisjoint(word.lower() for word in words(asked.text)),
        }
