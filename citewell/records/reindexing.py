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
