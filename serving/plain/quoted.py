"""The method that needs no LLM: search, and quote what answers."""

from collections.abc import Generator as Stream
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial

from citewell.passages import Passage
from citewell.records.answers import Sentence, Step
from citewell.store.passages import read_around, read_spread
from serving.masking import masked
from serving.method import Draft, Gathered, Grounded, Request
from serving.quoting.excerpts import LONGEST_LIST, MOST_CHARACTERS
from serving.quoting.quoter import ANSWER_FROM, SURE_FROM, Quotation, Quoter, Shortlist
from serving.quoting.sentences import sentences_of
from serving.quoting.summaries import covering, summary
from serving.quoting.weighing import HITS, RERANKED
from serving.retrieval.comparisons import sides
from serving.retrieval.followups import Asked
from serving.retrieval.glossing import in_their_terms
from serving.retrieval.passages import Retrieved, in_turns, retrieve
from serving.tables.questions import Computed, Uncomputable, compute
from serving.tables.synonyms import Synonyms
from serving.tools import Toolbox

# A longer document is summarised from this many of its passages.
SUMMARISED = 60
ONE_SIDE_ONLY = "Nothing was found for one side of the comparison: {}."


class Quoted:
    """`searched` are the searches that the agent made, which then take the place of this one's own."""

    def __init__(
        self,
        request: Request,
        toolbox: Toolbox,
        quoter: Quoter,
        synonyms: Synonyms,
        searched: Sequence[Retrieved] = (),
    ) -> None:
        self.request, self.quoter, self._toolbox, self._synonyms = request, quoter, toolbox, synonyms
        self._searched = searched

    @cached_property
    def found(self) -> list[Retrieved]:
        """One search, or one for each side of a comparison."""
        request, searcher = self.request, self._toolbox.searcher
        search = partial(
            retrieve, searcher, request.caller, request.collections, request.question, depth=HITS
        )
        each_side = (search(asked=replace(request.asked, text=side)) for side in sides(request.asked.text))
        return [*(self._searched or each_side)]

    @cached_property
    def _hits(self) -> list[Passage]:
        return in_turns([each.passages for each in self.found])

    @cached_property
    def calculation(self) -> Computed | Uncomputable | None:
        """What SQL makes of the question, if it is one for a sheet."""
        request, hits = self.request, self._hits
        asked = in_their_terms(request.asked, hits, request.question.glossaries)
        question, earlier = asked.text, asked.earlier
        return compute(
            self._toolbox.tables, self._synonyms, request.caller, question, hits, earlier, request.cancelled
        )

    @cached_property
    def summarised(self) -> list[Passage]:
        """Passages from all over what the question asks to have summarised, if it does."""
        spread = partial(read_spread, self._toolbox.database, self.request.caller, most=SUMMARISED)
        return covering(self.request.asked.text, self.found[0].passages, spread)

    @cached_property
    def shortlists(self) -> list[Shortlist]:
        """A sheet that could not be queried is left out, since any rows of it would be the wrong ones."""
        most, barred = self.request.question.most_passages, self._sheet_versions
        return [
            self.quoter.shortlist(each.asked, [p for p in each.passages if p.version_id not in barred], most)
            for each in self.found
        ]

    @property
    def _sheet_versions(self) -> frozenset[int]:
        return self.calculation.version_ids if self.calculation else frozenset()

    @property
    def is_plain(self) -> bool:
        """Whether this is no comparison, summary or calculation."""
        return not (self.found[1:] or self.summarised or self.calculation)

    @property
    def why_not(self) -> str | None:
        return self.calculation.reason if isinstance(self.calculation, Uncomputable) else None

    def around(self, passage: Passage) -> Sequence[Passage]:
        return read_around(self._toolbox.database, self.request.caller, passage, LONGEST_LIST)

    def steps(self) -> Iterator[Step]:
        return iter(())

    def gather(self) -> Gathered:
        seen = self._sheet_versions
        if isinstance(self.calculation, Computed):
            passages = [each for each in self._hits if each.version_id in seen][:RERANKED]
        elif self.summarised:
            passages = list({part.passage.chunk_id: part.passage for part in self.quotation.parts}.values())
        else:
            passages = in_turns([each.passages[:RERANKED] for each in self.shortlists])
        absent = next((each.subject.absent for each in self.found if each.subject.absent), None)
        return Gathered(
            passages=tuple(passages[: self.request.question.most_passages]),
            nearest=self.found[0].nearest,
            backend=self.found[0].backend,
            seen=seen,
            absent=str(absent) if absent else None,
            notices=self.found[0].notices,
        )

    @cached_property
    def quotation(self) -> Quotation:
        """No parts, unless they are likely enough to answer. A comparison is as sure as its weaker side."""
        if parts := summary(self.summarised):
            return Quotation(tuple(parts), SURE_FROM)
        room = MOST_CHARACTERS // len(self.shortlists)
        quotations = [self.quoter.quote(each, self.around, room=room) for each in self.shortlists]
        asked, passages = self.found[0].asked, self.shortlists[0].passages
        if self.is_plain and quotations[0].confidence < ANSWER_FROM and asked.meant != asked.text:
            # What looked like a follow-up may be a subject of its own.
            alone = self.quoter.quote(self.quoter.shortlist(Asked(asked.text), passages), self.around)
            quotations = [alone] if alone.confidence >= SURE_FROM else quotations
        kept = [each for each in quotations if each.parts and each.confidence >= ANSWER_FROM]
        if not kept:
            return Quotation()
        missed = (
            s.asked.text for s, each in zip(self.shortlists, quotations, strict=True) if each not in kept
        )
        return Quotation(
            tuple({part.place: part for each in kept for part in each.parts}.values()),
            min(each.confidence for each in (kept if self._searched else quotations)),
            (*kept[0].notices, *map(ONE_SIDE_ONLY.format, () if self._searched else missed)),
        )

    def draft(self, gathered: Gathered, but: Sequence[Sentence] = ()) -> Stream[Sentence, None, Grounded]:
        """The sentences in `but` were shown already."""
        if isinstance(computed := self.calculation, Computed):
            sentences = tuple(masked(each, ()) if self.request.mask else each for each in computed.sentences)
            yield from sentences
            draft = Draft(text="\n".join(each.text for each in sentences), notices=computed.notices)
            return Grounded(draft=draft, sentences=sentences, confidence=computed.confidence)
        quotation = self.quotation
        others = [each.part for each in self.shortlists[0].candidates] if self.is_plain else []
        shown = {sentence.text for sentence in but}
        quotes = sentences_of(quotation.parts, others, mask=self.request.mask)
        sentences = tuple(each for each in quotes if each.text not in shown)
        yield from sentences
        return Grounded(
            draft=Draft(text="\n".join(part.text for part in quotation.parts), notices=quotation.notices),
            sentences=sentences,
            confidence=quotation.confidence,
            reason=self.why_not,
        )
