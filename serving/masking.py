"""Keeps a document's credentials out of an answer, and so out of whatever it is pasted into.

A quote must equal the stored text, so it cannot be masked: it is cut, and the parts on either side are cited.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from citewell.guardrails import MASK, credentials, mask_credentials
from citewell.passages import Passage
from citewell.records.answers import Sentence
from citewell.records.search import Hit
from citewell.records.spans import Span
from citewell.records.tables import QueryCitation

# A shorter value, such as the password of postgres://app:app@db, is likely to be an ordinary word too.
_SHORTEST_KNOWN = 6


def masked(sentence: Sentence, passages: Sequence[Passage]) -> Sentence:
    """The sentence with no credential in it. `passages` are those that it was drafted from."""
    # A model may reword "password: x" so that the pattern no longer fits, but the value stays the same.
    known = {p.text[start:end] for p in passages for start, end in credentials(p.text)}

    def mask(text: str) -> str:
        for value in sorted(known, key=len, reverse=True):
            if len(value) >= _SHORTEST_KNOWN and not value.isalpha():
                text = text.replace(value, MASK)
        return mask_credentials(text)

    queries = (
        replace(
            query,
            quote=mask(query.quote),
            rows=tuple(tuple(mask(c) if isinstance(c, str) else c for c in row) for row in query.rows),
        )
        for query in sentence.citations
        if isinstance(query, QueryCitation)
    )
    return replace(
        sentence,
        text=mask(sentence.text),
        reason=sentence.reason and mask(sentence.reason),
        citations=(*_cut(sentence.spans, passages), *queries),
        conflicts=tuple(_cut(sentence.conflicts, passages)),
    )


def unmasked_range(text: str, start: int, end: int) -> tuple[int, int]:
    """Where a range of the masked text stands in the text itself."""
    for first, last in credentials(text):
        # The offsets have been moved past the earlier masks, so they can be compared with `first`.
        growth = last - first - len(MASK)
        start = start + growth if start >= first + len(MASK) else min(start, first)
        end = max(end + growth, last) if end > first else end
    return start, end


def masked_hit(passage: Passage) -> Hit:
    """The passage's longest stretch that holds no credential."""
    start, end = max(_clear(passage.text, 0, len(passage.text)), key=lambda part: part[1] - part[0])
    return replace(passage.hit(), **vars(passage.span(start, end)))


def _cut(spans: Iterable[Span], passages: Sequence[Passage]) -> Iterator[Span]:
    for span in spans:
        # Its passage shows a credential that the span holds only a piece of. A sheet's row comes with none.
        around = (
            p
            for p in passages
            if p.document_id == span.document_id and p.start <= span.start and span.end <= p.end
        )
        passage = next(around, None)
        text, offset = (passage.text, passage.start) if passage else (span.quote, span.start)
        parts = _clear(text, span.start - offset, span.end - offset)
        worded = [(start, end) for start, end in parts if any(map(str.isalnum, text[start:end]))]
        for start, end in worded or parts[:1]:
            cut = replace(span, start=offset + start, end=offset + end, quote=text[start:end])
            yield passage.span(start, end) if passage else cut


def _clear(text: str, start: int, end: int) -> list[tuple[int, int]]:
    """The parts of this range before, between and after its credentials. Some may be empty."""
    parts = []
    for first, last in credentials(text):
        if first < end and start < last:
            parts.append((start, max(start, first)))
            start = min(last, end)
    return [*parts, (start, end)]
