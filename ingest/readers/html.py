"""HTML: the page's own text, without the site's navigation. Nothing that it links to is fetched."""

import re
from collections.abc import Iterator
from itertools import islice

from lxml import etree

from ingest import failures
from ingest.boilerplate import content_of, is_boilerplate
from ingest.decoding import clean, decode
from ingest.draft import Draft, raised
from ingest.equations import equation_text
from ingest.headers import find_header
from ingest.readers import Source
from ingest.titles import one_line, stated_title

_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_BLOCK = re.compile(
    "address|article|aside|blockquote|body|button|caption|center|details|div|d[dlt]|fieldset|figcaption|figure"
    "|footer|form|h[1-6r]|header|legend|li|main|[ou]l|p|pre|section|summary|table|t[dhr]"
)
# XHTML may close these in their opening tag, after which an HTML parser takes the whole page for their text.
_SELF_CLOSED = re.compile(r"<(?:title|script|style|textarea|iframe)\b[^<>]*/>", re.IGNORECASE)
# Browsers read on after these, as they must in mail that quotes mail.
_PAGE_END = re.compile(r"</(?:body|html)\s*>", re.IGNORECASE)
_RAISED_STYLE = re.compile(r"vertical-align\s*:\s*super", re.IGNORECASE)
# Marked as Markdown does, so that an old price is not taken for the new one.
_STRUCK = ("s", "strike", "del")
_MOST_SPANNED = 100


def read(source: Source, draft: Draft) -> None:
    root = parse_html(decode(source.content))
    content = content_of(root)
    first = content.find(".//h1")
    heading = "" if first is None else _text(first)
    stated = stated_title(root.findtext(".//title"))
    # A title is usually the page's heading with the site's name added.
    draft.title = heading if heading and (heading in stated or not stated) else stated
    write_html(content, draft)


def parse_html(markup: str) -> etree._Element:
    parser = etree.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True)
    root = etree.fromstring(_PAGE_END.sub("", _SELF_CLOSED.sub("", markup)).encode() or b" ", parser)
    # Past its depth limit the parser leaves out the rest of the page, and says so only in its log.
    if any(entry.type_name == "ERR_RESOURCE_LIMIT" for entry in parser.error_log):
        raise failures.damaged("its elements are nested more than 2,000 deep")
    return etree.Element("html") if root is None else root


def write_html(root: etree._Element, draft: Draft, *, level: int = 0) -> None:
    """Write the element's blocks, with their headings below `level`."""
    pieces: list[str] = []
    marker = ""
    for piece in _walk(root, keeps_structure=True):
        if isinstance(piece, str):
            pieces.append(piece)
            continue
        lines = [line for line in map(one_line, "".join(pieces).split("\n")) if line]
        pieces.clear()
        if lines:
            draft.write(marker + "\n".join(lines))
            marker = ""
        if piece is None:
            continue
        if piece.tag == "li":
            marker = _marker(piece)
        elif piece.tag in _HEADINGS:
            draft.heading(_text(piece), level + int(piece.tag[1]))
        elif piece.tag == "pre":
            draft.write(clean("".join(map(str, piece.itertext()))).strip("\n").rstrip(), "code")
        else:
            _write_table(piece, draft)


def _walk(root: etree._Element, *, keeps_structure: bool) -> Iterator[str | etree._Element | None]:
    """Text, None between blocks, and if asked for, the elements that are not plain paragraphs."""
    pending: list[str | etree._Element | None] = [None, root]
    while pending:
        element = pending.pop()
        if element is None or isinstance(element, str):
            yield element
        elif element is not root and is_boilerplate(element):
            continue
        elif keeps_structure and _is_written_whole(element):
            yield element
        elif element.tag == "math":
            yield equation_text(element)
        elif element is not root and _is_superscript(element):
            yield raised("".join(map(str, filter(None, _walk(element, keeps_structure=False)))))
        else:
            if _BLOCK.fullmatch(element.tag):
                yield element if keeps_structure and element.tag == "li" else None
                pending.append(None)
            elif element.tag in _STRUCK:
                yield "~~"
                pending.append("~~ ")
            yield _own_text(element)
            for child in reversed(element):
                pending += ((child.tail or "").replace("\n", " "), child)


def _is_raised(element: etree._Element) -> bool:
    return element.tag == "sup" or _RAISED_STYLE.search(element.get("style", "")) is not None


def _is_superscript(element: etree._Element) -> bool:
    """A superscript that was never closed holds the rest of the page, which is not raised with it."""
    return _is_raised(element) and not any(
        _BLOCK.fullmatch(inner.tag) or (inner is not element and _is_raised(inner))
        for inner in element.iter()
    )


def _own_text(element: etree._Element) -> str:
    text = (element.text or "").replace("\n", " ")
    return "\n" if element.tag == "br" else raised(text) if element.tag == "sup" else text


def _is_written_whole(element: etree._Element) -> bool:
    if element.tag in _HEADINGS:
        return element.find(".//p") is None  # A heading that was never closed holds the text below it.
    if element.tag != "table":
        return element.tag == "pre"
    is_for_layout = element.get("role") == "presentation" or any(
        inner is not element for inner in element.iter("table", "pre", "h1", "h2")
    )
    rows = element.findall(".//tr")
    return not is_for_layout and len(rows) > 1 and any(len(row) > 1 for row in rows)


def _text(element: etree._Element) -> str:
    pieces = _walk(element, keeps_structure=False)
    return one_line("".join(piece if isinstance(piece, str) else " " for piece in pieces))


def _number(element: etree._Element, name: str) -> int:
    value = element.get(name, "").strip()
    return int(value) if value.isdecimal() and len(value) < 10 else 1


def _marker(item: etree._Element) -> str:
    holder = item.getparent()
    if holder is None or holder.tag != "ol":
        return "- "
    # Noted on the item, so that the next one need not count all those before it.
    previous = next(item.itersiblings("li", preceding=True), None)
    if item.get("value") is None:
        item.set(
            "value", str(_number(holder, "start") if previous is None else _number(previous, "value") + 1)
        )
    return f"{_number(item, 'value')}. "


def _write_table(table: etree._Element, draft: Draft) -> None:
    for caption in table.iterfind("caption"):
        draft.paragraph(_text(caption))
    rows: list[list[str]] = []
    spanning: dict[tuple[int, int], str] = {}
    for line in (line for line in table.iter("tr") if not is_boilerplate(line)):
        row: list[str] = []
        for cell in (*line, None):
            # A cell that spans rows is said again in each, so that every row can be read alone.
            while (len(rows), len(row)) in spanning:
                row.append(spanning.pop((len(rows), len(row))))
            if cell is not None and not is_boilerplate(cell):
                texts = [_text(cell)] + [""] * (min(_number(cell, "colspan"), _MOST_SPANNED) - 1)
                for below in range(1, min(_number(cell, "rowspan"), _MOST_SPANNED)):
                    spanning |= {(len(rows) + below, at): text for at, text in enumerate(texts, len(row))}
                row += texts
        rows.append(row)
    # Names down the first column, as in a fact sheet, mean that there are none along the top.
    is_fact_sheet = all([cell.tag for cell in line] == ["th", "td"] for line in islice(table.iter("tr"), 2))
    draft.table(rows, None if is_fact_sheet else find_header(rows))
