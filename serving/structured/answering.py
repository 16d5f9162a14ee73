"""From a question and a form to a checked object: search for each blank, propose, settle."""

import threading
import time
from collections.abc import Generator as Stream
from dataclasses import dataclass, replace
from functools import partial

from citewell.records.answers import Question, Sources
from citewell.records.search import Query
from citewell.settings import Settings
from citewell.store.access import Caller
from index.inference import load_model
from serving.answering import Answerer, Outcome, trace_of
from serving.composing import compose
from serving.generator import Draft
from serving.grounding import Grounded
from serving.masking import masked
from serving.retrieval import Retrieved, retrieve
from serving.structured.fillers import Copier, Filler, Proposal, Proposer, passages_of
from serving.structured.forms import Blank, Form, blanks
from serving.structured.leads import Lead, word_leads
from serving.structured.settling import Settling
from serving.writer import Writer


@dataclass(frozen=True)
class Extractor:
    answerer: Answerer
    filler: Filler

    def attempt(
        self,
        form: dict[str, Form],
        caller: Caller,
        collection: str,
        question: Question,
        cancelled: threading.Event,
    ) -> Stream[Sources, None, Outcome]:
        generator, checker, mask = self.answerer.generator, self.answerer.checker, self.answerer.mask
        began = time.perf_counter()
        found = retrieve(self.answerer.searcher, caller, [collection], question, literal=generator.literal)
        leads = self._leads(form, caller, collection, question, found)
        seen = found.version_ids | {passage.version_id for passage in passages_of(leads)}
        leads = self.filler.select(form, question.text, leads)
        read = passages_of(leads)
        sources = tuple(passage.hit() for passage in read)
        searched = time.perf_counter()
        yield Sources(hits=sources, generator=generator.name, backend=found.backend)

        proposal = Proposal(None, Draft(text=""))
        if read:
            proposal = self.filler.fill(
                form, question.text, leads, user=f"user:{caller.id}", cancelled=cancelled
            )
        drafted = time.perf_counter()
        settling = Settling(
            checker,
            question,
            leads,
            mask=lambda sentence: masked(sentence, read) if mask else sentence,
            cancelled=cancelled,
        )
        data = settling.settle(form, proposal.data)
        assert isinstance(data, dict)
        ended = time.perf_counter()

        draft = proposal.draft
        grounded = Grounded(draft=draft, sentences=tuple(settling.shown), withheld=tuple(settling.withheld))
        timings = {
            "search": searched - began,
            "draft": drafted - searched,
            "check": ended - drafted,
            "total": ended - began,
        }
        answer = compose(
            question, found, read, grounded, generator=generator.name, timings=timings, mask=mask
        )
        trace = trace_of(sources, draft, checker)
        return Outcome(replace(answer, data=data, values=tuple(settling.values)), trace, seen)

    def _leads(
        self, form: Form, caller: Caller, collection: str, question: Question, found: Retrieved
    ) -> dict[Blank, Lead]:
        """Every blank is looked for in the documents that the question names, so no other fills one."""
        named = tuple(sorted(found.subject.documents))
        within = Query(
            text="",
            k=self.answerer.generator.depth,
            filter=question.filter,
            document_ids=named or question.document_ids,
        )
        leads = word_leads(list(blanks(form)), found.question.text, is_narrowed=bool(named))
        if not found.passages:
            return leads
        search = partial(self.answerer.searcher.search, caller, [collection])
        return {
            blank: replace(lead, passages=search(replace(within, text=lead.question)).passages)
            for blank, lead in leads.items()
        }


def load_extractor(settings: Settings, answerer: Answerer) -> Extractor:
    if isinstance(generator := answerer.generator, Writer):
        return Extractor(answerer, Proposer(generator))
    return Extractor(
        answerer, Copier(generator, load_model(settings.reader_model, "extract", settings, int8=True))
    )
