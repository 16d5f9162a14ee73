"""Turns tool results into the sources of an answer, and cites the query or call behind a sentence.

Such a result goes to the generator and the checker as one more passage, so there is only one check.
"""

import re
from collections.abc import Sequence
from dataclasses import replace

from citewell.guardrails import mask_credentials
from citewell.layout import Layout
from citewell.passages import Passage
from citewell.records.actions import ToolCall, ToolCitation
from citewell.records.answers import Citation, Sentence
from citewell.records.spans import Span
from serving.retrieval.passages import in_turns
from serving.tables.records import Figures
from serving.tools import Result
from serving.writing.prompt import QUERY

# No document has this id, or `QUERY`. The `version` of such a passage is the position of its query or call.
_CALL = "call"
# Results stand at offsets of their own, as the passages of one document do.
_APART = 10**6
MOST_ROWS_STATED = 5
# An argument that names a thing, such as an order's number. A longer one could be a claim of the model's.
_NAMING = re.compile(r"\S{1,40}(?: \S{1,40})?")


class Findings:
    def __init__(self, results: Sequence[Result], *, mask: bool) -> None:
        figures = [result.figures for result in reversed(results) if result.figures]
        self._figures = list(map(_masked, figures)) if mask else figures
        self._calls = [result.call for result in reversed(results) if result.call and result.call.result]
        self.found = in_turns([result.passages for result in results])

    @property
    def passages(self) -> list[Passage]:
        """The latest call and query first, as each corrects any before it, and then the documents' passages.

        A file that was queried speaks only through its results: each of its rows would "disagree" with a sum.
        """
        queried = {table.document_id for figures in self._figures for table in figures.query.sheets}
        others = (passage for passage in self.found if passage.document_id not in queried)
        return [
            *(_as_passage(_CALL, at, "Tool result", c.result, _about(c)) for at, c in enumerate(self._calls)),
            *(_as_passage(QUERY, at, "SQL result", f.text, f.context) for at, f in enumerate(self._figures)),
            *others,
        ]

    def cite(self, sentence: Sentence) -> Sentence:
        """The sentence with each span of a result replaced by its query or call."""
        citations = tuple(map(self._citation, sentence.spans))
        return replace(
            sentence,
            citations=citations,
            conflicts=tuple(span for span in sentence.conflicts if not is_result(span)),
            quoted=sentence.quoted and citations == sentence.citations,
        )

    def last_result(self) -> list[Sentence]:
        """The latest query's rows in code's own words, if they are few. They are their own evidence."""
        if not self._figures or len(self._figures[0].query.rows) > MOST_ROWS_STATED:
            return []
        figures = self._figures[0]
        return [
            Sentence(
                text=line, verdict="supported", score=1.0, citations=(replace(figures.query, quote=line),)
            )
            for line in figures.text.split("\n\n")
        ]

    def _citation(self, span: Span) -> Citation:
        if span.document_id == _CALL:
            call, start = self._calls[span.version], span.start - span.version * _APART
            end, warns = start + len(span.quote), span.addresses_model
            return ToolCitation(**vars(call), start=start, end=end, quote=span.quote, addresses_model=warns)
        if span.document_id != QUERY:
            return span
        return replace(self._figures[span.version].query, quote=span.quote)


def is_result(source: Passage | Span) -> bool:
    return source.document_id in (QUERY, _CALL)


def _about(call: ToolCall) -> str:
    """What a result is about, which the result itself often leaves out."""
    named = (f"{name} {value}" for name, value in call.arguments.items() if _NAMING.fullmatch(str(value)))
    return ", ".join([call.tool.partition(".")[2], *named]).replace("_", " ")


def _masked(figures: Figures) -> Figures:
    rows = tuple(
        tuple(mask_credentials(c) if isinstance(c, str) else c for c in row) for row in figures.query.rows
    )
    return replace(figures, text=mask_credentials(figures.text), query=replace(figures.query, rows=rows))


def _as_passage(kind: str, position: int, name: str, text: str, context: str) -> Passage:
    return Passage(
        chunk_id=-1 - position,
        collection="",
        document_id=kind,
        document_name=name,
        version=position,
        version_id=0,
        start=position * _APART,
        end=position * _APART + len(text),
        text=text,
        title=context,
        context=context,
        layout=Layout.of(),
        metadata={},
    )
