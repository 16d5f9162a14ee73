"""The method that has an LLM write the answer, and falls back on quotes when its draft is no answer."""

from collections.abc import Generator as Stream
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from citewell.passages import Passage
from citewell.records.answers import Sentence, Step
from citewell.text.words import terms
from serving.checking import Checker
from serving.method import Gathered, Grounded
from serving.plain.quoted import Quoted
from serving.quoting.quoter import ANSWER_FROM, SURE_FROM
from serving.quoting.summaries import evenly
from serving.retrieval.parts import parts_of
from serving.retrieval.passages import in_turns
from serving.streams import held_back
from serving.writing.grounding import ground
from serving.writing.writer import Writer

# Below this a draft is beside the point. It is low, since an LLM may see what the small models miss.
LEAST_CONFIDENCE = 0.15
# A doubtful draft is followed by the quote if that is this much likelier. Chosen on everyday questions.
QUOTE_MARGIN = 0.1
# A summary that cites a smaller share of the passages is a retelling of one section.
LEAST_COVERED = 1 / 3
BESIDE_THE_POINT = "The documents support it, but it does not seem to answer the question."
QUOTED_INSTEAD = "The LLM's draft gave no answer that passed its check, so the documents are quoted instead."
QUOTED_TOO = "The LLM's draft may have missed the answer, so the documents are quoted after it."


class Written:
    def __init__(self, quoted: Quoted, writer: Writer, checker: Checker) -> None:
        self._quoted, self._request, self._writer, self._checker = quoted, quoted.request, writer, checker
        self._confidences: dict[tuple[str, ...], float | None] = {}

    def steps(self) -> Iterator[Step]:
        return iter(())

    def worth_reading(self) -> list[Passage]:
        quoted = self._quoted
        if quoted.summarised:
            return evenly(quoted.summarised)
        best = in_turns([quoted.quoter.worth_reading(each) for each in quoted.shortlists])
        # A list that is quoted may run on into passages that search did not find.
        return in_turns([[*best[:1], *(part.passage for part in quoted.quotation.parts), *best]])

    def gather(self) -> Gathered:
        question = self._request.question
        passages = self._writer.select(question.text, self.worth_reading()[: question.most_passages])
        return replace(self._quoted.gather(), passages=tuple(_in_reading_order(passages)))

    def draft(self, gathered: Gathered) -> Stream[Sentence, None, Grounded]:
        drafting = ground(self._writer, self._checker, self._request, gathered.passages)
        grounded, is_answer = yield from held_back(drafting, partial(self._may_answer, gathered.passages))
        if is_answer:
            grounded = replace(grounded, confidence=self._confidence(grounded.sentences))
        else:
            aside = (replace(sentence, reason=BESIDE_THE_POINT) for sentence in grounded.sentences)
            withheld = (*grounded.withheld, *aside)
            grounded = replace(grounded, sentences=(), withheld=withheld, reason=self._quoted.why_not)
        if not self._needs_quotes(grounded):
            return grounded
        quotes = yield from self._quoted.draft(gathered, but=grounded.sentences)
        notices = (
            *grounded.draft.notices,
            QUOTED_TOO if is_answer else QUOTED_INSTEAD,
            *quotes.draft.notices,
        )
        return replace(
            grounded,
            sentences=(*grounded.sentences, *quotes.sentences),
            confidence=quotes.confidence,
            draft=replace(grounded.draft, notices=notices),
        )

    def _confidence(self, sentences: Sequence[Sentence]) -> float | None:
        """None where it cannot be told: of a summary, or in a language that the small models cannot read."""
        quoted, key = self._quoted, tuple(sentence.text for sentence in sentences)
        if key not in self._confidences:
            sides = [] if quoted.summarised else quoted.shortlists
            each_side = (quoted.quoter.confidence(each, sentences) for each in sides)
            self._confidences[key] = max((each for each in each_side if each is not None), default=None)
        return self._confidences[key]

    def _may_answer(self, read: Sequence[Passage], sentences: Sequence[Sentence]) -> bool:
        if self._request.question.unsupported == "flag":
            return True
        if self._quoted.summarised:
            spans = [span for sentence in sentences for span in sentence.spans]
            cited = [p for p in read if any(part.overlaps(s) for part in parts_of(p) for s in spans)]
            return len(cited) >= LEAST_COVERED * len(read)
        confidence = self._confidence(sentences)
        return confidence is None or confidence >= LEAST_CONFIDENCE

    def _needs_quotes(self, grounded: Grounded) -> bool:
        """Only a quote that is sure overrules a model that declined."""
        quoted, written = self._quoted.quotation.confidence, grounded.confidence
        if not grounded.sentences:
            return quoted >= (SURE_FROM if grounded.draft.declined else ANSWER_FROM)
        if written is None or self._request.question.unsupported == "flag":
            return False
        # "Yes, you can bring a guest" may be true, and still leave out on what terms.
        said = set(terms(" ".join(sentence.text for sentence in grounded.sentences)))
        if said <= set(terms(f"yes no {self._request.question.text}")):
            return quoted >= SURE_FROM
        return written < SURE_FROM and quoted >= max(written + QUOTE_MARGIN, ANSWER_FROM)


def _in_reading_order(passages: Sequence[Passage]) -> list[Passage]:
    """Documents stay best first, and the passages of each stand as they do in it."""
    documents = list(dict.fromkeys(passage.document_id for passage in passages))
    return sorted(passages, key=lambda passage: (documents.index(passage.document_id), passage.start))
