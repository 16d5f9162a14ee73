"""Live databases that are attached to collections."""

from dataclasses import dataclass, field

from citewell.records.documents import Failure


@dataclass(frozen=True, kw_only=True)
class Rules:
    """What may be read of a database: which `tables`, or with None all, and of some only certain `columns`.

    `row_rules` are SQL conditions by table, which bind all but the `exempt`. `notes` say what a `table` or a
    `table.column` means.
    """

    tables: tuple[str, ...] | None = None
    columns: dict[str, tuple[str, ...]] = field(default_factory=dict)
    row_rules: dict[str, str] = field(default_factory=dict)
    exempt: tuple[str, ...] = ()
    notes: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class AttachedDatabase(Rules):
    """`location` is its URL without the password."""

    collection: str
    name: str
    location: str
    readers: tuple[str, ...] | None


@dataclass(frozen=True, kw_only=True)
class DatabaseTest:
    """The tables that may be read, with their columns, or why there are none."""

    tables: dict[str, tuple[str, ...]]
    error: Failure | None
