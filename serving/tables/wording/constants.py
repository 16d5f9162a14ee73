"""Tells which of a query's constants may be shown, and which could pass for a figure from the rows."""

import re

from sqlglot import exp

from serving.tables.wording.terms import Term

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


def constant_of(node: exp.Expr) -> Term | None:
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


def becomes_value(term: Term, node: exp.Expr) -> bool:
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
