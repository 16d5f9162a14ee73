"""A collection's embedder, and how a change of it is going."""

from dataclasses import dataclass

from citewell.records.documents import Failure


@dataclass(frozen=True, kw_only=True)
class Reindexing:
    """`model` serves. While `next_model` is being built, `progress` runs from 0 to 1."""

    collection: str
    model: str
    next_model: str | None
    progress: float
    error: Failure | None
    previous_model: str | None
    """What a rollback would return to."""


@dataclass(frozen=True, kw_only=True)
class TrialGeneration:
    """Another embedder's copy of a collection, which evals can search once it is `ready`."""

    id: int
    model: str
    ready: bool
    progress: float
    error: Failure | None
