"""What does a page look like? A citation's boxes are fractions of this image."""

import io
from contextlib import closing

import pypdfium2 as pdfium
from PIL import Image

from citewell.errors import NotFound
from citewell.settings.parsing import ParsingSettings
from ingest import failures, pictures
from ingest.parsers import format_of

# Sharp at a page's natural size on a high-density screen.
_DPI = 144
_LONGEST_SIDE = 2400


def page_image(name: str, content: bytes, page: int, settings: ParsingSettings | None = None) -> bytes:
    """A PNG of the page, counted from 1. For a stranger's file, use `Parser.page_image`."""
    try:
        picture = _draw(name, content, page, settings or ParsingSettings())
    except (pdfium.PdfiumError, OSError, ValueError):
        raise failures.damaged(f"page {page} cannot be drawn") from None
    picture.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
    png = io.BytesIO()
    picture.save(png, "PNG", compress_level=3)
    return png.getvalue()


def _draw(name: str, content: bytes, page: int, settings: ParsingSettings) -> Image.Image:
    found = format_of(name)
    if found and found.reader == "pdf":
        with closing(pictures.open_pdf(content)) as document:
            _check(page, len(document))
            return pictures.draw_page(pictures.open_page(document, page), _DPI, _LONGEST_SIDE**2)
    if found and found.reader == "image":
        image = pictures.open_image(content)
        _check(page, pictures.frame_count(image))
        return pictures.draw_frame(image, page, settings)
    raise NotFound("Only PDFs and images have pages to show.")


def _check(page: int, count: int) -> None:
    if not 1 <= page <= count:
        raise NotFound(f"There is no page {page}: the document has {count}.")
