"""A value in words, with what is known of it and of the rows that it was computed over."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol

from sqlglot import exp

# Repeating a row doesn't change these.
EXTREMES = (exp.Max, exp.Min)


class Uncitable(Exception):
    """The query cannot be put into true words. The message tells its author why."""


@dataclass(frozen=True)
class Term:
    text: str
    tables: frozenset[str] = frozenset()
    """Those that its value is read from. A constant has none."""
    constant: str | None = None
    """A constant's value, as it was written."""
    literal: exp.Literal | None = None
    is_made_up: bool = False
    """A constant that its author chose can become its value."""
    column: tuple[str, str] | None = None
    """The table and the name of the column that it is."""
    unit: str = ""
    operations: int = 0
    is_aggregate: bool = False
    per: frozenset[str] = frozenset()
    """The keys of the groups that it was computed for."""
    is_mixed: bool = False
    """It is one of several different figures, and the row doesn't say which."""
    has_blanks: bool = False
    """Of rows: an outer join added some that are not what `text` calls them."""
    labels: Mapping[str, str] = field(default_factory=dict)
    """For a CASE that gives labels, the condition that each stands for."""
    stand_in: str | None = None
    """The label that COALESCE gives to a blank."""
    is_text: bool = False
    is_date: bool = False
    is_test: bool = False
    once_for: str = ""
    """Of rows: those that are alike in this were made one."""


class Scope(Protocol):
    """What an expression's names mean, and the rows that it is computed over."""

    @property
    def rows(self) -> Term: ...

    def column(self, node: exp.Column) -> Term: ...

    def subquery(self, node: exp.Query) -> Term: ...

    def window(self, name: str) -> exp.Window | None: ...

    def has_value(self, column: tuple[str, str], value: exp.Literal) -> bool: ...


def is_aggregate(node: exp.Expr) -> bool:
    """Whether it makes one value of a group's rows."""
    return reads_rows(node) and not is_over_a_window(node)


def reads_rows(node: exp.Expr) -> bool:
    if isinstance(node, exp.Anonymous):
        return node.name.lower() in ("total", "mean")
    return isinstance(node, exp.AggFunc) and not (isinstance(node, EXTREMES) and node.expressions)


def across(term: Term, rows: Term) -> Term:
    """A join repeats a table's values and DISTINCT drops some, and a sum or count of them then says so."""
    if rows.once_for and term.tables & rows.tables:
        return term if term.per else replace(term, text=f"{term.text} {counted_once(rows.once_for)}")
    if rows.has_blanks and term.tables and not rows.tables <= term.tables:
        return replace(term, text=f"{term.text} (with or without {rows.text}, and repeated for each)")
    return among(term, rows)


def among(term: Term, rows: Term) -> Term:
    """An inner join leaves out the values that find no match."""
    is_chosen = term.tables and not rows.tables <= term.tables and not rows.has_blanks
    return replace(term, text=f"{term.text} across {rows.text}") if is_chosen else term


def counted_once(different: str) -> str:
    return f"(where each different {different} counts once)"


def of_all(text: str, terms: Sequence[Term]) -> Term:
    return Term(
        text,
        frozenset(table for term in terms for table in term.tables),
        is_made_up=any(term.is_made_up for term in terms),
        operations=sum(term.operations for term in terms),
        is_aggregate=any(term.is_aggregate for term in terms),
        per=frozenset(key for term in terms for key in term.per),
        is_mixed=any(term.is_mixed for term in terms),
    )


def is_over_a_window(node: exp.Expr) -> bool:
    while isinstance(node.parent, exp.Filter | exp.IgnoreNulls | exp.RespectNulls):
        node = node.parent
    return isinstance(node.parent, exp.Window) and node.arg_key == "this"


def plain(name: str) -> str:
    """A table's or a column's name as words."""
    return " ".join(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).replace("_", " ").split()).lower()
