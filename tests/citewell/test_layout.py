from hypothesis import given, settings
from hypothesis import strategies as st

from citewell.layout import Layout, Row, Section
from citewell.records.spans import Box, Location

LAYOUT = Layout.of(
    sections=[
        Section(0, 5, "heading", page=1, headings=("Terms",)),
        Section(7, 30, page=1, headings=("Terms", "Fees")),
        Section(32, 60, "table", sheet="Prices", header="Item | Price"),
    ],
    rows=[Row(32, 44, 3), Row(45, 60, 5)],
    words=[
        (7, 10, Box(1, 0.1, 0.1, 0.2, 0.12)),
        (11, 15, Box(1, 0.21, 0.1, 0.3, 0.12)),
        (16, 30, Box(1, 0.1, 0.13, 0.4, 0.15)),
    ],
)


def test_words_on_one_line_become_one_box():
    assert LAYOUT.locate(0, 20) == Location(
        page=1, headings=("Terms", "Fees"), boxes=(Box(1, 0.1, 0.1, 0.3, 0.12), Box(1, 0.1, 0.13, 0.4, 0.15))
    )


def test_a_row_is_found_from_its_text_and_its_text_from_the_sheet():
    assert LAYOUT.locate(50, 55) == Location(sheet="Prices", row=5)
    assert LAYOUT.rows("Prices") == [Row(32, 44, 3), Row(45, 60, 5)]


def test_no_bytes_are_the_empty_layout():
    assert Layout.of().to_bytes() == b""
    assert Layout.from_bytes(b"").locate(0, 9) == Location()


@settings(derandomize=True, deadline=None)
@given(st.lists(st.integers(0, 62), min_size=4, max_size=4, unique=True).map(sorted))
def test_a_stored_slice_locates_as_the_whole_does(offsets):
    first, start, end, last = offsets
    stored = Layout.from_bytes(LAYOUT.slice(first, last).to_bytes())
    assert stored.locate(start, end) == LAYOUT.locate(start, end)
