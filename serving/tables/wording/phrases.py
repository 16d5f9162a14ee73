"""The words for SQL's operators and functions."""

from collections.abc import Sequence

from sqlglot import exp

from serving.tables.wording.terms import Term, counted_once, plain

INFIX = {
    **{"eq": "is", "neq": "is not", "gt": "is over", "gte": "is at least", "lt": "is under"},
    **{"lte": "is at most", "is": "is", "like": "is like", "ilike": "is like", "glob": "is like"},
    **{"regexplike": "matches", "nullsafeeq": "is", "nullsafeneq": "is not", "and": "and", "or": "or"},
    **{"add": "plus", "sub": "minus", "mul": "times", "div": "divided by", "mod": "modulo", "dpipe": "and"},
}
NAMES = {
    **{"sum": "total", "total": "total", "avg": "average", "mean": "average", "max": "highest"},
    **{"min": "lowest", "median": "median", "lag": "previous", "lead": "next", "firstvalue": "first"},
    **{"lastvalue": "last", "groupconcat": "list of", "abs": "size of", "julianday": "day number of"},
}
OF_DATES = {"max": "latest", "min": "earliest"}
_FORMATS = {"%Y": "year", "%m": "month", "%Y-%m": "month", "%d": "day", "%Y-%m-%d": "day", "%H": "hour"}
_FORMATS |= {"%w": "weekday (Sunday as 0)", "%W": "week", "%Y-%W": "week", "%B": "month", "%A": "weekday"}
# What `substr` takes from a date, by its start and length.
_DATE_PARTS: dict[tuple[str, ...], str] = {
    ("1", "4"): "year",
    ("1", "7"): "month",
    ("6", "2"): "month",
    ("1", "10"): "day",
}


def phrase_of(node: exp.Expr, name: str, children: Sequence[exp.Expr], terms: Sequence[Term]) -> str:
    said = [
        f"({term.text})" if isinstance(child, exp.Paren) and term.operations else term.text
        for child, term in zip(children, terms, strict=True)
    ]
    read = " and ".join(text for text, term in zip(said, terms, strict=True) if term.tables)
    given = [text for text, term in zip(said, terms, strict=True) if text and not term.tables]
    if isinstance(node, exp.Sub) and all(each.startswith(NAMES["julianday"]) for each in said):
        last, first = (each.removeprefix(NAMES["julianday"]).strip() for each in said)
        return f"days from {first} to {last}"
    if isinstance(node, exp.IntDiv):
        return f"{' divided by '.join(said)} (as a whole number)"
    if name in OF_DATES and terms[0].is_date and not terms[1:]:
        return f"{OF_DATES[name]} {read}"
    if isinstance(node, exp.Substring) and terms[0].is_date and (part := _DATE_PARTS.get(tuple(given))):
        return f"{part} of {read}"
    if isinstance(node, exp.Distinct) and isinstance(node.parent, exp.Sum | exp.Avg):
        return f"{read} {counted_once(read)}"
    if name == "julianday":
        return f"{NAMES[name]} {', '.join(said)}"
    if name in INFIX:
        return f" {INFIX[name]} ".join(filter(str.strip, said))
    if name in NAMES and (not given or name == "groupconcat"):
        return f"{NAMES[name]} {read}"
    if isinstance(node, exp.TimeToStr) and node.text("format") in _FORMATS:
        return f"{_FORMATS[node.text('format')]} of {read}"
    if isinstance(node, exp.Extract | exp.DateTrunc | exp.TimestampTrunc) and len(given) == 1:
        return f"{given[0].lower()} of {read}"
    if isinstance(node, exp.Neg | exp.Distinct):
        return f"{'-' if isinstance(node, exp.Neg) else 'different '}{' and '.join(said)}"
    title = node.sql_name().lower() if isinstance(node, exp.Func) and not is_named(node) else name
    return f"{plain(title)} of {read or ', '.join(given)}" + f" ({', '.join(given)})" * bool(read and given)


def is_named(node: exp.Expr) -> bool:
    return isinstance(node, exp.Anonymous)
