"""A chunk as its reader may see it, and the spans that can be cut from it."""

from dataclasses import dataclass, field
from typing import Any

from citewell.guardrails import addresses_model
from citewell.layout import Layout
from citewell.records.search import Hit
from citewell.records.spans import Span


@dataclass(frozen=True, kw_only=True)
class Passage:
    """`text` is the version's from `start` to `end`. `context` is its title, headings and table header."""

    chunk_id: int
    collection: str
    document_id: str
    document_name: str
    version: int
    version_id: int
    start: int
    end: int
    text: str
    title: str
    context: str
    layout: Layout
    metadata: dict[str, Any]
    url: str | None = None
    line: int | None = None
    """The line of the original on which it begins, where `url` can point at one."""
    changed_at: str | None = None
    score: float = 0.0
    scores: dict[str, float] = field(default_factory=dict)

    def scored(self, score: float, scores: dict[str, float]) -> "Passage":
        """A fifth of the work of `dataclasses.replace`, which a search would do for every hit."""
        fields: dict[str, Any] = {**vars(self), "score": score, "scores": scores}
        return Passage(**fields)

    def span(self, start: int, end: int) -> Span:
        """The citation of `text[start:end]`. Every quote is made here, so none comes from a model."""
        if not 0 <= start <= end <= len(self.text):
            raise ValueError(f"{start}:{end} lies outside a passage of {len(self.text)} characters")
        return Span(**self._fields(start, end))

    def hit(self) -> Hit:
        return Hit(
            **self._fields(0, len(self.text)), score=self.score, scores=self.scores, metadata=self.metadata
        )

    def _fields(self, start: int, end: int) -> dict[str, Any]:
        return vars(self.layout.locate(self.start + start, self.start + end)) | {
            "collection": self.collection,
            "document_id": self.document_id,
            "document_name": self.document_name,
            "version": self.version,
            "start": self.start + start,
            "end": self.start + end,
            "quote": self.text[start:end],
            "addresses_model": addresses_model(self.text),
            "url": self._link(start),
            "changed_at": self.changed_at,
        }

    def _link(self, start: int) -> str | None:
        if self.url is None or self.line is None:
            return self.url
        line = self.line + self.text.count("\n", 0, start)
        return f"{self.url}#L{line}"
