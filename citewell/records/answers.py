"""A question, and its checked answer."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from citewell.records.actions import Action, ToolCall, ToolCitation
from citewell.records.checks import Verdict
from citewell.records.search import Hit
from citewell.records.spans import Span
from citewell.records.tables import QueryCitation
from citewell.text.glossary import Glossary

Citation = Span | QueryCitation | ToolCitation
SentenceKind = Literal["prose", "heading", "item", "row", "code", "removed"]
StepStatus = Literal["done", "failed", "invalid", "repeated", "proposed", "rejected", "unknown"]
Stop = Literal["steps", "time", "tokens", "repeats"]

REMOVED = "[Removed: this drew on a document that was deleted, or that you can no longer read.]"
"""Stands where stored text was. A sentence of the kind `removed` has it as its text."""
DOUBTFUL = "This may not be what you asked for: check it against its source."


@dataclass(frozen=True, kw_only=True)
class Question:
    """What is asked, of which documents, and what to do with a sentence that fails its check."""

    text: str
    filter: dict[str, Any] | None = None
    document_ids: tuple[str, ...] | None = None
    unsupported: Literal["withhold", "flag"] = "withhold"
    strict: bool = False
    most_passages: int | None = None
    outside_tools: bool = True
    glossaries: Mapping[str, Glossary] = field(default_factory=dict, compare=False)
    """By collection, once the question has been understood."""
    overrides: dict[str, Any] = field(default_factory=dict)
    """Settings that stand in for its collections' own. Whoever sets one has checked that the asker may."""
    generation: int | None = None
    """A trial's, to search in place of the one that serves."""


@dataclass(frozen=True, kw_only=True)
class Sources:
    """The passages that the generator reads, best first. In a stream they come before any sentence."""

    hits: tuple[Hit, ...]
    generator: str
    backend: str
    rewritten_question: str | None = None


@dataclass(frozen=True, kw_only=True)
class Step:
    """A tool call that the agent proposed, and what came of it. An `invalid` or `repeated` one never ran.

    A `needless` step gave nothing that an earlier one had not. An outside tool's step has its `call` once
    that has succeeded. Only one that needs approval is ever `proposed`, `rejected` or of `unknown` outcome.
    """

    number: int
    tool: str
    arguments: dict[str, Any]
    status: StepStatus
    summary: str
    needless: bool
    seconds: float
    call: ToolCall | None = None


@dataclass(frozen=True, kw_only=True)
class Sentence:
    """One sentence of an answer. A `quoted` one is the source's own words rather than a model's.

    `conflicts` are spans that disagree with it, and `reason` says why it failed its check.
    """

    text: str
    verdict: Verdict
    score: float
    citations: tuple[Citation, ...]
    conflicts: tuple[Span, ...] = ()
    reason: str | None = None
    quoted: bool = False
    kind: SentenceKind = "prose"
    """How to lay it out. All but prose stand on a line of their own, and code keeps its spacing."""

    @property
    def spans(self) -> tuple[Span, ...]:
        """The citations that point into a document's text."""
        return tuple(citation for citation in self.citations if isinstance(citation, Span))


@dataclass(frozen=True, kw_only=True)
class Value:
    """One value of a structured answer, at the JSON Pointer `path`. A null one has a `reason` instead."""

    path: str
    value: str | int | float | bool | None
    citations: tuple[Citation, ...] = ()
    reason: str | None = None


@dataclass(frozen=True, kw_only=True)
class Answer:
    """`sentences` is what the asker is shown, and `withheld` what the checker refused.

    An abstention gives its `reason` and the `nearest` passages. `timings` are in seconds, by step.
    An answer rests on `documents_read` documents, not on the whole collection, and cites `documents_cited`.

    A `narrowed` question was not asked of whole collections: it had a filter, or named documents.
    A follow-up was answered as its `rewritten_question`. The agent's answer has its `steps`, and names the
    budget that `stopped` it, if one did. Asked with a schema, `data` is the object and `values` cites it.
    """

    id: str
    question: str
    status: Literal["answered", "abstained", "awaiting_approval"]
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
    conversation_id: str | None = None
    rewritten_question: str | None = None
    steps: tuple[Step, ...] = ()
    stopped: Stop | None = None
    data: dict[str, Any] | None = None
    values: tuple[Value, ...] = ()
    narrowed: bool = False
    confidence: float = 0.0
    """The fitted chance that what is shown answers the question, from 0 to 1. It is 0 for an abstention."""
    removed: bool = False
    """Some of a stored answer is left out, as the asker can no longer read a document that it drew on."""
    interrupted: bool = False
    """It was stopped, left or failed before its end, or is still being answered. A conversation keeps it."""
    doubtful: bool = False
    """What is shown is in the documents, but may well not be what was asked for."""
    tokens: dict[str, int] = field(default_factory=dict)
    """How many the LLM read (`prompt`) and wrote (`completion`)."""
    actions: tuple[Action, ...] = ()
    """The calls that needed the asker's approval, in order. `awaiting_approval` is about the last."""

    @property
    def used_outside_tools(self) -> bool:
        """Only an outside tool has a dot in its name. Where the steps are hidden, a citation may tell."""
        kinds = {citation.kind for sentence in self.sentences for citation in sentence.citations}
        return "tool" in kinds or any("." in step.tool for step in self.steps)

    @property
    def caveats(self) -> tuple[str, ...]:
        """What a front end that shows only text must say beside the answer: any doubt, and the notices."""
        return (DOUBTFUL,) * self.doubtful + self.notices


@dataclass(frozen=True, kw_only=True)
class Trace:
    """Why an answer came out as it did: what was retrieved, asked of the generator, and drafted."""

    sources: tuple[Hit, ...]
    sources_removed: int = 0
    """How many more there were, from documents that were deleted or that the asker can no longer read."""
    prompt: tuple[dict[str, str], ...] = ()
    prompt_version: str | None = None
    draft: str = ""
    checker: str | None = None
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    transcript: tuple[dict[str, str], ...] = ()
    """What the agent was told and proposed, with each tool's result."""
