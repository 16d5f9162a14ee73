"""What administrators see of a running system."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any


@dataclass(frozen=True, kw_only=True)
class AuditEntry:
    """A request that changed something or was refused. `actor` is None where no key was accepted."""

    id: int
    at: datetime
    request_id: str
    actor: str | None
    key_id: str | None
    address: str | None
    method: str
    path: str
    status: int
    details: dict[str, Any]
    subject: str | None = None
    """What the ids in the path were called at the time."""


@dataclass(frozen=True, kw_only=True)
class QueueHealth:
    """The jobs of one kind. `oldest_seconds` is the age of the oldest that is unfinished."""

    kind: str
    waiting: int
    running: int
    oldest_seconds: float


@dataclass(frozen=True, kw_only=True)
class WorkerHealth:
    name: str
    queues: tuple[str, ...]
    seen_at: datetime
    alive: bool


@dataclass(frozen=True, kw_only=True)
class ServiceHealth:
    """`problem` is None while it works."""

    name: str
    problem: str | None


@dataclass(frozen=True, kw_only=True)
class Health:
    version: str
    queues: tuple[QueueHealth, ...]
    workers: tuple[WorkerHealth, ...]
    broker: ServiceHealth
    generator: ServiceHealth
    failed_sources: tuple[ServiceHealth, ...] = ()
    """Each source whose last sync failed, as COLLECTION/SOURCE."""
    llms: dict[str, ServiceHealth] = field(default_factory=dict)
    """Those of CITEWELL_LLMS, by name."""
