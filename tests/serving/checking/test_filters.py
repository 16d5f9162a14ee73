"""A sentence about a query's row must not leave out which rows the query chose."""

import pytest

from serving.checking.wording import dropped_filter

CANCELLED = "Where status is cancelled, the number of orders is 23."
JOINED = "Where customers city is Lisbon and orders status is paid, the number of orders is 4."


@pytest.mark.parametrize(
    ("said", "row", "dropped"),
    [
        ("How many orders are there? There are 23 orders.", CANCELLED, "status is cancelled"),
        ("How many orders were canceled? There are 23 orders.", CANCELLED, None),
        ("There were 23 cancellations.", CANCELLED, None),
        ("Lisbon has 4 orders.", JOINED, "orders status is paid"),
        ("Lisbon has 4 paid orders.", JOINED, None),
        ("Germany had 4 orders.", "Where country is DE, the number of orders is 4.", None),
        ("March had 4 orders.", "Where day is like 2025-03, the number of orders is 4.", None),
        ("There are 4 orders.", "The status is paid, and the number of orders is 4.", None),
    ],
)
def test_a_filter_that_neither_question_nor_sentence_mentions_is_found(said, row, dropped):
    assert dropped_filter(said, row) == dropped


# By a row's tests: what says them, and then what leaves one out or changes it.
MARCH = (
    [
        "in March 2025",
        "in march",
        "in 2025-03",
        "from 1 to 31 March",
        "on March 1-31",
        "last month",
        "in Mar 2025",
    ],
    ["", "in 2025", "in April 2025", "in March 2024", "this year", "in Q1", "on 5 March 2025"],
)
WORDINGS = {
    "refund date is in March 2025": MARCH,
    "period is like 2025-03": MARCH,
    "month of refund date is March and year of refund date is 2025": MARCH,
    "refund date is between 2025-03-01 and 2025-03-31": MARCH,
    "refund date is on or after 2025-03-01 and refund date is on or before 2025-03-31": MARCH,
    "refund date is after 2025-02-28 and refund date is before 2025-04-01": MARCH,
    "refund date is between 2025-02-01 and 2025-02-31": (["in February"], ["in March"]),
    "refund date is between 2025-04-01 and 2025-06-30": (
        ["in Q2", "in the second quarter of 2025", "from April to June"],
        ["in 2025", "in April", "in May 2025", "in the first half"],
    ),
    "month of refund date is one of 01, 02, 03": (["in Q1", "in January, February or March"], ["in March"]),
    "refund date is between 2024-01-01 and 2024-12-31": (["in 2024", "last year"], ["", "in 2025"]),
    "refund date is in 2024": (["in 2024"], ["", "in 2025"]),
    "refund date is on or after 2025-03-01": (
        ["since March", "after February", "from March on"],
        ["in March"],
    ),
    "refund date is before 2025-01-01": (["before 2025", "up to 2024"], ["", "in 2024"]),
    "refund date is 2025-05-04": (["on May 4th", "on 4 May 2025", "on 04/05/2025"], ["", "in May"]),
    "refund date is on or after date of now, -30 days": (["in the last 30 days", "this month"], [""]),
    "amount is over 100": (["above $100", "of over a hundred euros"], ["", "by amount", "over 500"]),
    "amount is over 12": (["over 12"], [""]),
    "amount is at least 1500": (["of 1,500 or more", "of at least 1.5k"], [""]),
    "quantity is at least 3": (["of more than two items"], ["of more than 4 items"]),
    "rate is over 0.2": (["above 20%"], [""]),
    "amount is between 50 and 80": (["of 50 to 80 euros"], ["of over 50 euros"]),
    "(amount is under 5 or amount is over 80)": (["under 5 or over 80"], ["over 80"]),
    "amount is under 200 and not (amount is under 50)": (["under 200"], [""]),
    "stock is 0": (["that are out of stock", "that are sold out"], [""]),
    "refunds have no notes": (["without a note", "that don't have notes"], ["", "with a note"]),
    "customer id is 7": (["for customer 7", "for that customer"], [""]),
    "amount is over average amount of all": (["above the mean"], [""]),
    "price is highest price of all": (["for the most expensive one"], [""]),
    "id is one of order id (where amount is over 700)": (["for orders over 700"], ["for orders"]),
    "only the 5 rows with the highest amount count": (["among the top five"], [""]),
}


@pytest.mark.parametrize("tests", WORDINGS)
def test_a_filter_on_a_date_or_a_figure_must_be_said_in_some_fair_way(tests):
    row, (fair, unfair) = f"Where {tests}, the number of refunds is 12.", WORDINGS[tests]
    for words in (*fair, *unfair):
        for said in (f"There were 12 refunds {words}.", f"How many refunds were there {words}? 12"):
            assert (dropped_filter(said, row) is None) == (words in fair), said


def test_a_figures_own_filter_binds_only_an_answer_that_gives_that_figure():
    row = (
        "The number of refunds (where day is in March 2025) is 10, "
        "and the total amount (where each different amount counts once) is 99.5, "
        "and the number of refunds is 28."
    )
    assert dropped_filter("There were 28 refunds, 10 of them in March.", row) is None
    assert dropped_filter("There were 10 refunds.", row) == "day is in March 2025"
    assert dropped_filter("The total is 99.50.", row) == "each different amount counts once"
    assert dropped_filter("The distinct amounts total 99.50.", row) is None


def test_a_row_about_one_month_needs_its_range_only_if_that_cuts_or_ranks_it():
    row = "Where day is between {} and 2025-04-30, the month of day is March 2025, and the number is 10."
    assert dropped_filter("There were 10 refunds.", row.format("2025-02-01"))
    assert dropped_filter("March had 10 refunds.", row.format("2025-02-01")) is None
    assert dropped_filter("March had the most refunds, 10.", row.format("2025-02-01"))
    assert dropped_filter("March had 10 refunds.", row.format("2025-03-15"))
