"""XLSX: every sheet, with the values that its formulas had when it was saved."""

import re
from zipfile import ZipFile

from ingest.archives import office_title, open_archive
from ingest.draft import Draft
from ingest.readers import Source
from ingest.readers.csv import write_sheet
from ingest.sheets import read_sheets

# A formula whose result is the empty string has an empty value too, but its cell is typed "str".
_UNCALCULATED = re.compile(rb'<c (?![^>]*t="str")[^>]*><f[^>]*>[^<]*</f>(?:<v ?/>|<v></v>)?</c>')


def read(source: Source, draft: Draft) -> None:
    archive = open_archive(source)
    draft.title = office_title(archive)
    for sheet in read_sheets(source):
        write_sheet(sheet, draft)
    if _has_uncalculated_formulas(archive):
        draft.warnings.append(
            "Some formulas have no saved result, so their cells are empty. "
            "Open the workbook in a spreadsheet program and save it."
        )


def _has_uncalculated_formulas(archive: ZipFile) -> bool:
    for name in archive.namelist():
        if name.startswith("xl/worksheets/"):
            with archive.open(name) as sheet:
                while piece := sheet.read(2**22):
                    if b"</f>" in piece and _UNCALCULATED.search(piece):
                        return True
    return False
