"""Plain text: stored as it is, with the lines that are set out as headings marked."""

import re

from ingest.decoding import decode
from ingest.draft import Draft
from ingest.readers import Source
from ingest.titles import is_title_like, one_line

_LONE_LINE = re.compile(r"(?:\A\s*|\n\n) {0,60}(?P<line>\S.{0,100})(?P<rule>\n *[=-]{3,} *$|(?=\n\n))", re.M)
_NUMBER = re.compile(r"(?:(?:Section|Article|Chapter|Part|§) ?)?(\d{1,2}(?:\.\d{1,2})*)[.:]? +(?=[A-Z])")
_MOST_HEADING_WORDS = 8


def read(source: Source, draft: Draft) -> None:
    text = decode(source.content)
    draft.title = _title(text)
    position = 0
    for match in _LONE_LINE.finditer(text):
        if level := _level(match["line"].strip(), match["rule"]):
            draft.write(text[position : match.start("line")], gap="")
            draft.enter(match["line"], level)
            draft.write(text[match.start("line") : match.end()], "heading", gap="")
            position = match.end()
    draft.write(text[position:], gap="")


def _title(text: str) -> str:
    first, _, rest = text[:1000].lstrip().partition("\n")
    second = rest.partition("\n")[0].strip()
    is_wrapped = second[:1].islower() or (second[:1].isalnum() and len(first) > 60)
    return one_line(first) if is_title_like(first.strip()) and not is_wrapped else ""


def _level(line: str, rule: str) -> int | None:
    """A heading is underlined, numbered or in capitals."""
    if not is_title_like(line):
        return None
    if rule:
        return 1 if "=" in rule else 2
    if len(line.split()) > _MOST_HEADING_WORDS:
        return None
    if number := _NUMBER.match(line):
        return 3 + number[1].count(".")
    return 2 if line.isupper() else None
