"""Mends the usual slips in a small model's SQL, as a draft for the model to accept or correct."""

from collections.abc import Callable
from dataclasses import dataclass

import sqlglot
from sqlglot import exp

from citewell.text.words import terms


@dataclass(frozen=True)
class Drafts:
    """`given` holds the words that a query's values may come from, and `columns` are those of its tables."""

    dialect: str
    given: str
    columns: frozenset[str]

    def is_query(self, sql: str) -> bool:
        return isinstance(self._parsed(sql), exp.Query)

    def invents(self, sql: str, *, beyond: str) -> bool:
        """Whether it has a parameter, or tests for words that neither were given nor are tested `beyond`."""
        query = self._parsed(sql)
        before = [_words_in(test) for test in self._parsed(beyond).find_all(exp.Expr)]
        tests = query.find_all(exp.Expr)
        is_new = any(self._is_unasked(test) and _words_in(test) not in before for test in tests)
        return is_new or query.find(exp.Placeholder) is not None

    def of_empty(self, sql: str) -> str | None:
        """Without conditions on words from nowhere. A lone condition stays: it is what the query is about."""
        query = self._parsed(sql)
        return self._written(query) if _drop(query, self._is_unasked, keeping=1) else None

    def of_failed(self, sql: str) -> str | None:
        """Without conditions on parameters, and with a guessed column as the only one that ends alike."""
        query = self._parsed(sql)
        is_changed = _drop(query, _is_on_a_parameter, keeping=0)
        known = self.columns | {each.alias for each in query.find_all(exp.Alias)}
        for column in query.find_all(exp.Column):
            ending = "_" + column.name.rpartition("_")[2]
            # Another key is never the same thing by another name.
            alike = [each for each in self.columns if each.endswith(ending) and ending != "_id"]
            if column.name not in known and len(alike) == 1:
                column.set("this", exp.to_identifier(alike[0]))
                is_changed = True
        return self._written(query) if is_changed else None

    def _is_unasked(self, test: exp.Expr) -> bool:
        """A word's beginning is enough, so that "northern" speaks for 'North', and "March" for 'Mar'."""
        tested, given = _words_in(test), terms(self.given)
        return bool(tested) and not any(word.startswith(value[:4]) for value in tested for word in given)

    def _parsed(self, sql: str) -> exp.Expr:
        try:
            return sqlglot.parse_one(sql, dialect=self.dialect)
        except (sqlglot.errors.SqlglotError, RecursionError):
            return exp.Null()

    def _written(self, query: exp.Expr) -> str | None:
        try:
            return query.sql(dialect=self.dialect)
        except RecursionError:
            return None


def _drop(query: exp.Expr, is_wrong: Callable[[exp.Expr], bool], *, keeping: int) -> bool:
    """Removes wrong conditions from each SELECT that then has at least `keeping` left. Says if it did."""
    is_changed = False
    for where in [each for each in query.find_all(exp.Where) if isinstance(each.parent, exp.Select)]:
        tests = list(where.this.flatten()) if isinstance(where.this, exp.And) else [where.this]
        kept = [test for test in tests if not is_wrong(test)]
        if keeping <= len(kept) < len(tests):
            where.replace(exp.Where(this=exp.and_(*kept, copy=False)) if kept else None)
            is_changed = True
    return is_changed


def _is_on_a_parameter(test: exp.Expr) -> bool:
    """Such as `owner = ?`, or `owner = (SELECT id FROM users WHERE name = ?)`: a guess at who is asking."""
    if not isinstance(test, exp.EQ):
        return False
    inner = test.expression.find(exp.Where)
    compared = inner.this if inner else test
    return isinstance(compared, exp.EQ) and isinstance(compared.expression, exp.Placeholder)


def _words_in(test: exp.Expr) -> set[str]:
    """Those of the texts that it looks for. A date has none."""
    if not isinstance(test, exp.EQ | exp.In | exp.Like | exp.ILike):
        return set()
    values = [each.name for each in test.iter_expressions() if each.is_string]
    return {term for value in values if any(map(str.isalpha, value)) for term in terms(value)}
