"""Finds the values that a database's habits gave, by running the query again with the habit ruled out.

The text of a query cannot tell: SQLite types each value alone, and a group may well have only one value.
"""

import math
from collections.abc import Callable, Iterator, Sequence

from sqlglot import exp

from citewell.records.tables import Cell
from serving.tables.records import Rows
from serving.tables.wording.terms import Uncitable, is_aggregate

Run = Callable[[exp.Query], Rows]


def check_divisions(query: exp.Query, result: Rows, run: Run) -> None:
    """SQLite and Postgres drop the remainder when they divide one integer by another."""
    exact = query.copy()
    divisions = [each for each in exact.find_all(exp.Div) if each.args.get("typed") and not _is_real(each)]
    for each in divisions:
        each.set("this", exp.Mul(this=each.this, expression=exp.Literal.number("1.0")))
    if divisions and _differing(result, run(exact)):
        raise Uncitable("It divides whole numbers, which drops the remainder. Write 1.0 * a / b for a / b.")


def arbitrary_columns(query: exp.Query, result: Rows, run: Run) -> set[int]:
    """The positions of the columns that depend on which row of a group SQLite took a bare column from."""
    found: set[int] = set()
    for choose in (_highest, _lowest_or_blank):
        other = query.copy()
        bare = [each for select in other.find_all(exp.Select) for each in _bare_values(select)]
        for each in reversed(bare):  # The innermost first, as the outer ones are copied.
            each.replace(choose(each))
        found |= _differing(result, run(other)) if bare else set()
    return found


def _highest(value: exp.Expr) -> exp.Expr:
    return exp.Max(this=value.copy())


def _lowest_or_blank(value: exp.Expr) -> exp.Expr:
    has_no_blank = exp.Count(this=value.copy()).eq(exp.Count(this=exp.Star()))
    return exp.case().when(has_no_blank, exp.Min(this=value.copy()))


def _bare_values(select: exp.Select) -> Iterator[exp.Expr]:
    """What a grouping reads outside its aggregates and keys. A lone min or max says which row to read."""
    group = select.args.get("group")
    parts = [*select.selects, *filter(None, map(select.args.get, ("having", "order")))]
    figures = {each for part in parts for each in _aggregates(part)}
    if not (group or figures) or [each.key for each in figures] in (["min"], ["max"]):
        return
    keys = group.expressions if group else []

    def is_settled(node: exp.Expr) -> bool:
        is_ours = node.parent_select is select
        return node in keys or (is_ours and (is_aggregate(node) or isinstance(node, exp.Filter)))

    def within(node: exp.Expr) -> Iterator[exp.Expr]:
        read = (each for each in node.walk(prune=is_settled) if not is_settled(each))
        if not any(isinstance(each, exp.Column) and _source_of(each) is select for each in read):
            return
        is_value = isinstance(node, exp.Condition | exp.Subquery) and not isinstance(node, exp.If)
        is_of_one_row = not (any(_aggregates(node)) or node.find(exp.Window) or isinstance(node, exp.AggFunc))
        if is_value and is_of_one_row:
            yield node
        else:
            for child in node.iter_expressions():
                yield from within(child)

    for part in parts:
        yield from within(part)


def _aggregates(node: exp.Expr) -> Iterator[exp.Expr]:
    return filter(is_aggregate, node.walk(prune=lambda each: isinstance(each, exp.Query)))


def _source_of(column: exp.Column) -> exp.Select | None:
    """The SELECT whose FROM has the column's table."""
    select = column.parent_select
    while select:
        sources = filter(None, [select.args.get("from_"), *(select.args.get("joins") or ())])
        if any(each.this.alias_or_name == column.table for each in sources):
            return select
        select = select.parent_select
    return None


def _is_real(node: exp.Expr) -> bool:
    """Whether it plainly is no integer, which saves running the query again."""
    if isinstance(node, exp.Mul | exp.Div | exp.Paren):
        return any(map(_is_real, node.iter_expressions()))
    if isinstance(node, exp.Cast):
        return node.is_type(*exp.DataType.FLOAT_TYPES)
    return isinstance(node, exp.Literal) and node.is_number and "." in node.name


def _differing(one: Rows, other: Rows) -> set[int]:
    """The positions of the columns in which the two differ."""
    positions = range(len(one.columns))
    if len(one.rows) != len(other.rows) and not (one.truncated and other.truncated):
        return set(positions)
    pairs: Sequence[tuple[list[Cell], list[Cell]]] = list(zip(one.rows, other.rows, strict=False))
    return {at for at in positions for ours, theirs in pairs if not _is_same(ours[at], theirs[at])}


def _is_same(one: Cell, other: Cell) -> bool:
    if isinstance(one, int | float) and isinstance(other, int | float):
        return math.isclose(one, other, rel_tol=1e-12)
    return one == other
