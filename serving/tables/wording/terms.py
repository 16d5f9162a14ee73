"""Puts a SQL expression into words, and tracks whether its value comes from the rows or from its author."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol

from sqlglot import exp

# A longer formula can't be read as a sentence, and could build any number out of `x / x`.
MOST_OPERATIONS = 6
LONGEST_TERM = 600
# What may scale a figure: powers of ten, and the factors between units of time and of bytes.
_FACTORS = {10.0**power for power in range(-9, 10)} | {7, 12, 24, 60, 365, 365.25, 1024, 3600, 86400}
# Constants that say how a function works, and don't become its value.
_PARAMETERS = {
    *("round.decimals", "substring.start", "substring.length", "left.expression", "right.expression"),
    *("lag.offset", "lead.offset", "nthvalue.offset", "ntile.this", "nullif.expression"),
    *("percentilecont.this", "percentilecont.expression", "percentiledisc.this", "percentiledisc.expression"),
    *("quantile.quantile", "splitpart.delimiter", "splitpart.part_index", "strposition.substr"),
    *("attimezone.zone", "datetrunc.unit", "timestamptrunc.unit", "datediff.unit", "initcap.expression"),
}
_DATE_PARAMETER = re.compile(r"(?:%-?[a-zA-Z]|[-/:., ])+|start of \w{3,5}|now|unixepoch|localtime|utc")
_PERIOD = re.compile(r"[+-]?[\d.]+ (?:second|minute|hour|day|week|month|year)s?", re.IGNORECASE)
# A number, a date, or one word or code. Anything longer could say what its author likes.
_PLAIN = re.compile(r"[-\d%:./+ TZ]{0,32}|[-\d%.]{0,20}[^\W\d_]{1,20}[-\d%.]{0,20}")
_FIGURE = re.compile(r"\W?[\d.,]+%?")
_EQUALITIES = (exp.EQ, exp.NullSafeEQ, exp.Is, exp.In, exp.Like, exp.ILike, exp.Glob)
_NO_FIGURES = ("year of", "quarter of", "month of", "day of", "hour of", "rank by")
_INFIX = {
    **{"eq": "is", "neq": "is not", "gt": "is over", "gte": "is at least", "lt": "is under"},
    **{"lte": "is at most", "is": "is", "like": "is like", "ilike": "is like", "glob": "is like"},
    **{"regexplike": "matches", "nullsafeeq": "is", "nullsafeneq": "is not", "and": "and", "or": "or"},
    **{"add": "plus", "sub": "minus", "mul": "times", "div": "divided by", "intdiv": "divided by"},
    **{"mod": "modulo", "dpipe": "and"},
}
_ARITHMETIC = (exp.Add, exp.Sub, exp.Mul, exp.Div, exp.IntDiv, exp.Mod, exp.Pow)
_NAMES = {
    **{"sum": "total", "total": "total", "avg": "average", "mean": "average", "max": "highest"},
    **{"min": "lowest", "median": "median", "lag": "previous", "lead": "next", "firstvalue": "first"},
    **{"lastvalue": "last", "groupconcat": "list of", "abs": "size of", "julianday": "day number of"},
}
_KEEP_UNIT = ("total", "average", "highest", "lowest", "median", "previous", "next", "first", "last")
_RANKS = (exp.RowNumber, exp.Rank, exp.DenseRank, exp.PercentRank, exp.CumeDist, exp.Ntile)
# These change a value's form, and leave it the same thing.
_SAME = (
    *(exp.Alias, exp.Paren, exp.Cast, exp.Lower, exp.Upper, exp.Collate, exp.Where, exp.Having, exp.Qualify),
    *(exp.TsOrDsToTimestamp, exp.TsOrDsToDate, exp.IgnoreNulls, exp.RespectNulls),
)
_FORMATS = {"%Y": "year", "%m": "month", "%Y-%m": "month", "%d": "day", "%Y-%m-%d": "day", "%H": "hour"}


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


class Scope(Protocol):
    """What an expression's names mean, and the rows that it is computed over."""

    @property
    def rows(self) -> Term: ...

    def column(self, node: exp.Column) -> Term: ...

    def subquery(self, node: exp.Query) -> Term: ...

    def window(self, name: str) -> exp.Window | None: ...

    def has_value(self, column: tuple[str, str], value: exp.Literal) -> bool: ...


def term_of(node: exp.Expr, scope: Scope) -> Term:
    term = _term(node, scope)
    if len(term.text) > LONGEST_TERM:
        raise Uncitable("An expression in it is too long to put into words.")
    return term


def ordering(order: exp.Expr | None, scope: Scope) -> str | None:
    """Such as "highest amount". None unless rows are ordered by something that they hold."""
    first = order.expressions[0] if order else None
    if first is None or not (key := term_of(first.this, scope)).tables:
        return None
    return f"{'highest' if first.args.get('desc') else 'lowest'} {key.text}"


def _term(node: exp.Expr, scope: Scope) -> Term:
    match node:
        case exp.Column():
            return scope.column(node)
        case exp.Query():
            return scope.subquery(node)
        case exp.Case() | exp.If():
            return _case(node, scope)
        case exp.Window():
            return _window(node, scope)
        case exp.Filter():
            inner = term_of(node.this, scope)
            return replace(inner, text=f"{inner.text} (where {term_of(node.expression, scope).text})")
        case exp.Predicate() | exp.Connector() | exp.Not() | exp.RegexpLike():
            return _condition(node, scope)
        case exp.Sum() | exp.Count() if test := _counted_test(node):
            counted = _count(node, None, scope)
            return replace(counted, text=f"{counted.text} (where {term_of(test, scope).text})")
        case exp.Count() if isinstance(node.this, exp.Predicate | exp.Connector | exp.Not):
            raise Uncitable("A count of a test also counts the rows that fail it. Put the test in WHERE.")
        case exp.Count():
            return _count(node, node.this, scope)
    if isinstance(node, _SAME):
        return term_of(node.this, scope)
    return _constant(node) or _computed(node, scope)


def _constant(node: exp.Expr) -> Term | None:
    match node:
        case exp.Literal():
            is_known = node.is_number or any(
                p.fullmatch(node.name) for p in (_PLAIN, _DATE_PARAMETER, _PERIOD)
            )
            return Term(node.name.strip("%") if is_known else "", constant=node.name, literal=node)
        case exp.Null():
            return Term("empty", constant="")
        case exp.Boolean():
            return Term(str(node.this).lower(), constant=str(int(node.this)))
        case exp.Var() if node.name.isalpha():
            return Term(node.name.lower(), constant="")
        case exp.CurrentDate() | exp.CurrentTimestamp():
            return Term("now", constant="")
        case exp.Interval() if _PERIOD.fullmatch(period := f"{node.name} {node.text('unit')}"):
            return Term(period.lower(), constant=period)
    return None


def _condition(node: exp.Expr, scope: Scope) -> Term:
    """Its value is true or false, so its constants only choose rows."""
    terms = [term_of(child, scope) for child in node.iter_expressions()]
    if not any(term.tables for term in terms):
        raise Uncitable("A condition in it reads no column.")
    first, *rest = (_compared(term, terms, node, scope) for term in terms)
    negated = " not" * bool(node.args.get("negate") or isinstance(node.parent, exp.Not))
    if isinstance(node, exp.Not):
        text = first if isinstance(node.this, exp.In | exp.Between) else f"not ({first})"
    elif isinstance(node, exp.Between):
        text = f"{first} is{negated} between {' and '.join(rest[:2])}"
    elif isinstance(node, exp.In):
        text = f"{first} is{negated} {'one of ' * bool(rest[1:] or node.args.get('query'))}{', '.join(rest)}"
    elif isinstance(node, exp.SubqueryPredicate):
        text = f"{'there is' if isinstance(node, exp.Exists) else node.key} {first}"
    elif node.key in _INFIX and len(rest) == 1:
        sign = _INFIX[node.key].replace("is", "is not") if node.args.get("negate") else _INFIX[node.key]
        text = f"{first} {sign} {rest[0]}"
    else:
        raise Uncitable(f"Its {node.key.upper()} cannot be put into words.")
    is_nested = isinstance(node, exp.Or) and not isinstance(node.parent, exp.Or)
    return replace(_of_all(f"({text})" if is_nested else text, terms), is_made_up=False, operations=0)


def _compared(term: Term, beside: Sequence[Term], test: exp.Expr, scope: Scope) -> str:
    """A test such as "amount is 777" reads as a fact, as a phrase can. Each is stated only if it is one."""
    is_figure = _FIGURE.fullmatch(term.text) and term.text not in ("0", "1") and isinstance(test, _EQUALITIES)
    if term.tables or (term.text and not is_figure):
        return term.text
    if term.constant == "":
        return "blank"
    column = next((each.column for each in beside if each.column), None)
    if column and term.literal:
        said = term.text or " ".join(term.literal.name.strip("%").split())
        return said if scope.has_value(column, term.literal) else "a value that no row has"
    if is_figure and (
        (_must_hold(test) and len(beside) == 2) or any(each.text.startswith(_NO_FIGURES) for each in beside)
    ):
        return term.text
    raise Uncitable("It tests whether something computed equals a constant, which could read as its value.")


def _must_hold(test: exp.Expr) -> bool:
    while isinstance(test.parent, exp.And | exp.Paren):
        test = test.parent
    return (
        isinstance(test.parent, exp.Where | exp.Having | exp.Qualify) and test.parent.arg_key != "expression"
    )


def _counted_test(node: exp.Sum | exp.Count) -> exp.Expr | None:
    """The test in `sum(a > b)` or `count(CASE WHEN a > b THEN 1 END)`, which count the rows that pass it."""
    what, is_sum = node.this, isinstance(node, exp.Sum)
    if not isinstance(what, exp.Case) or what.this or what.args["ifs"][1:]:
        return what if is_sum and isinstance(what, exp.Predicate) else None
    [branch], otherwise = what.args["ifs"], (what.args.get("default") or exp.Null()).sql()
    counts = branch.args["true"].sql() == "1" and otherwise in ("NULL", "0" if is_sum else "NULL")
    return branch.this if counts else None


def _count(node: exp.Expr, what: exp.Expr | None, scope: Scope) -> Term:
    rows = scope.rows
    if rows.is_made_up:
        raise Uncitable("It counts rows whose number its own LIMIT chose.")
    if rows.has_blanks and isinstance(what, exp.Star | exp.Literal):
        raise Uncitable("It also counts the rows that its outer join found no match for. Count a column.")
    if what is None or isinstance(what, exp.Star | exp.Literal):
        counted = rows
    elif isinstance(what, exp.Distinct):
        terms = [_named_for_rows(term_of(each, scope)) for each in what.expressions]
        counted = _of_all(f"different {' and '.join(term.text for term in terms)}", terms)
        counted = counted if rows.has_blanks else _across(counted, rows)
    else:
        counted = _across(_named_for_rows(term_of(what, scope)), rows)
    return Term(f"number of {counted.text}", rows.tables, is_aggregate=not _is_over_a_window(node))


def _named_for_rows(term: Term) -> Term:
    return replace(term, text=plain(term.column[0])) if term.column and term.column[1] == "id" else term


def _across(term: Term, rows: Term) -> Term:
    """A join repeats a table's values, and a sum or count of them then says so."""
    is_repeated = term.tables and not rows.tables <= term.tables
    return replace(term, text=f"{term.text} across {rows.text}") if is_repeated else term


def _case(node: exp.Case | exp.If, scope: Scope) -> Term:
    branches, other = (node.args["ifs"], "default") if isinstance(node, exp.Case) else ([node], "false")
    subject = node.this if isinstance(node, exp.Case) else None
    tests = [term_of(subject.eq(each.this) if subject else each.this, scope) for each in branches]
    results = [each.args["true"] for each in branches] + [node.args.get(other) or exp.Null()]
    values = [term_of(result, scope) for result in results]
    names = [result.name if result.is_string else None for result in results]
    if any(names) and all(name or value.constant == "" for name, value in zip(names, values, strict=True)):
        labels: dict[str, str] = {}
        for at, name in enumerate(names):
            failed = (f"not ({test.text})" for test in tests[:at])
            meant = " and ".join([*(test.text for test in tests[at : at + 1]), *failed])
            labels[name or ""] = f"{labels[name or '']}, or {meant}" if (name or "") in labels else meant
        whether = _of_all(f"whether {' or '.join(test.text for test in tests)}", tests)
        return replace(whether, labels=labels, is_made_up=True)
    # A zero leaves a row out of a sum, but not out of an average, a count or a minimum.
    left_out = ("", "0") if isinstance(node.find_ancestor(exp.AggFunc, exp.Select), exp.Sum) else ("",)
    if len(tests) == 1 and values[0].tables and values[1].constant in left_out:
        text = f"{values[0].text} (where {tests[0].text})"
    else:
        parts = (f"{value.text} if {test.text}" for value, test in zip(values, tests, strict=False))
        text = f"({', '.join(parts)}, or else {values[-1].text})"
    is_made_up = any(_is_made_up(value, result) for value, result in zip(values, results, strict=True))
    return replace(_of_all(text, [*tests, *values]), is_made_up=is_made_up)


def _window(node: exp.Window, scope: Scope) -> Term:
    named = scope.window(node.text("alias"))
    parts = {key: value for each in (named, node) if each for key, value in each.args.items() if value}
    order, frame, rows = ordering(parts.get("order"), scope), parts.get("spec"), scope.rows
    keys = [term_of(key, scope).text for key in parts.get("partition_by", ())]
    within = f" for each {' and '.join(keys)}" if keys else ""
    if isinstance(node.this, _RANKS):
        if order is None:
            raise Uncitable("It ranks rows with no ORDER BY.")
        name = "rank" if isinstance(node.this, _RANKS[:3]) else plain(node.this.sql_name().lower())
        return Term(f"{name} by {order}{within}", rows.tables)
    inner = term_of(node.this, scope)
    by = f" from the {order} on" if order else "" if keys else f" over all {rows.text}"
    is_running = order and not frame and inner.text.startswith((*_KEEP_UNIT[:5], "number"))
    reach = f" ({frame.sql(comments=False).lower()})" if frame else ""
    if reach.count("(") > 1:
        raise Uncitable("Its window's frame cannot be put into words.")
    return replace(inner, text=f"{'running ' * bool(is_running)}{inner.text}{by}{within}{reach}")


def _computed(node: exp.Expr, scope: Scope) -> Term:
    """An operator or a function."""
    if not isinstance(
        node, exp.Func | exp.Binary | exp.Neg | exp.AtTimeZone | exp.WithinGroup | exp.Distinct
    ):
        if isinstance(node, exp.Order | exp.Ordered):  # Inside an aggregate.
            return term_of(node.this or node.expressions[0], scope)
        raise Uncitable(f"Its {node.key.upper()} cannot be put into words.")
    children = [each for each in node.iter_expressions() if each.arg_key != "this" or not _is_named(node)]
    terms = [term_of(child, scope) for child in children]
    name = node.name.lower() if isinstance(node, exp.Anonymous) else node.key
    is_aggregate = isinstance(node, exp.AggFunc) or name in ("total", "mean")
    whole = _of_all("", terms)
    if whole.is_mixed and is_aggregate:
        whole = replace(whole, is_mixed=False)
    if is_aggregate and not _is_over_a_window(node):
        each = f" per {' and '.join(sorted(whole.per))}" if whole.per else ""
        terms = [replace(term, text=term.text + each * bool(term.per)) for term in terms]
        whole = replace(whole, is_aggregate=True, per=frozenset())
    if _NAMES.get(name) in ("total", "average") and not _is_over_a_window(node):
        terms = [_across(term, scope.rows) for term in terms]
    operations = whole.operations + isinstance(node, _ARITHMETIC)
    is_same = name in ("round", "nullif") or (
        name == "coalesce" and terms[-1].constant == "0" and not terms[2:]
    )
    return replace(
        whole,
        text=terms[0].text if is_same else _phrase(node, name, children, terms),
        unit=terms[0].unit if is_same or _NAMES.get(name) in _KEEP_UNIT else "",
        operations=operations,
        is_made_up=operations > MOST_OPERATIONS or any(map(_is_made_up, terms, children)),
    )


def _phrase(node: exp.Expr, name: str, children: Sequence[exp.Expr], terms: Sequence[Term]) -> str:
    said = [
        f"({term.text})" if isinstance(child, exp.Paren) and term.operations else term.text
        for child, term in zip(children, terms, strict=True)
    ]
    read = " and ".join(text for text, term in zip(said, terms, strict=True) if term.tables)
    given = [text for text, term in zip(said, terms, strict=True) if text and not term.tables]
    if name in _INFIX:
        return f" {_INFIX[name]} ".join(filter(str.strip, said))
    if name in _NAMES and (not given or name == "groupconcat"):
        return f"{_NAMES[name]} {read}"
    if isinstance(node, exp.TimeToStr) and node.text("format") in _FORMATS:
        return f"{_FORMATS[node.text('format')]} of {read}"
    if isinstance(node, exp.Extract | exp.DateTrunc | exp.TimestampTrunc) and len(given) == 1:
        return f"{given[0].lower()} of {read}"
    if isinstance(node, exp.Neg | exp.Distinct):
        return f"{'-' if isinstance(node, exp.Neg) else 'different '}{' and '.join(said)}"
    title = node.sql_name().lower() if isinstance(node, exp.Func) and not _is_named(node) else name
    return f"{plain(title)} of {read or ', '.join(given)}" + f" ({', '.join(given)})" * bool(read and given)


def _is_made_up(term: Term, node: exp.Expr) -> bool:
    """Whether a constant, where this argument stands, can become the value of the whole."""
    parent = node.parent
    if term.tables or parent is None:
        return term.is_made_up
    if isinstance(parent, exp.Round) and not isinstance(node, exp.Literal):  # To tens, say.
        return True
    if f"{parent.key}.{node.arg_key}" in _PARAMETERS or isinstance(parent, exp.WithinGroup):
        return False
    if term.constant is None:  # Such as `julianday('now')`, or `700 + 77`.
        return term.is_made_up or term.operations > 0 or not term.text.endswith("now")
    if not any(map(str.isalnum, term.constant)):
        return False
    if isinstance(parent, exp.TimeToStr | exp.StrToDate | exp.Date | exp.Anonymous):
        return not _DATE_PARAMETER.fullmatch(term.constant)
    if not re.fullmatch(r"\d+\.?\d*", term.constant):
        return True
    return float(term.constant) not in (_FACTORS if isinstance(parent, exp.Mul | exp.Div) else (0, 1))


def _of_all(text: str, terms: Sequence[Term]) -> Term:
    return Term(
        text,
        frozenset(table for term in terms for table in term.tables),
        is_made_up=any(term.is_made_up for term in terms),
        operations=sum(term.operations for term in terms),
        is_aggregate=any(term.is_aggregate for term in terms),
        per=frozenset(key for term in terms for key in term.per),
        is_mixed=any(term.is_mixed for term in terms),
    )


def _is_named(node: exp.Expr) -> bool:
    return isinstance(node, exp.Anonymous)


def _is_over_a_window(node: exp.Expr) -> bool:
    while isinstance(node.parent, exp.Filter | exp.IgnoreNulls | exp.RespectNulls):
        node = node.parent
    return isinstance(node.parent, exp.Window) and node.arg_key == "this"


def plain(name: str) -> str:
    """A table's or a column's name as words."""
    return " ".join(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).replace("_", " ").split()).lower()
