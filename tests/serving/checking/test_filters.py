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
