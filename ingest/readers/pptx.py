"""PPTX: each slide's title, its shapes from the top down, then the speaker's notes."""

import io
import re
from collections.abc import Iterable, Iterator
from typing import Any

import pptx
from lxml import etree
from pptx.enum.shapes import PP_PLACEHOLDER
from pptx.shapes.group import GroupShape
from pptx.shapes.picture import Picture

from ingest.archives import office_title, open_archive, parse_xml, refuse_strict
from ingest.draft import Draft, raised
from ingest.equations import equation_text
from ingest.failures import numbered
from ingest.headers import find_header
from ingest.readers import Source
from ingest.symbols import shown_in, warn_of_unknown
from ingest.titles import one_line

_FURNITURE = (PP_PLACEHOLDER.SLIDE_NUMBER, PP_PLACEHOLDER.FOOTER, PP_PLACEHOLDER.DATE)
_PRIVATE = re.compile("[\uf000-\uf0ff]+")


def read(source: Source, draft: Draft) -> None:
    archive = open_archive(source)
    refuse_strict(archive, "PowerPoint Presentation")
    slides = pptx.Presentation(io.BytesIO(source.content)).slides
    source.check_pages(len(slides))
    only_pictures = []
    for number, slide in enumerate(slides, 1):
        draft.slide, length = number, draft.length
        draft.enter("", 1)
        _choose_alternatives(slide.element)
        if (title := slide.shapes.title) is not None:
            draft.heading(" ".join(_paragraphs(title.element)), 1)
        _write_shapes((shape for shape in slide.shapes if shape != title), draft)
        for link in slide.part.rels.values():
            if link.reltype.endswith("/diagramData") and not link.is_external:
                _write_text(parse_xml(link.target_part.blob), draft)
        if draft.length == length and any(isinstance(shape, Picture) for shape in slide.shapes):
            only_pictures.append(number)
        if slide.has_notes_slide:
            _choose_alternatives(slide.notes_slide.element)
            if (notes := slide.notes_slide.notes_placeholder) is not None:
                _write_text(notes.element, draft)
    warn_of_unknown(draft)
    draft.title = draft.opening_heading() or office_title(archive)
    if only_pictures:
        advice = "Pictures on slides are not read. Export the deck as PDF to have them read by OCR."
        draft.warnings.append(f"{numbered('Slide', only_pictures)}: {advice}")


def _choose_alternatives(slide: etree._Element) -> None:
    """A shape with an equation is stored beside a picture of itself, and python-pptx sees neither."""
    for pair in slide.findall(".//{*}AlternateContent"):
        chosen = next(pair.iterdescendants("{*}sp", "{*}grpSp", "{*}graphicFrame"), None)
        if chosen is not None:
            pair.addprevious(chosen)


def _write_shapes(shapes: Iterable[Any], draft: Draft) -> None:
    for shape in sorted(shapes, key=lambda shape: (shape.top or 0, shape.left or 0)):
        if shape.is_placeholder and shape.placeholder_format.type in _FURNITURE:
            continue
        if isinstance(shape, GroupShape):
            _write_shapes(shape.shapes, draft)
        elif shape.has_text_frame:
            _write_text(shape.element, draft)
        elif getattr(shape, "has_table", False):
            rows = [
                [" ".join(_paragraphs(cell)) for cell in row.iterfind("{*}tc")]
                for row in shape.element.iterfind(".//{*}tr")
            ]
            draft.table(rows, find_header(rows))
        elif getattr(shape, "has_chart", False):
            _write_chart(shape.chart.part.blob, draft)


def _write_text(holder: etree._Element, draft: Draft) -> None:
    for paragraph in _paragraphs(holder):
        draft.write(paragraph)


def _paragraphs(holder: etree._Element) -> Iterator[str]:
    """python-pptx's own text leaves out equations, and does not tell superscripts or symbols."""
    for paragraph in holder.iterfind(".//{*}p"):
        yield one_line("".join(map(_piece, paragraph.iterfind("*"))))


def _piece(element: etree._Element) -> str:
    name = etree.QName(element).localname
    if name == "br":
        return " "
    if name == "AlternateContent":
        return "".join(map(_piece, element.iterfind("{*}Choice[1]/*")))
    if name == "m":
        return equation_text(element)
    text = element.findtext("{*}t") or ""
    # The `sym` font is for characters of the private area alone.
    font = element.find("{*}rPr/{*}latin")
    if (symbols := element.find("{*}rPr/{*}sym")) is not None:
        text = _PRIVATE.sub(lambda found: shown_in(symbols.get("typeface", ""), found.group()), text)
    text = shown_in("" if font is None else font.get("typeface", ""), text)
    style = element.find("{*}rPr")
    return raised(text) if style is not None and float(style.get("baseline", "0").rstrip("%")) > 0 else text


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
