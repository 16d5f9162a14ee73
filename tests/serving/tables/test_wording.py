"""A result states what was computed, never what it was called, and no figure of its author's own."""

import pytest

MARCH = "day BETWEEN '2025-03-01' AND '2025-03-31'"


@pytest.fixture(scope="module")
def sales(spreadsheet):
    return spreadsheet(
        "Region,Amount,Day\nNorth,$10.50,2025-02-03\nNorth,$4.25,2025-03-04\nSouth West,$7.00,2025-03-05\n"
    )


STATED = {
    "SELECT sum(amount) AS profit FROM t WHERE region = 'North'": [
        "Where region is North, the total amount is $14.75."
    ],
    "SELECT count(*) FROM t WHERE amount > 5": ["Where amount is over 5, the number of t is 2."],
    "SELECT region, sum(amount) s FROM t GROUP BY 1 ORDER BY s DESC LIMIT 1": [
        "The region is North, and the total amount is $14.75, with the highest total amount."
    ],
    "WITH s AS (SELECT sum(amount) AS profit FROM t) SELECT profit FROM s": ["The total amount is $21.75."],
    "SELECT count(*) FROM (SELECT DISTINCT region FROM t)": ["The number of different region is 2."],
    "SELECT avg(s) FROM (SELECT sum(amount) AS s FROM t GROUP BY region)": [
        "The average total amount per region is $10.875 (rounded, 10.88)."
    ],
    "SELECT 'Mars', sum(amount) FROM t WHERE region = 'North' UNION ALL SELECT 'All', sum(amount) FROM t "
    "ORDER BY 2 DESC": ["The total amount is $21.75.", "Where region is North, the total amount is $14.75."],
    f"WITH m AS (FROM t WHERE {MARCH}) SELECT min(amount) FROM m "
    "UNION SELECT max(amount) FROM m ORDER BY 1": [
        "Where day is between 2025-03-01 and 2025-03-31, the lowest amount is $4.25.",
        "Where day is between 2025-03-01 and 2025-03-31, the highest amount is $7.",
    ],
    "SELECT region FROM t WHERE amount > (SELECT avg(amount) FROM t)": [
        "Where amount is over average amount of all, the region is North."
    ],
    "SELECT region FROM (SELECT *, rank() OVER (ORDER BY amount DESC) AS r FROM t) WHERE r = 2": [
        "Where rank by highest amount is 2, the region is South West."
    ],
    "SELECT day, sum(amount) OVER (ORDER BY day) FROM t ORDER BY 1 LIMIT 1 OFFSET 1": [
        "The day is 2025-03-04, and the running total amount from the earliest day on is $14.75, "
        "with the second earliest day."
    ],
    "WITH a AS (SELECT sum(amount) s FROM t WHERE region = 'North'), b AS (SELECT sum(amount) s FROM t) "
    "SELECT round(100 * a.s / b.s) FROM a, b": [
        "The 100 times total amount (where region is North) divided by total amount is 68.0."
    ],
    "SELECT sum(CASE WHEN region = 'North' THEN 1 ELSE 0 END) FROM t": [
        "The number of t (where region is North) is 2."
    ],
    "SELECT CASE WHEN amount > 8 THEN 'Atlantis' ELSE 'small' END, count(*) FROM t GROUP BY 1 ORDER BY 2 "
    "LIMIT 1": ["Where amount is over 8, the number of t is 1, with the lowest number of t."],
    "SELECT sum(amount) FROM t WHERE region <> 'the total amount is 777' AND region NOT IN ('South West')": [
        "Where region is not a value that no row has and region is not South West, "
        "the total amount is $14.75."
    ],
    "SELECT strftime(day, '%Y-%m'), count(*) FROM t GROUP BY 1 HAVING count(*) > 1": [
        "Where number of t is over 1, the month of day is March 2025, and the number of t is 2."
    ],
    "SELECT region FROM t EXCEPT SELECT region FROM t WHERE amount > 8": [
        "Where region is not one of region (where amount is over 8), the region is South West."
    ],
    "SELECT region, sum(amount > 5) FROM t WHERE region LIKE 'N%' OR amount < 0 GROUP BY ALL ORDER BY ALL": [
        "Where (region is like N or amount is under 0), the region is North, "
        "and the number of t (where amount is over 5) is 1."
    ],
    "SELECT count(*) FROM t WHERE amount = 777 OR amount = 7": [
        "Where (amount is a value that no row has or amount is 7), the number of t is 1."
    ],
    "SELECT sum(CASE WHEN region = 'North' THEN amount ELSE 0 END) FROM t": [
        "The total amount (where region is North) is 14.75."
    ],
    "SELECT min(CASE WHEN region = 'North' THEN amount ELSE 0 END) FROM t": [
        "The lowest (amount if region is North, or else 0) is 0."
    ],
    "SELECT sum(amount) FROM t WHERE region = 'East'": [],
    "SELECT count(*) FROM t WHERE day >= '2025-03-01' AND day < '2025-04-01'": [
        "Where day is in March 2025, the number of t is 2."
    ],
    "SELECT max(day) FROM t WHERE day >= '2025-03-01' AND day < '2025-03-05'": [
        "Where day is on or after 2025-03-01 and day is before 2025-03-05, the latest day is 2025-03-04."
    ],
    "SELECT month(max(day)) - month(min(day)) FROM t": [
        "The month of latest day minus month of earliest day is 1."
    ],
    "SELECT CAST(avg(amount) AS INTEGER), count(*) // 1 FROM t": [
        "The average amount (as a whole number) is $7, "
        "and the number of t divided by 1 (as a whole number) is 3."
    ],
    "SELECT avg(CASE WHEN amount < 20 THEN 1.0 ELSE 0 END), max(amount) > 11 FROM t": [
        "The share of t (where amount is under 20) is 1.0, "
        "and the answer to whether highest amount is over 11 is no."
    ],
}


@pytest.mark.parametrize("sql", STATED)
def test_a_result_states_what_was_computed_and_not_what_it_was_called(sales, sql):
    result = sales.query(sql)
    assert (result.statements, result.uncitable) == (STATED[sql], None)


VALUES = [
    "777",
    "700 + 77",
    "max(777)",
    "sum(amount) * 0 + 777",
    "sum(amount) * 0",
    "sum(amount) + 755.25",
    "count(*) * 259",
    "round(sum(amount), -1)",
    "greatest(max(amount), 777)",
    "coalesce(max(amount) FILTER (WHERE amount < 0), 777)",
    "coalesce((SELECT amount FROM t WHERE amount < 0), '777')",
    "upper(coalesce((SELECT region FROM t WHERE amount < 0), 'earned 777'))",
    "upper(CASE WHEN count(*) > 0 THEN 'earned 777' END)",
    "max(CASE WHEN amount > 0 THEN 777 END)",
    "max(CASE WHEN amount > 0 THEN '777' END)",
    "max(if(amount > 0, 777, amount))",
    "max(region) || ' earned 777'",
    "replace(min(region), 'North', '777')",
    "strftime(max(day), '777')",
    "length('seven hundred') + 0 * count(*)",
    "lag(count(*), 1, 777) OVER (ORDER BY count(*))",
    "(SELECT 777 FROM t WHERE amount > 0 LIMIT 1)",
    "max(day) + INTERVAL 777 DAY",
    " + ".join(["count(*) / count(*)"] * 7),
]
SHAPES = [
    "SELECT {} AS amount FROM t",
    "WITH s AS (SELECT {} AS amount FROM t) SELECT max(amount) FROM s",
    "SELECT (SELECT {} FROM t ORDER BY 1 LIMIT 1) FROM t",
    "SELECT {} FROM t UNION ALL SELECT {} FROM t",
]


@pytest.mark.parametrize("value", VALUES)
def test_no_constant_becomes_a_figure_through_any_shape_of_query(sales, value):
    for shape in SHAPES:
        result = sales.query(shape.replace("{}", value))
        assert result.rows and result.uncitable and not result.statements, shape


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT sum(amount) FROM t UNION ALL SELECT 777",
        "SELECT max(amount) FROM (SELECT amount FROM t UNION ALL SELECT 777 FROM t)",
        "SELECT sum(amount) FROM t, (VALUES (1), (2))",
        "SELECT count(*) FROM t, range(259)",
        "SELECT count(*) FROM (FROM t ORDER BY amount LIMIT 2)",
        "WITH RECURSIVE n AS (SELECT count(*) AS i FROM t UNION SELECT i + 1 FROM n WHERE i < 7) FROM n",
        "WITH t AS (SELECT 777 AS amount) SELECT amount FROM t",
        "SELECT sum(amount) FROM t GROUP BY region",
        "SELECT * REPLACE (777 AS amount) FROM t",
        "SELECT sum(profit) FROM t AS s (region, profit)",
        "SELECT sum(amount) FROM t HAVING sum(amount) = 777 OR count(*) > 0",
        "SELECT sum(amount) = 777 FROM t",
        "SELECT count(region = 'North') FROM t",
        "SELECT sum(amount) FROM t USING SAMPLE 1",
        "SELECT sum(amount) FROM t WHERE 'amount' <> '777'",
        "FROM (SELECT sum(amount) FROM t WHERE region = 'North' UNION ALL SELECT sum(amount) FROM t)",
    ],
)
def test_a_query_that_words_would_misstate_says_why_it_cannot_be_cited(sales, sql):
    result = sales.query(sql)
    assert result.rows and result.uncitable and not result.statements
