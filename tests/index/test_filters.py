"""OpenAI's attribute-filter grammar, as Postgres evaluates it."""

from datetime import UTC, datetime

import pytest

from citewell.errors import Invalid
from citewell.store.filters import condition
from workers.steps import parse

METADATA = {
    "a 100%": {"year": 2024, "due": "2026-03-01", "tags": ["x", "y"], "signed": True, "it's %s": "50%"},
    "b": {"year": 2026.5, "due": "2026-11-30", "tags": "x", "signed": False},
    "c": {
        "year": "2030",
        "due": "2026-11-30T09:15:00Z",
        "account": 12345678901234567891,
        "grid": [[1]],
        'say "\\ \n😀': -1e-7,
    },
}


def where(kind, key, value):
    return {"type": kind, "key": key, "value": value}


EXPECTED = [
    (where("eq", "year", 2024.0), "a"),
    (where("eq", "year", "2024"), ""),
    (where("ne", "signed", True), "bc"),
    (where("gt", "year", 2024), "b"),
    (where("lte", "year", 2026.5), "ab"),
    (where("gte", "due", "2026-06"), "bc"),
    (where("eq", "due", "2026-11-30"), "bc"),
    (where("lte", "due", "2026-11-30"), "abc"),
    (where("gt", "due", "2026-11-30"), ""),
    (where("nin", "due", ["2026-11-30"]), "a"),
    (where("eq", "account", 12345678901234567891), "c"),
    (where("eq", "account", 12345678901234567890), ""),
    (where("lte", "$uploaded_at", "9999-12-31"), "abc"),
    (where("lt", "due", "2026-06"), "a"),
    (where("eq", "tags", "x"), "ab"),
    (where("in", "tags", ["y", "z"]), "a"),
    (where("in", "tags", []), ""),
    (where("nin", "tags", []), "abc"),
    (where("gt", "tags", "a"), "b"),
    (where("eq", "grid", 1), ""),
    (where("eq", 'say "\\ \n😀', -1e-7), "c"),
    (where("in", "year", list(range(-9000, 20_000))), "a"),
    ({"type": "or", "filters": [where("lte", "year", n) for n in range(-1000, 2025)]}, "a"),
    (where("nin", "year", [2024, "2030"]), "b"),
    (where("eq", "it's %s", "50%"), "a"),
    (where("in", "$name", ["a 100%", "c"]), "ac"),
    (where("gte", "$name", "b"), "bc"),
    (where("gt", "$uploaded_at", "2020-01-01"), "abc"),
    (where("lt", "$uploaded_at", 1_600_000_000), ""),
    ({"type": "or", "filters": [where("eq", "signed", False), where("eq", "year", "2030")]}, "bc"),
    ({"type": "and", "filters": [where("eq", "tags", "x"), {"type": "or", "filters": []}]}, ""),
]


def test_each_comparison_selects_the_right_documents(library):
    for name, metadata in METADATA.items():
        library.add({name: "A report."}, steps=[parse], metadata=metadata)
    for test, expected in EXPECTED:
        found = library.names("report", filter=test, mode="keyword")
        assert "".join(sorted(name[0] for name in found)) == expected, test


def test_a_date_stands_for_all_of_its_day_month_or_year_in_its_zone(library):
    library.add({"a": "A report."}, steps=[parse])
    with library.database.system() as connection:
        connection.execute("UPDATE versions SET created_at = %s", [datetime(2024, 2, 29, 23, 30, tzinfo=UTC)])

    def passing(value):
        kinds = ("eq", "ne", "lt", "lte", "gt", "gte")
        tests = {kind: where(kind, "$uploaded_at", value) for kind in kinds}
        return {kind for kind, test in tests.items() if library.names("report", filter=test, mode="keyword")}

    for within in ("2024-02-29", "2024-02", "2024", "2024-03-01+02:00", "2024-02-29T23:30:00"):
        assert passing(within) == {"eq", "lte", "gte"}, within
    for earlier in ("2024-02-28", "2024-02-29+02:00", "2023", "2024-02-29T23:29:59Z"):
        assert passing(earlier) == {"ne", "gt", "gte"}, earlier
    for later in ("2024-03-01", "2024-03", "2024-03-01-05:00"):
        assert passing(later) == {"ne", "lt", "lte"}, later


def nested(depth):
    return {"type": "and", "filters": [nested(depth - 1)] if depth else []}


@pytest.mark.parametrize(
    ("test", "cause"),
    [
        (where("like", "a", 1), "type 'like'"),
        (where(["eq"], "a", 1), "type"),
        (where("eq", None, 1), "no `key`"),
        (where("eq", "a", None), "not a string"),
        (where("in", "a", 1), "needs a list"),
        (where("eq", "a", [1]), "needs one value"),
        (where("gt", "a", True), "cannot order"),
        (where("eq", "a", float("nan")), "no metadata can"),
        (where("eq", "a\0", 1), "no metadata can"),
        (where("eq", "a", "\ud800"), "no metadata can"),
        (where("gt", "$uploaded_at", "yesterday"), "ISO date"),
        ({"type": "or"}, "no list"),
        ({"type": "or", "filters": ["year"]}, "'year' where an object"),
        (nested(40), "nested"),
        (where("in", "a", ["x" * 1000] * 300), "longer than"),
    ],
)
def test_a_malformed_filter_is_refused_with_its_cause(test, cause):
    with pytest.raises(Invalid, match=cause):
        condition(test)
