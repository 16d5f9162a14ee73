"""The parts of SQL that a query over a database may have. None of them writes, waits, or reads a file."""

import re

import sqlglot
from sqlglot import exp
from sqlglot.errors import ParseError, SqlglotError

from citewell.errors import Invalid

# By sqlglot's names for them, which are the same in each dialect.
_SYNTAX = """
    select union intersect except subquery with cte from join table tablealias where group having order
    ordered limit limitoptions offset fetch distinct window windowspec filter withingroup rollup cube
    groupingsets lateral values alias column identifier star literal null boolean var paren tuple array
    datatype datatypeparam interval cast collate escape attimezone case if and or not eq neq gt gte lt lte is
    nullsafeeq nullsafeneq in between like ilike glob regexplike regexpilike exists any all add sub mul div
    intdiv mod neg dpipe jsonextract jsonextractscalar jsonpath jsonpathroot jsonpathkey jsonpathsubscript
"""
_FUNCTIONS = """
    count sum avg min max median mode stddev stddevpop stddevsamp variance variancepop corr covarpop
    covarsamp percentilecont percentiledisc groupconcat arrayagg logicaland logicalor grouping
    rownumber rank denserank percentrank cumedist ntile lag lead firstvalue lastvalue nthvalue
    coalesce nullif greatest least abs round ceil floor trunc sign pow sqrt exp ln log widthbucket
    lower upper initcap length trim substring left right replace concat concatws strposition splitpart
    startswith currentdate currenttimestamp date time datetime extract
    datetrunc timestamptrunc datefromparts timetostr tochar strtodate strtotime unixtotime
    tsordstotimestamp tsordstodate
"""
# Functions that sqlglot knows only by the names that they are called with.
_CALLED = {"total", "date", "time", "datetime", "julianday", "unixepoch", "strftime", "age", "make_date"}
_PARTS = frozenset((_SYNTAX + _FUNCTIONS).split())
_TYPES = {
    *exp.DataType.NUMERIC_TYPES,
    *exp.DataType.TEXT_TYPES,
    *exp.DataType.TEMPORAL_TYPES,
    *map(exp.DataType.Type, ("BOOLEAN", "INTERVAL", "UUID", "JSON", "JSONB")),
}


def parse(sql: str, dialect: str) -> exp.Query:
    """The one SELECT that the text is, if all of its parts are allowed."""
    try:
        statements = [each for each in sqlglot.parse(sql, dialect) if each and each.key != "semicolon"]
    except ParseError as error:
        near = error.errors[0]["highlight"] if error.errors else sql
        raise Invalid(f"The query has a syntax error near {near!r:.60}.") from None
    except (SqlglotError, RecursionError):
        raise Invalid("The query cannot be read as SQL. Check its quotes and brackets.") from None
    if len(statements) != 1 or not isinstance(query := statements[0], exp.Query):
        raise Invalid("Only one SELECT statement is allowed: the database is read-only.")
    for node in query.walk():
        if not _is_allowed(node):
            what = node.name if isinstance(node, exp.Anonymous) else node.sql(dialect)
            raise Invalid(f"{what!r:.80} is not allowed. Use plain SQL and common functions.")
    return query


def _is_allowed(node: exp.Expr) -> bool:
    if isinstance(node, exp.Anonymous):
        return isinstance(node.this, str) and node.this.lower() in _CALLED
    if isinstance(node, exp.DataType):
        return node.this in _TYPES
    if isinstance(node, exp.Table):
        return isinstance(node.this, exp.Identifier)
    if isinstance(node, exp.Lateral):
        return isinstance(node.this, exp.Subquery)
    if isinstance(node, exp.Var):  # It is written out as it stands.
        return re.fullmatch(r"\w+", node.name) is not None
    return node.key in _PARTS
