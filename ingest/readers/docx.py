"""DOCX: with tracked changes accepted, clause numbers written out, and each note after its paragraph."""

import re
from collections.abc import Iterator
from zipfile import ZipFile

from lxml import etree

from ingest import failures
from ingest.archives import member_xml, office_title, open_archive, parse_xml
from ingest.draft import Draft, raised
from ingest.equations import equation_text
from ingest.headers import find_header
from ingest.numbering import Numbering, attribute, setting
from ingest.readers import Source
from ingest.symbols import shown_in, warn_of_unknown
from ingest.titles import is_title_like, one_line

Element = etree._Element

# `Fallback` repeats a text box for older versions of Word.
_UNREAD = frozenset({"del", "moveFrom", "Fallback", "pPr", "rPr", "sdtPr", "rt"})
_CHARACTERS = {"tab": " ", "ptab": " ", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_MARGIN = re.compile(r"word/(?:header|footer)\d*\.xml")
_PAGE_NUMBER = re.compile(r"\W*(?:page)? ?\d*(?: ?(?:of|/) ?\d*)?\W*", re.IGNORECASE)
_HEADING_STYLE = re.compile(r"heading ?(\d)")
_LONGEST_BOLD_HEADING = 80
# Word's nine heading levels lie between these.
_TITLE_LEVEL, _BOLD_LEVEL = 0, 10
_MOST_SPANNED = 63


def read(source: Source, draft: Draft) -> None:
    archive = open_archive(source)
    links = member_xml(archive, "_rels/.rels")
    main = [link.get("Target", "") for link in links if link.get("Type", "").endswith("/officeDocument")]
    body = parse_xml(archive.read(main[0].lstrip("/") if main else "word/document.xml")).find("{*}body")
    if body is None:
        raise failures.damaged("it holds no Word document")
    document = _Document(archive, draft)
    document.write(body)
    draft.title = draft.title or draft.opening_heading() or office_title(archive)
    draft.enter("", _TITLE_LEVEL)
    margins = (member_xml(archive, name) for name in sorted(archive.namelist()) if _MARGIN.fullmatch(name))
    for line in dict.fromkeys(document.text(block) for margin in margins for block in _blocks(margin)):
        if not _PAGE_NUMBER.fullmatch(line):
            draft.write(line, "margin")
    if body.find(".//{*}altChunk") is not None:
        draft.warnings.append("Text that another program inserted was not read. Save the file again in Word.")
    warn_of_unknown(draft)


def _name(element: Element) -> str:
    return element.tag.rpartition("}")[2] if isinstance(element.tag, str) else ""


def _within(parent: Element, *names: str) -> Iterator[Element]:
    """The outermost descendants with these names, through content controls and insertions."""
    for child in parent:
        if (name := _name(child)) in names:
            yield child
        elif name not in _UNREAD:
            yield from _within(child, *names)


def _blocks(parent: Element) -> Iterator[Element]:
    """Paragraphs and tables. A text box's follow the paragraph that it is anchored to."""
    for block in _within(parent, "p", "tbl"):
        yield block
        if _name(block) == "p":
            for box in _within(block, "txbxContent"):
                yield from _blocks(box)


def _is_on(run: Element, name: str) -> bool:
    switch = run.find(f"{{*}}rPr/{{*}}{name}")
    return switch is not None and attribute(switch) not in ("0", "false")


class _Document:
    def __init__(self, archive: ZipFile, draft: Draft) -> None:
        self._draft = draft
        self._numbering = Numbering(member_xml(archive, "word/numbering.xml"))
        styles = member_xml(archive, "word/styles.xml").iterfind("{*}style")
        self._styles = {attribute(style, "styleId"): style for style in styles}
        self._notes = {
            (f"{kind}Reference", attribute(note, "id")): note
            for kind in ("footnote", "endnote")
            for note in member_xml(archive, f"word/{kind}s.xml")
        }
        self._note_count = 0
        self._due_notes: list[tuple[int, Element]] = []

    def write(self, parent: Element) -> None:
        carried = ""
        for block in _blocks(parent):
            if _name(block) == "tbl":
                self._write_table(block)
            elif any(
                block.find(f"{{*}}pPr/{{*}}rPr/{{*}}{change}") is not None for change in ("del", "moveFrom")
            ):
                carried += self._runs(block)  # With its end deleted, it is the start of the next paragraph.
                continue
            else:
                self._write_paragraph(block, carried + self._runs(block))
                carried = ""
            while self._due_notes:
                number, note = self._due_notes.pop(0)
                self._draft.write(f"[^{number}]: {self._inner_text(note)}".strip())
        self._draft.paragraph(carried)

    def text(self, block: Element) -> str:
        """A paragraph or a table on one line."""
        if _name(block) == "tbl":
            return "; ".join(", ".join(filter(None, row)) for row in self._rows(block))
        return one_line(f"{self._label(block)} {self._runs(block)}")

    def _inner_text(self, holder: Element) -> str:
        return one_line(" ".join(map(self.text, _blocks(holder))))

    def _write_paragraph(self, paragraph: Element, runs: str) -> None:
        label = self._label(paragraph)
        if not (text := "\n".join(filter(None, map(one_line, runs.split("\n"))))):
            return
        level = self._level(paragraph, text) if label != "-" else None
        text = f"{one_line(label)} {text}".lstrip()
        if level is None:
            self._draft.write(text)
            return
        if level == _TITLE_LEVEL and not self._draft.title:
            self._draft.title = text
        self._draft.heading(text, level)

    def _write_table(self, table: Element) -> None:
        cells = list(_within(table, "tc"))
        if len(cells) == 1:
            self.write(cells[0])  # A frame around ordinary text.
        else:
            rows = list(self._rows(table))
            self._draft.table(rows, find_header(rows))

    def _rows(self, table: Element) -> Iterator[list[str]]:
        above: list[str] = []
        for line in _within(table, "tr"):
            if line.find("{*}trPr/{*}del") is not None:
                continue
            row = [""] * min(int(setting(line, "trPr/gridBefore") or 0), _MOST_SPANNED)
            for cell in _within(line, "tc"):
                merge = cell.find("{*}tcPr/{*}vMerge")
                # A cell that spans rows is said again in each, so that every row can be read alone.
                is_continued = merge is not None and attribute(merge) != "restart" and len(row) < len(above)
                row.append(above[len(row)] if is_continued else self._inner_text(cell))
                row += [""] * (min(int(setting(cell, "tcPr/gridSpan") or 1), _MOST_SPANNED) - 1)
            yield row
            above = row

    def _runs(self, paragraph: Element) -> str:
        pieces = []
        for run in _within(paragraph, "r", "oMath", "oMathPara"):
            if _name(run) != "r":
                pieces.append(equation_text(run))
            elif not _is_on(run, "vanish"):
                font = attribute(run.find("{*}rPr/{*}rFonts"), "ascii")
                text = "".join(self._piece(element, font) for element in run)
                pieces.append(raised(text) if self._is_superscript(run) else text)
        return "".join(pieces).replace("\u00ad", "")

    def _is_superscript(self, run: Element) -> bool:
        style = self._styles.get(setting(run, "rPr/rStyle"))
        inherited = "" if style is None else setting(style, "rPr/vertAlign")
        return (setting(run, "rPr/vertAlign") or inherited) == "superscript"

    def _piece(self, element: Element, font: str) -> str:
        name = _name(element)
        if name == "t":
            return shown_in(font, element.text or "")
        if name == "sym":
            return shown_in(attribute(element, "font"), chr(int(attribute(element, "char") or "FFFD", 16)))
        if name == "ruby":
            return self._runs(element)
        if name.endswith("Reference") and (name, attribute(element, "id")) in self._notes:
            self._note_count += 1
            self._due_notes.append((self._note_count, self._notes.pop((name, attribute(element, "id")))))
            return f"[^{self._note_count}]"
        return _CHARACTERS.get(name, "")

    def _lineage(self, paragraph: Element) -> list[Element]:
        """The paragraph, its style, and the styles that this is based on."""
        lineage = [paragraph]
        style = self._styles.get(setting(paragraph, "pPr/pStyle"))
        while style is not None and style not in lineage:
            lineage.append(style)
            style = self._styles.get(setting(style, "basedOn"))
        return lineage

    def _inherited(self, paragraph: Element, path: str) -> str:
        return next(filter(None, (setting(holder, path) for holder in self._lineage(paragraph))), "")

    def _label(self, paragraph: Element) -> str:
        list_id = self._inherited(paragraph, "pPr/numPr/numId")
        return list_id and self._numbering.next_label(
            list_id, int(self._inherited(paragraph, "pPr/numPr/ilvl") or 0)
        )

    def _level(self, paragraph: Element, text: str) -> int | None:
        style = (self._inherited(paragraph, "name") or setting(paragraph, "pPr/pStyle")).lower()
        outline = self._inherited(paragraph, "pPr/outlineLvl")
        if style == "title":
            return _TITLE_LEVEL
        # Contracts use heading styles for whole clauses, to have them numbered.
        if not is_title_like(text) and len(text) > _LONGEST_BOLD_HEADING:
            return None
        if named := _HEADING_STYLE.fullmatch(style):
            return int(named[1])
        if outline not in ("", "9"):
            return int(outline) + 1
        is_bold = all(
            _is_on(run, "b") for run in _within(paragraph, "r") if (run.findtext("{*}t") or "").strip()
        )
        return _BOLD_LEVEL if is_bold and is_title_like(text) and len(text) <= _LONGEST_BOLD_HEADING else None
