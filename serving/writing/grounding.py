"""Checks each sentence that the LLM drafts, and says which may be shown, and on what evidence."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from collections.abc import Generator as Stream
from contextlib import closing
from dataclasses import replace
from functools import partial

from citewell.errors import Cancelled
from citewell.guardrails import MASK, mask_credentials
from citewell.passages import Passage
from citewell.records.answers import Question, Sentence
from citewell.records.checks import Excerpt, Finding
from citewell.records.spans import Span
from citewell.telemetry import tracing
from citewell.text.glossary import NO_GLOSSARY
from citewell.text.markup import ITEM
from citewell.text.markup import shown as without_markup
from serving.checking import Checker, Evidence
from serving.checking.standalone import Fate, Said, standalone
from serving.checking.wording import dropped_filter
from serving.masking import masked, unmasked_range
from serving.method import Draft, Grounded, Request
from serving.writing.prompt import QUERY
from serving.writing.sentences import Drafted
from serving.writing.writer import Writer

BROKEN_OFF = "The reply ended in the middle of this sentence."
ORPHANED = "It refers to a sentence that was withheld."
FILTERED = "The query covers only the rows where {}."


def ground(
    writer: Writer, checker: Checker, request: Request, passages: Sequence[Passage]
) -> Stream[Sentence, None, Grounded]:
    """Yield each sentence that may be shown, as soon as it has been checked, and return the whole."""
    if not passages:
        return Grounded(draft=Draft(text=""))
    question, cancelled = request.question, request.cancelled
    shown: list[Sentence] = []
    withheld: list[Sentence] = []
    earlier: list[Said] = []
    draft, seconds = Draft(text=""), 0.0

    def given(sentence: Sentence) -> Sentence:
        return masked(sentence, passages) if request.mask else sentence

    parts = writer.draft(_explained(question, passages), passages, user=request.user, cancelled=cancelled)
    with tracing.span("generate"), closing(parts):
        for part in parts:
            if cancelled.is_set():
                raise Cancelled("The request was cancelled.")
            if isinstance(part, Draft):
                draft = part
                continue
            began = time.perf_counter()
            sentence = _check_as_shown(checker, question, part, passages, earlier)
            earlier.append(Said(part.text, _fate(sentence, question)))
            seconds += time.perf_counter() - began
            if sentence is None or _repeats(sentence, shown + withheld):
                continue
            if _fate(sentence, question) == "shown":
                shown.append(sentence)
                yield given(sentence)
            else:
                withheld.append(sentence)
        tracing.annotate_usage(writer.name.partition(":")[2], draft.prompt_tokens, draft.completion_tokens)
        tracing.annotate({f"{tracing.TEXT}draft": draft.text})
    for other_side in _other_sides(tuple(shown)):
        shown.append(other_side)
        yield given(other_side)
    return Grounded(
        sentences=tuple(map(given, shown)),
        withheld=tuple(map(given, withheld)),
        draft=draft,
        checking_seconds=seconds,
    )


@tracing.span("check")
def check_sentence(
    checker: Checker,
    question: Question,
    written: Drafted,
    passages: Sequence[Passage],
    previous: Sequence[str],
) -> Sentence | None:
    """None for a lead-in, which claims nothing and so could cite nothing."""
    if not written.finished:
        # What was lost could have been an "unless".
        return _refused(written, BROKEN_OFF)
    # A marker only breaks ties: the checker looks through every passage, and cites what it finds.
    order = [passages[at] for at in dict.fromkeys([*written.marked, *range(len(passages))])]
    # A sentence with a mask in it is checked against the sources as the LLM read them.
    has_mask = MASK in written.text
    texts = (mask_credentials(p.text) if has_mask else p.text for p in order)
    evidence = [Evidence(text, p.context, p.document_id) for text, p in zip(texts, order, strict=True)]
    check = partial(
        checker.check,
        written.text,
        evidence,
        question=question.text,
        previous=tuple(previous),
        strict=question.strict,
    )
    finding = _with_glossary(check, f"{question.text}\n{written.text}", question, order)
    tracing.annotate({"citewell.verdict": finding.verdict, "citewell.score": finding.score})
    if not finding.claims:
        return None

    def span(excerpt: Excerpt) -> Span:
        passage, place = order[excerpt.evidence], (excerpt.start, excerpt.end)
        return passage.span(*(unmasked_range(passage.text, *place) if has_mask else place))

    citations = tuple(map(span, finding.citations))
    said = " ".join([question.text, *previous, written.text])
    cited = ((order[each.evidence], each) for each in finding.citations)
    for row in (_row_of(passage.text, each) for passage, each in cited if passage.document_id == QUERY):
        if finding.verdict == "supported" and (test := dropped_filter(said, row)):
            return _refused(written, FILTERED.format(test))
    return Sentence(
        text=written.text,
        verdict=finding.verdict,
        score=finding.score,
        citations=citations,
        conflicts=tuple(map(span, finding.conflicts)),
        reason=finding.reason,
        kind="item" if ITEM.match(written.text) else "prose",
        quoted=finding.verdict == "supported" and any(_flowed(c) == written.text for c in citations),
    )


def _row_of(result: str, excerpt: Excerpt) -> str:
    """The whole statement that it is from. A long one is cited in pieces, which may lack its filter."""
    return result[: excerpt.start].rpartition("\n\n")[2] + result[excerpt.start :].partition("\n\n")[0]


def _explained(question: Question, passages: Sequence[Passage]) -> str:
    """The question, with the meaning of each glossary term after it."""
    text = question.text
    for name in dict.fromkeys(passage.collection for passage in passages):
        text = question.glossaries.get(name, NO_GLOSSARY).expanded(text, terms=False)
    return text


def _with_glossary(
    check: Callable[..., Finding], said: str, question: Question, passages: Sequence[Passage]
) -> Finding:
    """A glossary speaks only for its own collection. Else its owner could swap the parties of another's."""
    for name in dict.fromkeys(passage.collection for passage in passages):
        glossary = question.glossaries.get(name, NO_GLOSSARY)
        if any(glossary.mentions(said)):
            finding = check(glossary=glossary)
            if all(passages[each.evidence].collection == name for each in finding.citations):
                return finding
    return check()


def _check_as_shown(
    checker: Checker,
    question: Question,
    written: Drafted,
    passages: Sequence[Passage],
    earlier: Sequence[Said],
) -> Sentence | None:
    text = standalone(written.text, earlier)
    if text is None:
        return _refused(written, ORPHANED)
    previous = [each.text for each in earlier] if text == written.text else []
    return check_sentence(checker, question, replace(written, text=text), passages, previous)


def _fate(sentence: Sentence | None, question: Question) -> Fate:
    if sentence is None:
        return "dropped"
    return "shown" if sentence.verdict == "supported" or question.unsupported == "flag" else "withheld"


def _refused(written: Drafted, reason: str) -> Sentence:
    return Sentence(text=written.text, verdict="unsupported", score=0.0, citations=(), reason=reason)


def _verbatim(span: Span) -> Sentence:
    """A whole sentence of a source is its own evidence, so no model is asked about it."""
    return Sentence(text=_flowed(span), verdict="supported", score=1.0, citations=(span,), quoted=True)


def _other_sides(shown: Sequence[Sentence]) -> Iterator[Sentence]:
    """Quote each source that disagrees with the answer, unless the answer already gives its side."""
    cited = [span for sentence in shown for span in sentence.spans]
    for sentence in shown:
        for span in sentence.conflicts:
            if not any(_overlap(span, other) for other in cited):
                cited.append(span)
                yield replace(_verbatim(span), conflicts=sentence.spans)


def _repeats(sentence: Sentence, earlier: Iterable[Sentence]) -> bool:
    return any((sentence.text, sentence.verdict) == (other.text, other.verdict) for other in earlier)


def _overlap(one: Span, other: Span) -> bool:
    return one.document_id == other.document_id and one.start < other.end and other.start < one.end


def _flowed(span: Span) -> str:
    return " ".join(without_markup(span.quote, span.document_name).split())
