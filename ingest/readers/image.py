"""Scans and photographs of pages, by OCR. Each frame of a TIFF is a page."""

from ingest import pictures
from ingest.draft import Draft
from ingest.printed.pagewise import Pages
from ingest.readers import Source


def read(source: Source, draft: Draft) -> None:
    image = pictures.open_image(source.content)
    count = pictures.frame_count(image)
    source.check_pages(count)
    pages = Pages(source)
    for number in range(1, count + 1):
        pages.add_scan(number, pictures.draw_frame(image, number, source.settings))
    pages.write(draft)
