"""Follows a query through its WITH, subqueries and unions, down to the columns of the tables."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from sqlglot import exp

from serving.tables.records import Schema
from serving.tables.wording.expressions import ordering, term_of
from serving.tables.wording.periods import as_periods, holds_dates
from serving.tables.wording.terms import Term, Uncitable, among, plain

# Any other part, such as a sample or a pivot, changes the rows in a way that the words would not show.
_KNOWN_PARTS = {
    exp.Select: {"with_", "expressions", "distinct", "from_", "joins", "where", "group", "having", "qualify"}
    | {"windows", "order", "limit", "offset"},
    exp.SetOperation: {"with_", "this", "expression", "distinct", "order", "limit", "offset"},
    exp.Subquery: {"this", "alias"},
    exp.Table: {"this", "db", "alias"},
    exp.Join: {"this", "on", "side", "kind"},
    exp.Group: {"expressions", "all"},
    exp.With: {"expressions"},
    exp.TableAlias: {"this"},
}
# Without its table's name, such a column doesn't say what it is of.
_VAGUE = ("id", "name")


@dataclass(frozen=True)
class Relation:
    """What a query's rows are. `rows` is made up if a LIMIT chose their number."""

    columns: Sequence[tuple[str, Term]]
    rows: Term
    conditions: Sequence[str] = ()
    is_grouped: bool = False
    keys: Sequence[str] = ()
    ranked_by: str | None = None


@dataclass(frozen=True)
class Reading:
    """What is known while one query is read. `tables` are those that it names, by the names that it uses."""

    tables: Mapping[str, Schema]
    has_value: Callable[[tuple[str, str], exp.Literal], bool]
    defined: Mapping[str, Relation] = field(default_factory=dict)
    outer: "_Select | None" = None

    def relation(self, node: exp.Expr, *, is_inner: bool = True) -> Relation:
        _check_parts(node)
        reading = self.within(node)
        if isinstance(node, exp.Table) and isinstance(node.this, exp.Identifier):
            return (not node.db and self.defined.get(node.name)) or self._table(node)
        if isinstance(node, exp.Subquery):
            return self.relation(node.this, is_inner=is_inner)
        if isinstance(node, exp.SetOperation):
            relation = _combined(node, reading.relation(node.left), reading.relation(node.right))
        elif isinstance(node, exp.Select):
            relation = _Select(node, reading).relation()
        else:
            raise Uncitable("Some of its rows come from no table.")
        return _limited(node, relation) if is_inner else relation

    def within(self, node: exp.Expr) -> "Reading":
        reading = self
        for each in getattr(node, "ctes", ()):
            if each.alias in self.tables or each.alias in reading.defined:
                raise Uncitable(f"Its WITH reuses the name {each.alias}.")
            _check_parts(each.args["alias"])
            reading = replace(reading, defined={**reading.defined, each.alias: reading.relation(each.this)})
        return reading

    def _table(self, node: exp.Table) -> Relation:
        if (schema := self.tables.get(node.name)) is None:
            raise Uncitable("Some of its rows come from no table.")
        name, read = plain(schema.name), frozenset([schema.name])
        columns = []
        for key, each in schema.columns.items():
            text = f"{name} " * (len(self.tables) > 1 or key in _VAGUE) + plain(each.name)
            term = Term(text, read, column=(schema.name, each.name), unit=each.unit or "")
            columns.append((key, replace(term, is_text=each.is_text, is_date=holds_dates(each))))
        return Relation(columns, Term(name, read))


class _Select:
    """One SELECT, as the scope of its expressions."""

    def __init__(self, node: exp.Select, reading: Reading) -> None:
        self._node, self._reading = node, reading
        self._selected: dict[str, Term] = {}
        joins = node.args.get("joins") or []
        first = [node.args["from_"].this] if node.args.get("from_") else []
        if any(join.kind not in ("", "INNER", "OUTER", "CROSS") for join in joins):
            raise Uncitable("Its kind of join cannot be put into words.")
        sources = {each.alias_or_name: reading.relation(each) for each in (*first, *(j.this for j in joins))}
        self._sources = _told_apart(sources) if len(sources) > 1 else sources
        tests = [
            test
            for each in (*(j.args.get("on") for j in joins), node.args.get("where"))
            for test in _all(each)
        ]
        self._links = self._links_among(tests)
        self._tests = [test for test in tests if test not in self._links]
        self._unmatched: list[str] = []
        for join in (each for each in joins if each.side):
            self._check_outer(join)
            if test := self._no_match(join):
                self._tests.remove(test)
                self._unmatched.append(join.this.alias_or_name)
        self.rows = self._rows()

    def relation(self) -> Relation:
        node = self._node
        columns = [(each.alias_or_name, term_of(each, self)) for each in node.selects]
        self._selected = dict(columns)
        tests = [*self._tests, *_all(node.args.get("having")), *_all(node.args.get("qualify"))]
        conditions = [each for source in self._sources.values() for each in source.conditions]
        conditions += [
            f"{self.rows.text} have no {self._sources[each].rows.text}" for each in self._unmatched
        ]
        conditions += as_periods([term_of(test, self).text for test in tests])
        group, distinct = node.args.get("group"), node.args.get("distinct")
        key_terms = [term_of(key, self) for key in group.expressions] if group else []
        if group and group.args.get("all"):
            key_terms = [term for _, term in columns if term.tables and not term.is_aggregate]
        keys = [key.text for key in key_terms]
        is_grouped = bool(group) or any(term.is_aggregate for _, term in columns)
        ranked_by = ordering(node.args.get("order"), self)
        rows = self.rows
        if distinct and distinct.args.get("on"):
            firsts = " and ".join(term_of(each, self).text for each in distinct.args["on"].expressions)
            conditions.append(f"only one row is kept for each {firsts}")
        if is_grouped or distinct:
            rows = _different(key_terms if is_grouped else [term for _, term in columns], rows)
        if is_grouped:
            columns = [
                (name, replace(t, per=frozenset(keys)) if t.is_aggregate else t) for name, t in columns
            ]
        return Relation(columns, rows, conditions, is_grouped, keys, ranked_by)

    def column(self, node: exp.Column) -> Term:
        if not node.table and node.name in self._selected:
            return self._selected[node.name]
        sources = [each for alias, each in self._sources.items() if node.table in ("", alias)]
        found = [term for source in sources for name, term in source.columns if name == node.name]
        if len(found) == 1:
            return replace(found[0], is_aggregate=False)
        if not found and self._reading.outer:
            outer = self._reading.outer.column(node)
            return replace(outer, text=f"this row's {outer.text}")
        raise Uncitable(f"It is not clear which column {node.name} is.")

    def subquery(self, node: exp.Query) -> Term:
        relation = replace(self._reading, outer=self).relation(node)
        term = relation.rows if isinstance(node.parent, exp.Exists) else relation.columns[0][1]
        term = term if relation.is_grouped else among(term, relation.rows)
        each = f" per {' and '.join(sorted(term.per))}" if term.per else ""
        text = f"{term.text}{each}{_where(relation.conditions) or ' of all' * term.is_aggregate}"
        return replace(term, text=text, is_aggregate=False, per=frozenset(), column=None)

    def window(self, name: str) -> exp.Window | None:
        return next((each for each in self._node.args.get("windows") or () if each.name == name), None)

    def has_value(self, column: tuple[str, str], value: exp.Literal) -> bool:
        return self._reading.has_value(column, value)

    def _check_outer(self, join: exp.Join) -> None:
        """An outer join keeps the rows that fail its conditions, so these hold only of the joined side."""
        alias, node = join.this.alias_or_name, self._node
        if not (self._sources[alias].conditions or any(t in self._tests for t in _all(join.args.get("on")))):
            return

        def reads(part: exp.Expr) -> bool:
            return any(column.table == alias for column in part.find_all(exp.Column))

        figures = [each for item in node.selects for each in item.find_all(exp.AggFunc)]
        others = [*node.selects, *_all(node.args.get("where"))]
        if join.side != "LEFT" or not (all(map(reads, figures)) if figures else any(map(reads, others))):
            raise Uncitable("Its outer join keeps rows that fail its conditions. Use WHERE, or NOT EXISTS.")

    def _no_match(self, join: exp.Join) -> exp.Expr | None:
        """The `IS NULL` that keeps only the rows for which a LEFT JOIN found nothing."""
        alias, on = join.this.alias_or_name, list(_all(join.args.get("on")))
        if join.side != "LEFT" or self._sources[alias].conditions or any(t in self._tests for t in on):
            return None
        paired = [column for test in on for column in test.find_all(exp.Column)]
        for test in _all(self._node.args.get("where")):
            is_blank = test.key == "is" and test.expression == exp.Null() and not test.args.get("negate")
            is_ours = isinstance(test.this, exp.Column) and test.this.table == alias
            if is_blank and is_ours and (test.this in paired or test.this.name == "id"):
                return test
        return None

    def _links_among(self, tests: Sequence[exp.Expr]) -> list[exp.Expr]:
        """The tests that only pair rows. One that a foreign key makes needless, or belies, chooses rows."""
        pairs = {
            test: [term_of(each, self) for each in test.iter_expressions()]
            for test in tests
            if self._is_pair(test)
        }
        keyed = [test for test, (a, b) in pairs.items() if self._refers(a, b) or self._refers(b, a)]
        linked = [exp.column_table_names(test) for test in keyed]

        def is_link(test: exp.Expr) -> bool:
            targets = {self._target(side) for side in pairs[test]}
            is_astray = targets != {None} and len(targets) > 1 and test.this.name != test.expression.name
            is_further = exp.column_table_names(test) in linked and not test.this.name.endswith("id")
            return test in keyed or not (is_astray or is_further)

        return list(filter(is_link, pairs))

    def _is_pair(self, test: exp.Expr) -> bool:
        """Whether it matches a column of one source with a column of another."""
        sides = list(test.iter_expressions())
        aliases = {side.table for side in sides if isinstance(side, exp.Column)} & self._sources.keys()
        return isinstance(test, exp.EQ) and len(aliases) == 2 and all(term_of(s, self).column for s in sides)

    def _rows(self) -> Term:
        """A source of which each row finds only one row, by a foreign key or a group's key, adds none."""
        many = {alias: each for alias, each in self._sources.items() if each.keys or not each.is_grouped}
        found_from = {alias: alias for alias in many}
        for alias in self._unmatched:
            many.pop(alias, None)
        for link in (
            each for each in self._links if exp.column_table_names(each).isdisjoint(self._unmatched)
        ):
            for one, other in ((link.this, link.expression), (link.expression, link.this)):
                key, referring = self.column(one), self.column(other)
                is_one = list(self._sources[one.table].keys) == [key.text] or self._refers(referring, key)
                if is_one and (root := found_from.get(other.table, one.table)) != one.table:
                    many.pop(one.table, None)
                    found_from = {k: root if v == one.table else v for k, v in found_from.items()}
        rows = [each.rows for each in (many or self._sources).values() if each.rows.tables]
        return Term(
            " joined with ".join(each.text for each in rows),
            frozenset(table for each in rows for table in each.tables),
            is_made_up=any(each.is_made_up for each in rows),
            has_blanks=any(each.has_blanks for each in rows)
            or bool(many and many.keys() <= self._optional()),
            once_for=" and ".join(each.once_for for each in rows if each.once_for),
        )

    def _optional(self) -> set[str]:
        """The sources that an outer join may leave blank."""
        aliases, optional = list(self._sources), set[str]()
        for at, join in enumerate(self._node.args.get("joins") or (), 1):
            optional.update(aliases[at : at + 1] if join.side in ("LEFT", "FULL") else ())
            optional.update(aliases[:at] if join.side in ("RIGHT", "FULL") else ())
        return optional

    def _refers(self, referring: Term, key: Term) -> bool:
        return key.column is not None and self._target(referring) == ".".join(key.column)

    def _target(self, term: Term) -> str | None:
        """The `table.column` that its foreign key leads to."""
        columns = ((s.name, each) for s in self._reading.tables.values() for each in s.columns.values())
        return next((each.references for table, each in columns if (table, each.name) == term.column), None)


def _different(terms: Sequence[Term], rows: Term) -> Term:
    """The rows that are left when those that are alike in `terms` are made one."""
    if not terms:
        return Term("results", rows.tables, is_made_up=rows.is_made_up)
    alike = Term(" and ".join(each.text for each in terms), frozenset().union(*(t.tables for t in terms)))
    text = among(alike, rows).text
    # With a table's id among them, only the repeats that a join made are dropped.
    if len(alike.tables) == 1 and any(each.column and each.column[1] == "id" for each in terms):
        matched = f" with matching {rows.text}" * (text != alike.text)
        return replace(rows, text=f"different {plain(*alike.tables)}{matched}", has_blanks=False, once_for="")
    return replace(rows, text=f"different {text}", has_blanks=False, once_for=text)


def _told_apart(sources: Mapping[str, Relation]) -> dict[str, Relation]:
    """Among several sources, a figure carries its own conditions, and one that is read twice is numbered."""
    apart = {}
    for alias, source in sources.items():
        twins = [name for name, each in sources.items() if each == source]
        number = f" of row {'ABCDEFGH'[twins.index(alias) % 8]}" if twins[1:] else ""
        where = _where(source.conditions) if source.is_grouped else ""
        columns = [
            (
                name,
                replace(term, text=term.text + where * term.is_aggregate + number) if term.tables else term,
            )
            for name, term in source.columns
        ]
        among = [f"{' and '.join(source.keys)} is among those{where}"] if where and source.keys else []
        apart[alias] = replace(source, columns=columns, conditions=among if where else source.conditions)
    return apart


def _combined(node: exp.SetOperation, left: Relation, right: Relation) -> Relation:
    if not (left.rows.tables and right.rows.tables) or len(left.columns) != len(right.columns):
        raise Uncitable("Some of its rows come from no table.")
    if not isinstance(node, exp.Union):
        sign = "is not" if isinstance(node, exp.Except) else "is also"
        ours, theirs = (" and ".join(term.text for _, term in each.columns) for each in (left, right))
        condition = f"{ours} {sign} one of {theirs}{_where(right.conditions)}"
        rows = _different([term for _, term in left.columns], left.rows)
        return replace(left, rows=rows, conditions=[*left.conditions, condition], ranked_by=None)

    def either(one: Term, other: Term) -> Term:
        texts = one.text + _where(left.conditions), other.text + _where(right.conditions)
        is_figure = one.is_aggregate or other.is_aggregate or one.is_mixed or other.is_mixed
        return Term(
            " together with ".join(texts),
            one.tables | other.tables,
            constant=None if one.tables or other.tables else f"{one.constant} {other.constant}",
            is_made_up=one.is_made_up or other.is_made_up or bool(one.tables) != bool(other.tables),
            unit=one.unit if one.unit == other.unit else "",
            operations=max(one.operations, other.operations),
            per=one.per | other.per,
            is_mixed=is_figure and texts[0] != texts[1],
        )

    pairs = zip(left.columns, right.columns, strict=True)
    columns = [(name, either(one, other)) for (name, one), (_, other) in pairs]
    rows = either(left.rows, right.rows)
    if node.args.get("distinct"):
        rows = _different([term for _, term in columns], rows)
    return Relation(columns, rows)


def _limited(node: exp.Expr, relation: Relation) -> Relation:
    if not (node.args.get("limit") or node.args.get("offset")):
        return relation
    limit = node.args.get("limit")
    count = limit and (limit.args.get("expression") or limit.args.get("count"))
    if relation.ranked_by is None or node.args.get("offset") or not isinstance(count, exp.Literal):
        raise Uncitable("A subquery in it has an OFFSET, or a LIMIT with no ORDER BY.")
    kept = "the row" if count.name == "1" else f"the {count.name} rows"
    conditions = [*relation.conditions, f"only {kept} with the {relation.ranked_by} count"]
    return replace(relation, conditions=conditions, rows=replace(relation.rows, is_made_up=True))


def _all(test: exp.Expr | None) -> Iterator[exp.Expr]:
    """The tests that must all hold, less those such as `1 = 1` that always do."""
    if isinstance(test, exp.Where | exp.Having | exp.Qualify | exp.And):
        for each in test.iter_expressions():
            yield from _all(each)
    elif test is not None and test.sql() not in ("TRUE", "1 = 1"):
        yield test


def _where(conditions: Sequence[str]) -> str:
    return f" (where {' and '.join(conditions)})" if conditions else ""


def _check_parts(node: exp.Expr) -> None:
    for each in (node, *node.iter_expressions()):
        known = next((parts for kind, parts in _KNOWN_PARTS.items() if isinstance(each, kind)), None)
        for part in (key for key, value in each.args.items() if value and known and key not in known):
            raise Uncitable(f"Its {part.strip('_').upper()} cannot be put into words.")
