"""What the grounding checker says of a text."""

from dataclasses import dataclass
from typing import Literal

Verdict = Literal["supported", "contradicted", "unsupported"]


@dataclass(frozen=True, kw_only=True)
class Excerpt:
    """A slice of the evidence at position `evidence` in the list that was checked against."""

    evidence: int
    start: int
    end: int
    quote: str


@dataclass(frozen=True, kw_only=True)
class Finding:
    """The verdict on one sentence.

    `citations` support it or, when it is contradicted, contradict it. `conflicts` are excerpts that
    disagree with a supported sentence. A lead-in has `claims` false: it states nothing and cites nothing.
    """

    text: str
    verdict: Verdict
    score: float
    citations: tuple[Excerpt, ...] = ()
    conflicts: tuple[Excerpt, ...] = ()
    reason: str | None = None
    claims: bool = True


@dataclass(frozen=True, kw_only=True)
class Verification:
    """The verdict on a whole text, which is supported when each of its sentences is."""

    supported: bool
    score: float
    sentences: tuple[Finding, ...]
