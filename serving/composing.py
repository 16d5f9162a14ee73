"""Puts an answer together: its text or why there is none, and what else the asker should know."""

import re
import uuid
from collections.abc import Mapping, Sequence

from citewell.guardrails import mask_credentials
from citewell.records.actions import ToolCitation
from citewell.records.answers import Answer, Question, Sentence, Sources, Trace
from citewell.records.search import KEYWORD_BACKEND
from citewell.records.tables import QueryCitation
from citewell.text.markup import ITEM
from serving.masking import masked_hit
from serving.method import Gathered, Grounded, Request
from serving.quoting.quoter import SURE_FROM

NEAREST = 3
DISAGREE = "The sources disagree."
_ASKS_FOR_ALL = re.compile(
    r"\b(?:which|what|how many|all|list)(?: \w+){0,2} (?:contracts|agreements|documents|files|policies"
    r"|reports|suppliers|vendors|customers|parties)\b",
    re.IGNORECASE,
)


def sources_of(typed: Question, request: Request, gathered: Gathered, generator: str) -> Sources:
    return Sources(
        hits=tuple(passage.hit() for passage in gathered.passages),
        generator=generator,
        backend=gathered.backend,
        rewritten_question=None if request.question == typed else request.question.text,
    )


def compose(
    question: Question,
    sources: Sources,
    gathered: Gathered,
    grounded: Grounded,
    seconds: Mapping[str, float],
    *,
    mask: bool,
) -> Answer:
    shown, draft, checking = grounded.sentences, grounded.draft, grounded.checking_seconds
    cited = _documents_cited(shown)
    documents_read = len(cited | {passage.document_id for passage in gathered.passages})
    notices = [*gathered.notices, *draft.notices]
    if disputed := _disputed(shown):
        notices.append(f"The sources disagree: see {', '.join(disputed)}.")
    if shown and _ASKS_FOR_ALL.search(question.text):
        notices.append(f"This is not a full list: it draws on only {documents_read} of the documents.")
    confidence = grounded.confidence
    if confidence is None:
        confidence = min((sentence.score for sentence in shown), default=0.0)
    reason = None if shown else _why_not(question, gathered, grounded)
    nearest = () if shown or gathered.proposal else (gathered.passages or gathered.nearest)[:NEAREST]
    return Answer(
        id=str(uuid.uuid4()),
        question=question.text,
        rewritten_question=sources.rewritten_question,
        narrowed=bool(question.filter or question.document_ids is not None),
        status="awaiting_approval" if gathered.proposal else "answered" if shown else "abstained",
        text=reason or text_of(shown, disputed=bool(disputed)),
        confidence=confidence if shown else 0.0,
        doubtful=bool(shown) and confidence < SURE_FROM,
        sentences=shown,
        withheld=grounded.withheld,
        reason=reason,
        nearest=tuple(masked_hit(passage) if mask else passage.hit() for passage in nearest),
        documents_cited=len(cited),
        documents_read=documents_read,
        generator=sources.generator,
        backend=sources.backend,
        notices=tuple(map(mask_credentials, notices) if mask else notices),
        timings={**seconds, "draft": seconds["draft"] - checking, "check": checking},
        tokens={"prompt": draft.prompt_tokens or 0, "completion": draft.completion_tokens or 0},
        steps=gathered.steps,
        stopped=gathered.stopped,
        data=grounded.data,
        values=grounded.values,
    )


def trace_of(sources: Sources, grounded: Grounded, checker: str) -> Trace:
    draft = grounded.draft
    return Trace(
        sources=sources.hits,
        prompt=draft.prompt,
        prompt_version=draft.prompt_version,
        draft=draft.text,
        checker=checker,
        prompt_tokens=draft.prompt_tokens,
        completion_tokens=draft.completion_tokens,
        transcript=draft.transcript,
    )


def text_of(shown: Sequence[Sentence], *, disputed: bool = False) -> str:
    """A flagged sentence carries its verdict, so that a client that shows only the text hides nothing."""
    text, above = DISAGREE if disputed else "", "prose"
    for sentence in shown:
        runs_on = sentence.kind == above == "prose" or (
            sentence.kind == "item" == above and not ITEM.match(sentence.text)
        )
        text += (" " if runs_on else "\n") + sentence.text
        text += "" if sentence.verdict == "supported" else f" [{sentence.verdict}]"
        above = sentence.kind
    return text.strip()


def _disputed(shown: Sequence[Sentence]) -> list[str]:
    spans = (span for s in shown if s.conflicts for span in (*s.spans, *s.conflicts))
    return list(dict.fromkeys(span.document_name for span in spans))


def _documents_cited(shown: Sequence[Sentence]) -> set[str]:
    citations = (each for s in shown if s.verdict == "supported" for each in s.citations)
    return {
        source.document_id
        for citation in citations
        if not isinstance(citation, ToolCitation)
        for source in (citation.sheets if isinstance(citation, QueryCitation) else [citation])
    }


def _why_not(question: Question, gathered: Gathered, grounded: Grounded) -> str:
    """What happened, and never that the documents are silent, which no search can show."""
    if grounded.reason or gathered.absent:
        return grounded.reason or f"No document that was searched mentions {gathered.absent}."
    if not (gathered.nearest or grounded.draft.prompt):
        if gathered.backend == KEYWORD_BACKEND:
            return "The search was by keyword alone, and no passage has any of the question's words."
        if question.filter or question.document_ids is not None:
            return (
                "There was nothing to search: no document that you can read matches the filter or selection."
            )
        return "There was nothing to search: no document that you can read here is ready."
    if any(sentence.verdict == "supported" for sentence in grounded.withheld):
        return "An answer was drafted, but what passed its check did not address the question."
    if grounded.withheld:
        return "An answer was drafted, but it failed its check against the documents, so it was withheld."
    if grounded.draft.prompt and not (grounded.draft.declined or grounded.data):
        return "The LLM's draft had no sentence in it. The nearest passages may still have the answer."
    return "No answer was found in the passages that match best."
