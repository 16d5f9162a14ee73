"""Writes a survey's answers, or usage, as a spreadsheet in which nobody's text can become a formula."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from dataclasses import fields

from citewell.records.answers import Answer, Sentence
from citewell.records.spans import Span
from citewell.records.surveys import SurveyRow
from citewell.records.usage import DIMENSIONS, Usage, UsageRow

COLUMNS = ("document", "status", "answer", "quotes", "locations", "document_id", "answer_id")

# Spreadsheets also read the full-width signs, and some split on `;` or a line break whatever the quoting.
_FORMULA = re.compile(r"(^|[;\t\r\n])(?=[\s\"]*[=+\-@＝＋－＠])")
_CONTROL = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")


def as_csv(rows: Iterable[SurveyRow]) -> bytes:
    return _csv(COLUMNS, map(cells, rows))


def usage_csv(usage: Usage) -> bytes:
    columns = [*usage.by, *(field.name for field in fields(UsageRow) if field.name not in DIMENSIONS)]
    return _csv(columns, ([getattr(row, column) for column in columns] for row in usage.rows))


def _csv(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> bytes:
    """UTF-8 with a byte-order mark, without which Excel guesses another encoding."""
    file = io.StringIO()
    writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(columns)
    writer.writerows(map(_inert, row) for row in rows)
    return file.getvalue().encode("utf-8-sig")


def _inert(cell: object) -> object:
    return _FORMULA.sub(r"\1'", _CONTROL.sub("", cell)) if isinstance(cell, str) else cell


def cells(row: SurveyRow) -> tuple[str, ...]:
    """One for each of the `COLUMNS`. The answer's [1], [2] refer to the row's quotes and locations."""
    if row.answer is None:
        return (
            row.document_name,
            "error" if row.error else "waiting",
            row.error or "",
            "",
            "",
            row.document_id,
            "",
        )
    spans = list(dict.fromkeys(span for sentence in row.answer.sentences for span in sentence.spans))
    quotes = "\n".join(f"[{number}] {span.quote}" for number, span in enumerate(spans, 1))
    places = "\n".join(f"[{number}] {_location(span)}" for number, span in enumerate(spans, 1))
    text = _cited(row.answer, spans)
    return row.document_name, row.answer.status, text, quotes, places, row.document_id, row.answer.id


def _cited(answer: Answer, spans: list[Span]) -> str:
    def marked(sentence: Sentence) -> str:
        is_plain = sentence.verdict == "supported" or sentence.kind == "removed"
        flag = "" if is_plain else f"({sentence.verdict}) "
        markers = "".join(f"[{spans.index(span) + 1}]" for span in sentence.spans)
        return f"{flag}{sentence.text} {markers}".rstrip()

    return "(doubtful) " * answer.doubtful + (" ".join(map(marked, answer.sentences)) or answer.text)


def _location(span: Span) -> str:
    parts = {"page": span.page, "slide": span.slide, "sheet": span.sheet, "row": span.row}
    named = [f"{name} {value}" for name, value in parts.items() if value is not None]
    return ", ".join([*named, f"version {span.version}", f"characters {span.start} to {span.end}"])
