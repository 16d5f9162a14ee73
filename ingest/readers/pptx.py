"""PPTX: each slide's title, its shapes from the top down, then the speaker's notes."""

import io
from collections.abc import Iterable
from typing import Any

import pptx
from pptx.enum.shapes import PP_PLACEHOLDER
from pptx.shapes.group import GroupShape
from pptx.shapes.picture import Picture

from ingest.archives import office_title, open_archive, parse_xml
from ingest.draft import Draft
from ingest.failures import numbered
from ingest.headers import find_header
from ingest.readers import Source
from ingest.titles import one_line

_FURNITURE = (PP_PLACEHOLDER.SLIDE_NUMBER, PP_PLACEHOLDER.FOOTER, PP_PLACEHOLDER.DATE)


def read(source: Source, draft: Draft) -> None:
    archive = open_archive(source)
    slides = pptx.Presentation(io.BytesIO(source.content)).slides
    source.check_pages(len(slides))
    only_pictures = []
    for number, slide in enumerate(slides, 1):
        draft.slide, length = number, draft.length
        draft.enter("", 1)
        if (title := slide.shapes.title) is not None:
            draft.heading(title.text_frame.text, 1)
        _write_shapes((shape for shape in slide.shapes if shape != title), draft)
        for link in slide.part.rels.values():
            if link.reltype.endswith("/diagramData") and not link.is_external:
                for paragraph in parse_xml(link.target_part.blob).iterfind(".//{*}p"):
                    draft.paragraph("".join(run.text or "" for run in paragraph.iterfind(".//{*}t")))
        if draft.length == length and any(isinstance(shape, Picture) for shape in slide.shapes):
            only_pictures.append(number)
        if slide.has_notes_slide and slide.notes_slide.notes_text_frame is not None:
            _write_text(slide.notes_slide.notes_text_frame, draft)
    draft.title = draft.opening_heading() or office_title(archive)
    if only_pictures:
        advice = "Pictures on slides are not read. Export the deck as PDF to have them read by OCR."
        draft.warnings.append(f"{numbered('Slide', only_pictures)}: {advice}")


def _write_shapes(shapes: Iterable[Any], draft: Draft) -> None:
    for shape in sorted(shapes, key=lambda shape: (shape.top or 0, shape.left or 0)):
        if shape.is_placeholder and shape.placeholder_format.type in _FURNITURE:
            continue
        if isinstance(shape, GroupShape):
            _write_shapes(shape.shapes, draft)
        elif shape.has_text_frame:
            _write_text(shape.text_frame, draft)
        elif getattr(shape, "has_table", False):
            rows = [[cell.text for cell in row.cells] for row in shape.table.rows]
            draft.table(rows, find_header(rows))
        elif getattr(shape, "has_chart", False):
            _write_chart(shape.chart.part.blob, draft)


def _write_text(frame: Any, draft: Draft) -> None:
    for paragraph in frame.paragraphs:
        draft.write(one_line(paragraph.text))


def _write_chart(xml: bytes, draft: Draft) -> None:
    """Its title, and the values that it plots. python-pptx itself opens only some kinds of chart."""
    chart = parse_xml(xml)
    draft.write(one_line("".join(run.text or "" for run in chart.iterfind("{*}chart/{*}title//{*}t"))))
    for series in chart.iterfind(".//{*}ser"):
        names, values = (
            {
                point.get("idx"): point.findtext("{*}v") or ""
                for point in series.iterfind(f"{{*}}{part}//{{*}}pt")
            }
            for part in ("cat", "val")
        )
        header = ["", series.findtext("{*}tx//{*}v") or ""]
        draft.table([header, *([names.get(at, ""), value] for at, value in values.items())], 0)
