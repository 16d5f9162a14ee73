"""Puts a SQL expression into words, and tracks whether its value comes from the rows or from its author."""

import re
from collections.abc import Sequence
from dataclasses import replace

from sqlglot import exp

from serving.tables.wording import periods
from serving.tables.wording.constants import becomes_value, constant_of
from serving.tables.wording.phrases import INFIX, NAMES, OF_DATES, is_named, phrase_of
from serving.tables.wording.terms import (
    EXTREMES,
    Scope,
    Term,
    Uncitable,
    across,
    among,
    is_aggregate,
    is_over_a_window,
    of_all,
    plain,
    reads_rows,
)

# A longer formula can't be read as a sentence, and could build any number out of `x / x`.
MOST_OPERATIONS = 6
LONGEST_TERM = 600
_LABEL = re.compile(r"[\w ()/-]{0,40}")
_FIGURE = re.compile(r"\W?[\d.,]+%?")
_EQUALITIES = (exp.EQ, exp.NullSafeEQ, exp.Is, exp.In, exp.Like, exp.ILike, exp.Glob)
_NEGATED_WITHIN = (exp.In, exp.Between, exp.Is, exp.Like, exp.ILike)
_NO_FIGURES = ("year of", "quarter of", "month of", "day of", "hour of", "week", "rank by")
_ARITHMETIC = (exp.Add, exp.Sub, exp.Mul, exp.Div, exp.IntDiv, exp.Mod, exp.Pow)
_KEEP_UNIT = ("total", "average", "highest", "lowest", "median", "previous", "next", "first", "last")
_RANKS = (exp.RowNumber, exp.Rank, exp.DenseRank, exp.PercentRank, exp.CumeDist, exp.Ntile)
# These change a value's form, and leave it the same thing.
_SAME = (
    *(exp.Cast, exp.Lower, exp.Upper, exp.Collate, exp.Where, exp.Having, exp.Qualify),
    *(exp.TsOrDsToTimestamp, exp.TsOrDsToDate, exp.IgnoreNulls, exp.RespectNulls),
)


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
    name = "max" if first.args.get("desc") else "min"
    text = key.text if key.is_aggregate else among(key, scope.rows).text
    return f"{(OF_DATES if key.is_date else NAMES)[name]} {text}"


def _term(node: exp.Expr, scope: Scope) -> Term:
    match node:
        case exp.Column():
            return scope.column(node)
        case exp.Alias() | exp.Paren():
            return term_of(node.this, scope)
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
        case exp.Sum() | exp.Count() | exp.Avg() if test := _counted_test(node):
            counted = _count(node, None, scope)
            text = counted.text.replace("number", "share", 1) if isinstance(node, exp.Avg) else counted.text
            return replace(counted, text=f"{text} (where {term_of(test, scope).text})")
        case exp.Count() if isinstance(node.this, exp.Predicate | exp.Connector | exp.Not):
            raise Uncitable("A count of a test also counts the rows that fail it. Put the test in WHERE.")
        case exp.Count():
            return _count(node, node.this, scope)
    if isinstance(node, _SAME):
        return _converted(node, term_of(node.this, scope))
    return constant_of(node) or _with_stand_in(node, scope) or _computed(node, scope)


def _converted(node: exp.Expr, term: Term) -> Term:
    """Its labels are no longer as they were written, and a cast to an integer drops any fraction."""
    is_cut = isinstance(node, exp.Cast) and node.is_type(*exp.DataType.INTEGER_TYPES)
    is_whole = not term.tables or term.is_test or term.text.startswith(_NO_FIGURES)
    text = f"{term.text} (as a whole number)" if is_cut and not is_whole else term.text
    return replace(term, text=text, labels={}, stand_in=None)


def _with_stand_in(node: exp.Expr, scope: Scope) -> Term | None:
    """`coalesce(reason, 'none')` is the reason, if no row's is really that."""
    label = node.expressions[0] if isinstance(node, exp.Coalesce) and len(node.expressions) == 1 else None
    if not (isinstance(label, exp.Literal) and label.is_string and _LABEL.fullmatch(label.name)):
        return None
    term = term_of(node.this, scope)
    if not (term.column and term.is_text) or (label.name and scope.has_value(term.column, label)):
        return None
    return replace(term, stand_in=label.name, is_made_up=True, column=None)


def _condition(node: exp.Expr, scope: Scope) -> Term:
    """Its value is true or false, so its constants only choose rows."""
    terms = [term_of(child, scope) for child in node.iter_expressions()]
    if not any(term.tables for term in terms):
        raise Uncitable("A condition in it reads no column.")
    _check_formatted(node)
    first, *rest = (_compared(term, terms, node, scope) for term in terms)
    negated = " not" * bool(node.args.get("negate") or isinstance(node.parent, exp.Not))
    if isinstance(node, exp.Not):
        text = first if isinstance(node.this, _NEGATED_WITHIN) else f"not ({first})"
    elif period := _period(node, terms):
        text = f"{first} is{negated} {period}"
    elif isinstance(node, exp.Between):
        text = f"{first} is{negated} between {' and '.join(rest[:2])}"
    elif isinstance(node, exp.In):
        text = f"{first} is{negated} {'one of ' * bool(rest[1:] or node.args.get('query'))}{', '.join(rest)}"
    elif isinstance(node, exp.SubqueryPredicate):
        text = f"{'there is' if isinstance(node, exp.Exists) else node.key} {first}"
    elif node.key in INFIX and len(rest) == 1:
        is_dated = terms[0].is_date or periods.ISO_DAY.fullmatch(rest[0])
        sign = (INFIX | periods.SIGNS if is_dated else INFIX)[node.key]
        if node.args.get("negate") or (negated and isinstance(node, _NEGATED_WITHIN)):
            sign = sign.replace("is", "is not")
        text = f"{first} {sign} {rest[0]}"
    else:
        raise Uncitable(f"Its {node.key.upper()} cannot be put into words.")
    is_nested = isinstance(node, exp.Or) and not isinstance(node.parent, exp.Or)
    whole = of_all(f"({text})" if is_nested else text, terms)
    return replace(whole, is_made_up=False, operations=0, is_test=True)


def _period(node: exp.Expr, terms: Sequence[Term]) -> str | None:
    """Such as "in March 2025", if the test chooses one month or year."""
    subject, given = terms[0], [each.constant for each in terms[1:] if each.constant]
    if isinstance(node, exp.EQ) and given and subject.is_date and subject.text.startswith("month of"):
        return periods.month_name(given[0])
    is_like = isinstance(node, exp.Like | exp.ILike) and given and subject.is_date
    return f"in {period}" if is_like and (period := periods.period_like(given[0])) else None


def _check_formatted(test: exp.Expr) -> None:
    """In SQLite `strftime('%m', day) = 3` is false of every row, which would read as an empty March."""
    if isinstance(test.this, exp.TimeToStr) and not isinstance(test, exp.Like | exp.ILike):
        is_padded = test.this.text("format") in ("%m", "%d", "%H", "%W")
        for value in (each for each in test.iter_expressions() if isinstance(each, exp.Literal)):
            if value.is_number or (is_padded and len(value.name) != 2):
                raise Uncitable(
                    "strftime gives text, such as '03' or '2025'. Compare it with text like that."
                )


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


def _counted_test(node: exp.Sum | exp.Count | exp.Avg) -> exp.Expr | None:
    """The test in `sum(a > b)` or `count(CASE WHEN a > b THEN 1 END)`, which count the rows that pass it."""
    what = node.this
    if not isinstance(what, exp.Case) or what.this or what.args["ifs"][1:]:
        return what if isinstance(what, exp.Predicate) and not isinstance(node, exp.Count) else None
    [branch], otherwise = what.args["ifs"], (what.args.get("default") or exp.Null()).sql()
    left_out = {"count": ("NULL",), "sum": ("NULL", "0", "0.0"), "avg": ("0", "0.0")}[node.key]
    return branch.this if branch.args["true"].sql() in ("1", "1.0") and otherwise in left_out else None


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
        counted = of_all(f"different {' and '.join(term.text for term in terms)}", terms)
        counted = among(counted, rows)
    elif rows.once_for:
        counted = replace(rows, text=f"{rows.text} with any {term_of(what, scope).text}")
    else:
        counted = across(_named_for_rows(term_of(what, scope)), rows)
    return Term(f"number of {counted.text}", rows.tables, is_aggregate=not is_over_a_window(node))


def _named_for_rows(term: Term) -> Term:
    return replace(term, text=plain(term.column[0])) if term.column and term.column[1] == "id" else term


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
        whether = of_all(f"whether {' or '.join(test.text for test in tests)}", tests)
        return replace(whether, labels=labels, is_made_up=True)
    # A zero leaves a row out of a sum, but not out of an average, a count or a minimum.
    left_out = ("", "0") if isinstance(node.find_ancestor(exp.AggFunc, exp.Select), exp.Sum) else ("",)
    if len(tests) == 1 and values[0].tables and values[1].constant in left_out:
        text = f"{values[0].text} (where {tests[0].text})"
    else:
        parts = (f"{value.text} if {test.text}" for value, test in zip(values, tests, strict=False))
        text = f"({', '.join(parts)}, or else {values[-1].text})"
    is_made_up = any(becomes_value(value, result) for value, result in zip(values, results, strict=True))
    return replace(of_all(text, [*tests, *values]), is_made_up=is_made_up)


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
    if inner.is_aggregate:  # The total of the groups' totals or counts.
        inner = replace(inner, text=re.sub(r"^total (total|number)\b", r"\1", inner.text))
    everything = "groups" if inner.is_aggregate else rows.text
    by = f" from the {order} on" if order else "" if keys else f" over all {everything}"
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
    children = [each for each in node.iter_expressions() if each.arg_key != "this" or not is_named(node)]
    terms = [term_of(child, scope) for child in children]
    name = node.name.lower() if isinstance(node, exp.Anonymous) else node.key
    whole = of_all("", terms)
    if whole.is_mixed and reads_rows(node):
        whole = replace(whole, is_mixed=False)
    if is_aggregate(node):
        each = f" per {' and '.join(sorted(whole.per))}" if whole.per else ""
        terms = [replace(term, text=term.text + each * bool(term.per)) for term in terms]
        whole = replace(whole, is_aggregate=True, per=frozenset())
        is_weighed = not isinstance(node, (*EXTREMES, exp.GroupConcat, exp.ArrayAgg))
        terms = [(across if is_weighed else among)(term, scope.rows) for term in terms]
    operations = whole.operations + isinstance(node, _ARITHMETIC)
    is_zeroed = name == "coalesce" and terms[-1].constant in ("0", "0.0") and not terms[2:]
    is_same = name in ("round", "nullif") or is_zeroed
    text = terms[0].text if is_same else phrase_of(node, name, children, terms)
    # As in a CASE, a zero changes any figure but a sum.
    if is_zeroed and not isinstance(node.find_ancestor(exp.AggFunc, exp.Select), exp.Sum | exp.Select):
        text += " (with blanks as 0)"
    is_of_dates = not operations and (isinstance(node, exp.TimeToStr) or any(term.is_date for term in terms))
    return replace(
        whole,
        text=text,
        is_date=is_of_dates and text.startswith((*_NO_FIGURES[:4], "date of", "latest", "earliest")),
        unit=terms[0].unit if is_same or NAMES.get(name) in _KEEP_UNIT else "",
        operations=operations,
        is_made_up=operations > MOST_OPERATIONS or any(map(becomes_value, terms, children)),
    )
