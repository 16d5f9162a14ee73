"""A question, and its checked answer."""

from dataclasses import dataclass, field
from typing import Any, Literal

from citewell.records.checks import Verdict
from citewell.records.search import Hit
from citewell.records.spans import Span


@dataclass(frozen=True, kw_only=True)
class Question:
    """What is asked, of which documents, and what to do with a sentence that fails its check."""

    text: str
    filter: dict[str, Any] | None = None
    document_ids: tuple[str, ...] | None = None
    unsupported: Literal["withhold", "flag"] = "withhold"
    strict: bool = False


@dataclass(frozen=True, kw_only=True)
class Sources:
    """The passages that the generator reads, best first. A streamed answer opens with them."""

    hits: tuple[Hit, ...]
    generator: str
    backend: str


@dataclass(frozen=True, kw_only=True)
class Sentence:
    """One sentence of an answer. A `quoted` one is the source's own words rather than a model's.

    `conflicts` are spans that disagree with it, and `reason` says why it failed its check.
    """

    text: str
    verdict: Verdict
    score: float
    citations: tuple[Span, ...]
    conflicts: tuple[Span, ...] = ()
    reason: str | None = None
    quoted: bool = False


@dataclass(frozen=True, kw_only=True)
class Answer:
    """`sentences` is what the asker is shown, and `withheld` what the checker refused.

    An abstention gives its `reason` and the `nearest` passages. `timings` are in seconds, by step.
    An answer rests on `documents_read` documents, not on the whole collection, and cites `documents_cited`.
    """

    id: str
    question: str
    status: Literal["answered", "abstained"]
    text: str
    sentences: tuple[Sentence, ...]
    withheld: tuple[Sentence, ...]
    reason: str | None
    nearest: tuple[Hit, ...] = ()
    documents_cited: int
    documents_read: int = 0
    generator: str
    backend: str
    notices: tuple[str, ...] = ()
    timings: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Trace:
    """Why an answer came out as it did: what was retrieved, asked of the generator, and drafted."""

    sources: tuple[Hit, ...]
    prompt: tuple[dict[str, str], ...] = ()
    prompt_version: str | None = None
    draft: str = ""
    checker: str | None = None
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
