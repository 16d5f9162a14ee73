"""PDF: each page from its text layer, or by OCR where that is missing or nonsense."""

import re
from contextlib import closing, suppress

import pypdfium2 as pdfium

from ingest import failures, pictures
from ingest.draft import Draft
from ingest.printed import ocr
from ingest.printed.damage import corrupt_pages
from ingest.printed.glyphs import faces_of
from ingest.printed.pagewise import Pages
from ingest.readers import Source
from ingest.titles import stated_title

# A scan may carry this much typed text: a stamp, a fax line, a signing service's id.
_LONGEST_STAMP = 250
# A font with no map to Unicode gives these in place of letters.
_NONSENSE = re.compile("[\ufffd\ue000-\uf8ff]")
# Text that was turned into outlines takes a shape for each letter; a ruled blank page takes few.
_FEWEST_OUTLINES = 30
# PDFium keeps whatever it has parsed until the file is closed.
_PAGES_PER_OPENING = 500


def read(source: Source, draft: Draft) -> None:
    with closing(pictures.open_pdf(source.content)) as document:
        count, stated = len(document), _stated_title(document)
    source.check_pages(count)
    pages = Pages(source)
    for first in range(1, count + 1, _PAGES_PER_OPENING):
        with closing(pictures.open_pdf(source.content)) as document:
            _read_pages(document, range(first, min(first + _PAGES_PER_OPENING, count + 1)), pages)
    pages.write(draft)
    # The property is often left over from the file that this one was copied from.
    if stated and (not draft.title or stated.casefold() in draft.text[:2000].casefold()):
        draft.title = stated


def _stated_title(document: pdfium.PdfDocument) -> str:
    try:
        return stated_title(document.get_metadata_value("Title"))
    except UnicodeDecodeError:
        return ""


def _read_pages(document: pdfium.PdfDocument, numbers: range, pages: Pages) -> None:
    opened = []
    for number in numbers:
        try:
            with closing(pictures.open_page(document, number)) as page:
                _read_page(page, number, pages)
            opened.append(number)
        except pdfium.PdfiumError:
            pages.add_failure(number, failures.damaged("a page cannot be opened"))
    # A file whose pages PDFium reads but cannot copy goes unchecked, rather than unread.
    with suppress(pdfium.PdfiumError):
        for number in corrupt_pages(document, opened):
            pages.add_failure(number, failures.damaged("a page's content is corrupt, so text may be missing"))


def _read_page(page: pdfium.PdfPage, number: int, pages: Pages) -> None:
    faces = faces_of(page)
    text = "".join(word.text for face in faces for word in face.words)
    is_nonsense = 3 * len(_NONSENSE.findall(text)) > len(text)
    if is_nonsense or (len(text) <= _LONGEST_STAMP and _may_be_scan(page, has_text=bool(text))):
        pages.add_scan(
            number, pictures.draw_page(page, ocr.DPI, ocr.MOST_PIXELS), [] if is_nonsense else faces
        )
    else:
        pages.add(number, faces)


def _may_be_scan(page: pdfium.PdfPage, *, has_text: bool) -> bool:
    """With some text, pictures must cover a third of the page: a logo is no reason for OCR."""
    covered = outlines = 0
    for part in page.get_objects():
        if part.type == pdfium.raw.FPDF_PAGEOBJ_IMAGE:
            covered += _area(part)
        elif part.type == pdfium.raw.FPDF_PAGEOBJ_PATH:
            outlines += pdfium.raw.FPDFPath_CountSegments(part) // 10
    if has_text:
        return bool(3 * covered > page.get_width() * page.get_height())
    return covered > 0 or outlines >= _FEWEST_OUTLINES


def _area(part: pdfium.PdfObject | None) -> int:
    """A picture is a unit square, stretched by its own matrix and by those of the forms that hold it."""
    area = 1.0
    while part is not None:
        matrix = part.get_matrix()
        area *= abs(matrix.a * matrix.d - matrix.b * matrix.c)
        part = part.container
    return round(area)
