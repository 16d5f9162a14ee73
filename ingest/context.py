"""What must be said before a chunk, for it to be understood away from its document?"""

import re
from collections.abc import Sequence

from ingest.parsed import Parsed

# Contracts name their parties in the opening lines, and call them "the Supplier" from there on.
_OPENING = 1200
_MOST_PARTIES = 3
_COMPANY = re.compile(
    r"\b(?:[A-ZÀ-Þ][\w'’-]{0,30} (?:& )?){0,4}[A-ZÀ-Þ][\w'’-]{0,30},? "
    r"(?:Inc|INC|Ltd|LTD|Limited|LIMITED|LLC|LLP|plc|PLC|Corp|Corporation|GmbH|AG|AB|Oy|S\.A|B\.V|N\.V|Pty)\b"
)
_WORD = re.compile(r"\w+")


def identity(parsed: Parsed) -> str:
    """The title, then whatever else tells this document from others with the same title."""
    if not parsed.name:
        return parsed.title
    said = set(_words(parsed.title))
    more = []
    for name in (parsed.name, *_COMPANY.findall(parsed.text[:_OPENING])[:_MOST_PARTIES]):
        if not said.issuperset(_words(name)):
            said.update(_words(name))
            more.append(name)
    return f"{parsed.title} ({'; '.join(more)})" if more else parsed.title


def heading_path(title: str, headings: Sequence[str]) -> str:
    return " > ".join(heading for heading in headings if heading != title)


def _words(text: str) -> list[str]:
    return _WORD.findall(text.casefold())
