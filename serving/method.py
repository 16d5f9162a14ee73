"""What the stages of an answer hand to one another, whichever method gathers and drafts."""

import threading
from collections.abc import Generator as Stream
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Protocol

from citewell.passages import Passage
from citewell.records.answers import Question, Sentence, Step, Stop, Value
from citewell.store.access import Caller
from citewell.store.actions import Proposal
from citewell.store.paused import Paused
from serving.retrieval.followups import Asked


@dataclass(frozen=True, kw_only=True)
class Request:
    """A question as it was understood, who asks it, and of which collections.

    The text of `question` is the likelier reading of `asked`. The versions `lent` corrected its typos.
    """

    caller: Caller
    collections: tuple[str, ...]
    question: Question
    asked: Asked
    lent: frozenset[int] = frozenset()
    mask: bool = True
    """Whether credentials are kept out of the answer."""
    cancelled: threading.Event
    has_history: bool = False
    actions: bool = False
    """Whether the agent may propose a call that needs approval."""
    resumed: Paused | None = None

    @property
    def user(self) -> str:
        """How the LLM's server knows the asker."""
        return f"user:{self.caller.id}"


@dataclass(frozen=True, kw_only=True)
class Gathered:
    """The `passages` that the generator reads, and the `nearest` hits, which a decline shows.

    `absent` is a name in the question that no document has.
    `seen` are the versions that tools showed anything of: the stored answer depends on them too.
    """

    passages: tuple[Passage, ...]
    nearest: tuple[Passage, ...]
    backend: str
    seen: frozenset[int] = frozenset()
    lent: frozenset[int] = frozenset()
    absent: str | None = None
    notices: tuple[str, ...] = ()
    steps: tuple[Step, ...] = ()
    stopped: Stop | None = None
    proposal: Proposal | None = None
    """The call that the run has paused for."""


@dataclass(frozen=True, kw_only=True)
class Draft:
    """The whole draft, as the generator wrote it, and what it was asked."""

    text: str
    declined: bool = False
    prompt: tuple[dict[str, str], ...] = ()
    prompt_version: str | None = None
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    notices: tuple[str, ...] = ()
    transcript: tuple[dict[str, str], ...] = ()


@dataclass(frozen=True, kw_only=True)
class Grounded:
    """A draft after its check. A structured answer has `data` and `values` too.

    Where the method has no `confidence` to give, an answer is as sure as the check of its weakest sentence.
    """

    draft: Draft
    sentences: tuple[Sentence, ...] = ()
    withheld: tuple[Sentence, ...] = ()
    confidence: float | None = None
    reason: str | None = None
    """Why there are no sentences, where the method knows better than the usual reasons."""
    checking_seconds: float = 0.0
    data: dict[str, Any] | None = None
    values: tuple[Value, ...] = ()


class Method(Protocol):
    """One question's way to its answer: plain, by the agent, or into a schema."""

    def steps(self) -> Iterator[Step]:
        """The tool calls that come before `gather`, each as it ends."""

    def gather(self) -> Gathered: ...

    def draft(self, gathered: Gathered) -> Stream[Sentence, None, Grounded]:
        """Yield each sentence that may be shown, as soon as it has been checked."""
