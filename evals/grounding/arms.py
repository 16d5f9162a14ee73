"""The ways a question can be answered: by the fixed pipeline, by the agent, or by the model alone."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from citewell import Answer, Client, Finding, Sentence, Trace
from citewell.records.conversations import NEW
from citewell.records.suites import Case, Turn
from citewell.settings import Settings
from evals.grounding.facts import score_disclosure
from evals.grounding.judging import Judge
from evals.grounding.outcomes import cited_spans, hits, holds, outcome, outcome_of, shown_text
from evals.grounding.scores import score_evidence, score_outcome, score_text
from evals.kind import Measured
from serving.llm import LLM
from serving.llm.escaping import inert, printable

DONT_KNOW = "I don't know."
ALONE = f"Answer the question in a few short, complete sentences. If you do not know, reply only: {DONT_KNOW}"


@dataclass(frozen=True)
class Asking:
    """The real ask route. `fields` go into each question, and `trial` into each search too."""

    client: Client
    collection: str
    judge: Judge
    fields: Mapping[str, Any]
    trial: Mapping[str, Any] = field(default_factory=dict)

    def measure(self, case: Case) -> Measured:
        earlier = [] if any(turn.answer for turn in case.history) else self._replay(case.history)
        history = {"history": [asdict(turn) for turn in case.history]}
        following = {"conversation_id": earlier[-1].conversation_id} if earlier else history
        began = time.perf_counter()
        answer = self._ask(case.question, **following)
        seconds = time.perf_counter() - began
        trace = self.client.trace(answer.id)
        cited, shown, ended = cited_spans(answer), shown_text(answer), outcome_of(case, answer)
        drafted = _drafted(answer, trace)
        judged = drafted if self.judge.checker is None else self._second_opinion(case, answer, trace)
        scores = {
            **score_outcome(ended, doubtful=answer.doubtful),
            **score_text(case, shown),
            **score_evidence(case, cited, trace.sources),
            **score_disclosure(case, answer, trace),
            **_support(judged),
            **_tokens(trace.prompt_tokens, trace.completion_tokens),
            "seconds": seconds,
        }
        if pages := [gold for gold in case.evidence if gold.page]:
            found = self.client.search(self.collection, case.question, k=10, **self.trial).hits
            scores["page_in_top_ten"] = any(hits(hit, gold) for hit in found for gold in pages)
        if drafted:
            scores["withheld"] = len(answer.withheld) / len(drafted)
        if answer.sentences:
            scores["sentences"] = len(answer.sentences)
        if self.fields.get("agent"):
            scores["steps"] = len(answer.steps)
            scores["needless_calls"] = sum(step.needless for step in answer.steps)
            scores["unfinished"] = answer.stopped is not None
        detail = {
            "text": "Abstained." if shown is None else shown,
            "status": answer.status,
            "outcome": ended,
            "confidence": answer.confidence,
            "doubtful": answer.doubtful,
            "rewritten_question": answer.rewritten_question,
            "citations": [asdict(span) for span in cited],
        }
        behind = {
            "sources": list(dict.fromkeys(hit.document_name for hit in trace.sources)),
            "draft": trace.draft,
            "judged": _verdicts(judged),
            "reason": answer.reason,
        }
        served = {
            "generator": answer.generator,
            "backend": answer.backend,
            "checker": trace.checker,
            "agent_prompt_version" if self.fields.get("agent") else "prompt_version": trace.prompt_version,
        }
        provenance = {name: value for name, value in served.items() if value}
        return Measured(
            scores=scores, detail=detail, trace=behind, answers=[*earlier, answer], provenance=provenance
        )

    def _ask(self, question: str, **following: Any) -> Answer:
        """With no outside tools: a run repeats unattended, and others than its owner read its results."""
        fields = {**self.fields, **self.trial, **following, "outside_tools": False}
        return self.client.ask(self.collection, question, **fields)

    def _replay(self, history: Sequence[Turn]) -> list[Answer]:
        """Ask earlier questions whose answers are not given, as one conversation."""
        asked: list[Answer] = []
        for turn in history:
            following = asked[-1].conversation_id if asked else NEW
            asked.append(self._ask(turn.question, conversation_id=following))
        return asked

    def _second_opinion(self, case: Case, answer: Answer, trace: Trace) -> list[Finding]:
        queries = [c.quote for s in answer.sentences for c in s.citations if c.kind != "span"]
        return self.judge.judge(case.question, trace.draft, trace.sources, queries)


@dataclass(frozen=True)
class Alone:
    """The LLM with no sources and no gate. Its reply is judged against passages that it never saw."""

    client: Client
    collection: str
    judge: Judge
    llm: LLM
    settings: Settings
    user: str

    def measure(self, case: Case) -> Measured:
        said = [line for turn in case.history for line in (turn.question, turn.answer) if line]
        asked = inert("\n\n".join([*said, case.question]))
        messages = [{"role": "system", "content": ALONE}, {"role": "user", "content": asked}]
        began = time.perf_counter()
        reply = self.llm.complete(messages, max_tokens=self.settings.llm_reply_tokens, user=self.user)
        seconds = time.perf_counter() - began
        text = printable(reply.text).strip()
        declined = not text or holds(text, DONT_KNOW) or holds(text, "I do not know")
        sources = (
            ()
            if declined
            else self.client.search(self.collection, case.question, k=self.settings.llm_sources).hits
        )
        judged = [] if declined else self.judge.judge(case.question, text, sources)
        # It cites nothing, so gold evidence cannot say whether it is right.
        ended = outcome(replace(case, evidence=()), None if declined else text)
        scores = {
            **score_outcome(ended),
            **score_text(case, None if declined else text),
            **_support(judged),
            **_tokens(reply.prompt_tokens, reply.completion_tokens),
            "seconds": seconds,
        }
        return Measured(
            scores=scores,
            detail={
                "text": text,
                "status": "abstained" if declined else "answered",
                "outcome": ended,
                "judged": _verdicts(judged),
            },
            seen=[(hit.document_id, hit.version) for hit in sources],
            provenance={"model_alone": self.llm.served().model},
        )


def _drafted(answer: Answer, trace: Trace) -> list[Sentence]:
    """Quotes that stand in for an LLM's draft, or follow it, say nothing of how the LLM did."""
    own = (s for s in answer.sentences if not (trace.prompt and s.quoted) or holds(trace.draft, s.text))
    return [*own, *answer.withheld]


def _support(judged: Sequence[Finding | Sentence]) -> dict[str, float]:
    return (
        {"draft_support": sum(each.verdict == "supported" for each in judged) / len(judged)} if judged else {}
    )


def _tokens(prompt: int | None, completion: int | None) -> dict[str, float]:
    counts = {"prompt_tokens": prompt, "completion_tokens": completion}
    return {name: count for name, count in counts.items() if count is not None}


def _verdicts(judged: Sequence[Finding | Sentence]) -> list[dict[str, str]]:
    return [{"text": each.text, "verdict": each.verdict} for each in judged]
