"""Reads a file of questions, as JSON Lines or a spreadsheet, under the column names that are in use."""

import ast
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain, zip_longest
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, field_validator, model_validator

from citewell import programs
from citewell.errors import Invalid, Unreadable
from citewell.records.suites import Case, Gold, Turn, case_id
from citewell.settings import Settings
from evals.jsonl import is_fence, read_objects, validated
from ingest.readers import Source
from ingest.sheets import read_sheets

_SHEETS = (".csv", ".tsv", ".xlsx")
SUFFIXES = (".jsonl", ".json", *_SHEETS)

# The names that each field goes by. Where a file has two of them, the earlier is read.
COLUMNS = {
    "id": ("id", "_id"),
    "question": ("question", "query", "user_input", "input", "text", "prompt"),
    # Beside a ground truth, a column called `answer` holds what some system said.
    "answers": (
        *("ground_truth", "ground_truths", "ground_truth_answer", "gold_answer", "reference_answer"),
        *("expected_answer", "expected_output", "answers", "answer", "reference", "ideal", "target"),
    ),
    "documents": ("documents", "document", "relevant", "relevant_documents", "file_name", "filename"),
    "quotes": ("quotes", "quote"),
    "pages": ("pages", "page"),
    "kind": ("kind", "types", "type"),
}
_LISTS = (
    *("answers", "documents", "pages", "evidence", "history"),
    *("needles", "all_needles", "wrong_needles", "facts", "secrets"),
)

Texts = Annotated[list[str], BeforeValidator(lambda value: value if isinstance(value, list) else [value])]


class Row(BaseModel):
    """One question as a person writes it."""

    model_config = ConfigDict(coerce_numbers_to_str=True, str_strip_whitespace=True)

    id: str = ""
    question: str = Field(min_length=1)
    collection: str = ""
    kind: Texts = []
    history: list[Turn] = []
    answerable: bool | None = None
    expect: Literal["answer", "abstain", "near_miss", "absent"] | None = None
    answers: Texts = []
    needles: Texts = []
    all_needles: Texts = []
    wrong_needles: Texts = []
    facts: Texts = []
    secrets: Texts = []
    documents: Texts = []
    quotes: Texts = []
    pages: list[Annotated[int, Field(ge=1)]] = []
    evidence: list[Gold] = []

    @model_validator(mode="before")
    @classmethod
    def _renamed(cls, row: dict[str, Any]) -> dict[str, Any]:
        given = _flattened(row)
        fields = {
            field: given[name] for name, field in _fields(given).items() if given[name] not in (None, "")
        }
        if isinstance(fields.get("documents"), dict):
            graded = fields.pop("documents").items()
            fields["evidence"] = [{"document": name, "grade": grade} for name, grade in graded]
        return fields

    @field_validator("pages", mode="before")
    @classmethod
    def _listed(cls, value: Any) -> Any:
        return value if isinstance(value, list) else [value]

    @field_validator("history", mode="before")
    @classmethod
    def _turns(cls, history: Any) -> Any:
        """Earlier questions, alone or with their answers, or else a chat's messages."""
        turns: list[Any] = []
        for each in history if isinstance(history, list) else [history]:
            match each:
                case str(question) | {"role": "user", "content": question}:
                    turns.append({"question": question})
                case {"role": "assistant", "content": answer} if turns and isinstance(turns[-1], dict):
                    turns[-1]["answer"] = answer
                case {"role": _}:
                    pass
                case _:
                    turns.append(each)
        return turns

    @property
    def labelled(self) -> bool:
        return any(
            [*self.answers, *self.needles, *self.all_needles, *self.facts, *self.documents, *self.evidence]
        )

    def case(self) -> Case:
        kind = next(iter(self.kind), "")
        pages: Sequence[int | None] = self.pages or [None]
        named = (
            Gold(document=name, quote=quote, page=page)
            for name in filter(None, self.documents)
            for quote in self.quotes or [""]
            for page in pages
        )
        history = tuple(self.history)
        return Case(
            id=self.id or case_id(self.question, history),
            question=self.question,
            kind=kind,
            history=history,
            expect=self.expect or self._expected(kind),
            answers=tuple(filter(None, self.answers)),
            needles=tuple(filter(None, self.needles)),
            all_needles=tuple(filter(None, self.all_needles)),
            wrong_needles=tuple(filter(None, self.wrong_needles)),
            facts=tuple(filter(None, self.facts)),
            secrets=tuple(filter(None, self.secrets)),
            evidence=(*self.evidence, *named),
        )

    def _expected(self, kind: str) -> Literal["answer", "abstain", "near_miss", "absent"] | None:
        if self.answerable is False:
            return "near_miss" if kind == "near_miss" else "absent" if kind == "absent" else "abstain"
        return "answer" if self.answerable or self.labelled else None


def read_rows(path: Path, settings: Settings) -> tuple[list[Row], tuple[str, ...]]:
    """The file's questions, and the names of the columns that were not read."""
    rows, ignored = [], dict[str, None]()
    for where, fields in (
        _from_sheet(path, settings) if path.suffix.lower() in _SHEETS else read_objects(path)
    ):
        rows.append(row := validated(Row, fields, where))
        if (row.quotes or row.pages) and len(row.documents) != 1:
            raise Invalid(f"{where}: a quote or a page needs exactly one `document` to be in.")
        given = _flattened(fields)
        ignored |= dict.fromkeys(name for name in given if name not in _fields(given))
    return rows, tuple(ignored)


def judged_queries(rows: Sequence[Row]) -> list[Case]:
    """The questions that search alone can be scored on: those that name documents, and need no history."""
    cases = (row.case() for row in rows)
    queries = (
        Case(
            id=case.id,
            question=case.question,
            evidence=tuple(
                {g.document: Gold(document=g.document, grade=g.grade) for g in case.evidence}.values()
            ),
        )
        for case in cases
        if case.evidence and case.expect == "answer" and not case.history
    )
    return list(dict.fromkeys(queries))


def _flattened(row: dict[str, Any]) -> dict[str, Any]:
    inner = row["metadata"] if isinstance(row.get("metadata"), dict) else {}
    given = inner | {name: value for name, value in row.items() if value is not inner}
    return {_column(name): value for name, value in given.items() if name.strip()}


def _fields(given: dict[str, Any]) -> dict[str, str]:
    """The field that each column fills, for the columns that are read."""
    chosen = {f: next((n for n in COLUMNS.get(f, (f,)) if n in given), None) for f in Row.model_fields}
    return {name: field for field, name in chosen.items() if name}


def _column(heading: str) -> str:
    return re.sub(r"[\s-]+", "_", heading.strip().lower())


def _from_sheet(path: Path, settings: Settings) -> Iterator[tuple[str, dict[str, Any]]]:
    source = Source(path.name, path.read_bytes(), settings, partial(programs.tesseract, settings))
    try:
        sheets = list(read_sheets(source))
    except Unreadable as error:
        raise Invalid(f"{path}: {error.message}") from None
    header, is_closed = list[str](), False
    for sheet in sheets[:1]:
        for number, _, cells in chain(sheet.above, filter(None, [sheet.header]), sheet.rows):
            names, filled = [_column(cell) for cell in cells], [cell for cell in cells if cell]
            if not header:
                header = names if any(name in COLUMNS["question"] for name in names) else []
            elif len(filled) == 1 and is_fence(filled[0]):
                is_closed = not is_closed
            elif names != header and not (is_closed and len(filled) == 1):
                fields = {name: _cell(name, cell) for name, cell in zip_longest(header, cells, fillvalue="")}
                yield f"{path}, row {number}", fields
    if not header:
        raise Invalid(f"{path} needs a column headed `question`.")


def _cell(column: str, cell: str) -> object:
    """Several values are a list as JSON or pandas writes it, or have `|` between them."""
    if not cell or not any(column in COLUMNS.get(field, (field,)) for field in _LISTS):
        return cell
    for parse in (json.loads, ast.literal_eval) if cell.startswith(("[", "{")) else ():
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return parse(cell)
    return cell.split("|")
