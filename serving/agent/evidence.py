"""Turns tool results into the sources of an answer, and gives a checked figure its SQL citation.

A query's result goes to the generator and the checker as one more passage, so there is only one check.
"""

from collections.abc import Sequence
from dataclasses import replace

from citewell.guardrails import mask_credentials
from citewell.layout import Layout
from citewell.passages import Passage
from citewell.records.answers import Citation, Sentence
from citewell.records.spans import Span
from serving.retrieval.passages import in_turns
from serving.tables.records import Figures
from serving.tools import Result

# No document has this id. The `version` of such a passage is the position of its query.
_QUERY = "query"
# Results stand at offsets of their own, as the passages of one document do.
_APART = 10**6
MOST_ROWS_STATED = 5


class Findings:
    def __init__(self, results: Sequence[Result], *, mask: bool) -> None:
        figures = [result.figures for result in reversed(results) if result.figures]
        self._figures = list(map(_masked, figures)) if mask else figures
        self.found = in_turns([result.passages for result in results])

    @property
    def passages(self) -> list[Passage]:
        """The latest query first, as it corrects any before it, and then the documents' passages.

        A file that was queried speaks only through its results: each of its rows would "disagree" with a sum.
        """
        queried = {table.document_id for figures in self._figures for table in figures.query.sheets}
        others = (passage for passage in self.found if passage.document_id not in queried)
        return [*(_as_passage(figures, at) for at, figures in enumerate(self._figures)), *others]

    def cite(self, sentence: Sentence) -> Sentence:
        """The sentence with each span of a query's result replaced by that query."""
        citations = tuple(map(self._citation, sentence.spans))
        return replace(
            sentence,
            citations=citations,
            conflicts=tuple(span for span in sentence.conflicts if span.document_id != _QUERY),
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
        if span.document_id != _QUERY:
            return span
        return replace(self._figures[span.version].query, quote=span.quote)


def is_query(passage: Passage) -> bool:
    return passage.document_id == _QUERY


def _masked(figures: Figures) -> Figures:
    rows = tuple(
        tuple(mask_credentials(c) if isinstance(c, str) else c for c in row) for row in figures.query.rows
    )
    return replace(figures, text=mask_credentials(figures.text), query=replace(figures.query, rows=rows))


def _as_passage(figures: Figures, position: int) -> Passage:
    return Passage(
        chunk_id=-1 - position,
        collection="",
        document_id=_QUERY,
        document_name="SQL result",
        version=position,
        version_id=0,
        start=position * _APART,
        end=position * _APART + len(figures.text),
        text=figures.text,
        title=figures.context,
        context=figures.context,
        layout=Layout.of(),
        metadata={},
    )
