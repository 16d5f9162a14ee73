"""A test collection in BEIR's layout: `corpus.jsonl`, `queries.jsonl` and `qrels/test.tsv`."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from citewell.errors import Invalid
from citewell.records.suites import Gold
from evals.jsonl import read_jsonl, read_lines


class Entry(BaseModel):
    """A line of the corpus or of the queries."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    id: str = Field(alias="_id", min_length=1)
    text: str
    title: str | None = None
    metadata: dict[str, Any] | None = None

    def record(self) -> dict[str, str]:
        """As the bulk route takes it, with the id as the document's name."""
        return {"name": self.id, "title": self.title or "", "text": self.text}


@dataclass(frozen=True)
class Beir:
    """`judged` holds the judgements of each query, by its id."""

    corpus: list[Entry]
    queries: list[Entry]
    judged: dict[str, tuple[Gold, ...]]


def read_beir(folder: Path, split: str = "test") -> Beir:
    names = "corpus.jsonl", "queries.jsonl", f"qrels/{split}.tsv"
    if absent := [name for name in names if not (folder / name).is_file()]:
        raise Invalid(f"{folder} is not in BEIR's layout: it lacks {' and '.join(absent)}.")
    corpus, queries, qrels = (folder / name for name in names)
    return Beir(list(read_jsonl(corpus, Entry)), list(read_jsonl(queries, Entry)), read_qrels(qrels))


def read_qrels(path: Path) -> dict[str, tuple[Gold, ...]]:
    grades: dict[str, dict[str, int]] = {}
    for position, (where, line) in enumerate(read_lines(path)):
        fields = [field.strip(' "') for field in line.strip().split("\t")]
        if len(fields) == 3 and re.fullmatch(r"-?\d+(\.0*)?", fields[2]):
            grades.setdefault(fields[0], {})[fields[1]] = int(float(fields[2]))
        elif position:
            raise Invalid(f"{where}: write a query id, a document id and a whole grade, with tabs between.")
    return {
        query: tuple(Gold(document=document, grade=grade) for document, grade in documents.items())
        for query, documents in grades.items()
    }
