"""Where a person's questions come from: JSON Lines, a spreadsheet, or a folder with its own corpus."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, zip_longest
from pathlib import Path
from typing import Any, Literal

from pydantic import AliasChoices, BaseModel, ConfigDict, Field, field_validator, model_validator

from citewell import programs
from citewell.errors import Invalid, Unreadable
from citewell.records.suites import Case, Gold, case_id
from citewell.settings import Settings
from evals.jsonl import read_jsonl, validated
from evals.retrieval.judged import read_corpus, read_judgements, read_queries
from ingest.readers import Source
from ingest.sheets import read_sheets

_SHEETS = (".csv", ".tsv", ".xlsx")
_QUESTION = ("question", "query", "text")
_LISTS = ("answer", "answers", "expected_answer", "document", "documents")


class Row(BaseModel):
    """One question as a person writes it. Fields that are not named here are theirs, and are ignored."""

    model_config = ConfigDict(coerce_numbers_to_str=True, str_strip_whitespace=True)

    id: str = Field("", validation_alias=AliasChoices("id", "_id"))
    question: str = Field(validation_alias=AliasChoices(*_QUESTION), min_length=1)
    answers: list[str] = Field([], validation_alias=AliasChoices("answers", "answer", "expected_answer"))
    answerable: bool | None = None
    expect: Literal["answer", "abstain", "near_miss", "absent"] | None = None
    documents: list[str] = Field([], validation_alias=AliasChoices("documents", "document"))
    quote: str = ""
    evidence: list[Gold] = []

    @model_validator(mode="before")
    @classmethod
    def _flattened(cls, row: Any) -> Any:
        if not isinstance(row, dict):
            raise ValueError("this is not a JSON object.")
        inner = row["metadata"] if isinstance(row.get("metadata"), dict) else {}
        return {name: value for name, value in (inner | row).items() if value not in (None, "")}

    @field_validator("answers", "documents", mode="before")
    @classmethod
    def _listed(cls, value: Any) -> Any:
        return value if isinstance(value, list) else [value]

    @model_validator(mode="after")
    def _quote_has_a_document(self) -> "Row":
        if self.quote and len(self.documents) != 1:
            raise ValueError("a quote needs exactly one `document` to be in.")
        return self

    def case(self) -> Case:
        answers = tuple(filter(None, self.answers))
        evidence = (
            *self.evidence,
            *(Gold(document=name, quote=self.quote) for name in self.documents if name),
        )
        known = self.answerable or answers or evidence
        return Case(
            id=self.id or case_id(self.question),
            question=self.question,
            expect=self.expect or ("abstain" if self.answerable is False else "answer" if known else None),
            answers=answers,
            evidence=evidence,
        )


@dataclass(frozen=True)
class QuestionSet:
    """`left_out` holds the ids of the documents to keep out of a folder's corpus."""

    cases: list[Case]
    left_out: frozenset[str] = frozenset()


def read_questions(path: Path, settings: Settings, *, leave_out: float = 0, seed: int = 0) -> QuestionSet:
    if path.is_dir():
        found = _from_folder(path, leave_out, seed)
    else:
        rows = _from_sheets(path, settings) if path.suffix.lower() in _SHEETS else read_jsonl(path, Row)
        found = QuestionSet(list(dict.fromkeys(row.case() for row in rows)))
    if not found.cases:
        raise Invalid(f"There are no questions in {path}.")
    return found


def sample(cases: Sequence[Case], size: int, seed: int) -> list[Case]:
    """Evenly from each expectation, so that each figure is as sure. A larger sample holds a smaller."""
    groups: dict[str | None, list[Case]] = {}
    for case in sorted(cases, key=lambda case: _lot(seed, case.id)):
        groups.setdefault(case.expect, []).append(case)
    return [case for case in chain.from_iterable(zip_longest(*groups.values())) if case][:size]


def _from_sheets(path: Path, settings: Settings) -> Iterator[Row]:
    source = Source(path.name, path.read_bytes(), settings, partial(programs.tesseract, settings))
    try:
        sheets = list(read_sheets(source))
    except Unreadable as error:
        raise Invalid(f"{path}: {error.message}") from None
    header: list[str] = []
    for sheet in sheets[:1]:
        for number, cells in chain(sheet.above, filter(None, [sheet.header]), sheet.rows):
            names = ["_".join(cell.lower().split()) for cell in cells]
            if any(name in _QUESTION for name in names):
                header = names
            elif header:
                fields = {name: _cell(name, cell) for name, cell in zip(header, cells, strict=False)}
                yield validated(Row, fields, f"{path}, row {number}")
    if not header:
        raise Invalid(f"{path} needs a column headed `question`.")


def _cell(column: str, cell: str) -> object:
    """Several values are a JSON list, or have `|` between them."""
    if column not in (*_LISTS, "evidence") or not cell:
        return cell
    try:
        return json.loads(cell) if cell.startswith("[") else cell.split("|")
    except ValueError:
        return cell.split("|")


def _from_folder(folder: Path, leave_out: float, seed: int) -> QuestionSet:
    """An article is the documents that share a title. Questions about one left out must be declined."""
    article_of = {entry.id: entry.title or entry.id for entry in read_corpus(folder)}
    judged = read_judgements(folder)
    articles = sorted(set(article_of.values()), key=partial(_lot, seed))
    count = min(max(1, round(leave_out * len(articles))), len(articles) - 1) if leave_out else 0
    dropped = set(articles[:count])
    gone = frozenset(id for id, article in article_of.items() if article in dropped)
    cases = []
    for query in read_queries(folder):
        metadata = query.metadata or {}
        row = validated(Row, metadata | {"question": query.text}, f"{folder}, query {query.id}")
        evidence = tuple(gold for gold in judged.get(query.id, ()) if gold.grade > 0)
        about = {gold.document for gold in evidence} or {str(metadata.get("doc_id", ""))} - {""}
        asked = partial(Case, id=query.id, question=row.question)
        if row.answerable is False:
            # A near miss of an article that is gone would be an easy case of neither kind.
            cases += [] if about & gone else [asked(expect="near_miss" if about else "absent")]
        elif about and about <= gone:
            cases.append(asked(expect="absent"))
        elif not about & gone and (evidence or row.answers):
            cases.append(asked(expect="answer", answers=row.case().answers, evidence=evidence))
    return QuestionSet(cases, gone)


def _lot(seed: int, name: str) -> bytes:
    """A place in a seeded shuffle that does not depend on what else is shuffled."""
    return hashlib.sha256(f"{seed}:{name}".encode()).digest()
