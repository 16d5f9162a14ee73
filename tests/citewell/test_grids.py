import random

from citewell.grids import grids, whole_rows
from citewell.layout import Layout, Section
from ingest.draft import Draft

CELLS = ["", "", "a|b", "🐝 hive", "1,200.50", "---", "two words"]


def cells_of(text, tables):
    return [[text[start:end] for start, end in row.cells] for table in tables for row in table.rows]


def test_windows_of_any_size_give_each_row_once_with_each_cell_under_its_column():
    chance = random.Random(7)
    for _ in range(40):
        rows = [["one", "two", "three"], *([*chance.choices(CELLS, k=2), "end"] for _ in range(12))]
        draft = Draft()
        draft.paragraph("Prose | with a bar.")
        draft.begin_table("one | two | three")
        for number, cells in enumerate(rows, 1):
            draft.row(cells, number=number)
        draft.paragraph("After.")
        text, layout = draft.text, Layout.from_bytes(draft.layout().to_bytes(), boxes=False)

        tables, reached = [], 0
        while reached < len(text):
            start, end = whole_rows(layout, text, 0, reached, min(len(text), reached + chance.randint(1, 60)))
            assert start == reached
            tables += grids(layout, text[start:end], start)
            reached = end
        assert cells_of(text, tables) == rows
        assert [row.number for table in tables for row in table.rows] == list(range(1, 14))
        assert {table.columns for table in tables} == {("one", "two", "three")}


def test_a_markdown_table_loses_its_fence_and_its_rule():
    text = "| Plan | Price |\n|:--|---:|\n|Basic \\| Plus|  |"
    layout = Layout.of([Section(0, len(text), "table", header="| Plan | Price |")])
    [table] = grids(layout, text, 0)
    assert table.columns == ("Plan", "Price")
    assert cells_of(text, [table]) == [["Plan", "Price"], ["Basic \\| Plus", ""]]
