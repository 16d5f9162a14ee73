"""CSV and TSV: one line for each row, whatever the delimiter."""

from ingest.draft import Draft, row_text
from ingest.readers import Source
from ingest.sheets import Sheet, read_sheets
from ingest.titles import is_title_like


def read(source: Source, draft: Draft) -> None:
    for sheet in read_sheets(source):
        if sheet.above and is_title_like(title := row_text(sheet.above[0].cells).lstrip("# |")):
            draft.title = title
        write_sheet(sheet, draft)


def write_sheet(sheet: Sheet, draft: Draft) -> None:
    draft.sheet = sheet.name
    draft.enter(sheet.name or "", 1)
    draft.begin_table("")
    for number, cells in sheet.above:
        draft.write(row_text([cell for cell in cells if cell]), row=number)
    if sheet.header:
        draft.begin_table(row_text(sheet.header.cells))
        draft.row(sheet.header.cells, number=sheet.header.number)
    for number, cells in sheet.rows:
        draft.row(cells, number=number)
