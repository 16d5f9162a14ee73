"""The structured method: search for each blank of a form, propose its value, and settle it."""

import time
from collections.abc import Generator as Stream
from collections.abc import Iterator
from dataclasses import replace

from citewell.records.answers import Sentence, Step
from citewell.records.search import Query
from index.search import Searcher
from serving.checking import Checker
from serving.masking import masked
from serving.method import Draft, Gathered, Grounded, Request
from serving.retrieval.passages import FEWEST_HITS, retrieve
from serving.structured.fillers import Filler, Proposal, passages_of
from serving.structured.forms import Blank, Form, blanks
from serving.structured.leads import Lead, word_leads
from serving.structured.settling import Settling


class Structured:
    def __init__(
        self,
        request: Request,
        form: dict[str, Form],
        searcher: Searcher,
        filler: Filler,
        checker: Checker,
    ) -> None:
        self._request, self._form, self._searcher = request, form, searcher
        self._filler, self._checker = filler, checker
        self._leads: dict[Blank, Lead] = {}

    def steps(self) -> Iterator[Step]:
        return iter(())

    def gather(self) -> Gathered:
        """Every blank is looked for in the documents that the question names, so no other fills one."""
        caller, collections, question = (
            self._request.caller,
            self._request.collections,
            self._request.question,
        )
        found = retrieve(self._searcher, caller, collections, question, asked=self._request.asked)
        named = tuple(sorted(found.subject.documents))
        leads = word_leads(list(blanks(self._form)), found.asked.meant, is_narrowed=bool(named))
        for blank, lead in leads.items() if found.passages else ():
            query = Query(
                text=lead.question,
                k=FEWEST_HITS,
                filter=question.filter,
                document_ids=named or question.document_ids,
                cosines=True,
            )
            leads[blank] = replace(lead, passages=self._searcher.search(caller, collections, query).passages)
        self._leads = self._filler.select(self._form, question.text, leads)
        return Gathered(
            passages=tuple(passages_of(self._leads)),
            nearest=found.nearest,
            backend=found.backend,
            absent=str(found.subject.absent) if found.subject.absent else None,
            notices=found.notices,
        )

    def draft(self, gathered: Gathered) -> Stream[Sentence, None, Grounded]:
        """An object is shown whole, so no sentence comes ahead of it."""
        yield from ()
        request, proposal = self._request, Proposal(None, Draft(text=""))
        if gathered.passages:
            proposal = self._filler.fill(
                self._form, request.question.text, self._leads, user=request.user, cancelled=request.cancelled
            )
        began = time.perf_counter()
        settling = Settling(
            self._checker,
            request.question,
            self._leads,
            mask=lambda sentence: masked(sentence, gathered.passages) if request.mask else sentence,
            cancelled=request.cancelled,
        )
        data = settling.settle(self._form, proposal.data)
        assert isinstance(data, dict)
        return Grounded(
            draft=proposal.draft,
            sentences=tuple(settling.shown),
            withheld=tuple(settling.withheld),
            checking_seconds=time.perf_counter() - began,
            data=data,
            values=tuple(settling.values),
        )
