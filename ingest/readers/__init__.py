"""What is a reader? A module, one for each format, with a function `read` of this shape."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from citewell.settings.parsing import ParsingSettings
from ingest import failures
from ingest.draft import Draft


@dataclass(frozen=True)
class Source:
    """A file, and what reading it may use."""

    name: str
    content: bytes
    settings: ParsingSettings
    tesseract: Callable[[], Path]
    """Asked once for each page that needs OCR."""
    depth: int = 0
    """How many e-mails this file lies within."""

    def check_pages(self, count: int) -> None:
        if count > self.settings.max_pages:
            fact = f"The file has {count:,} pages, and the limit is {self.settings.max_pages:,}"
            raise failures.past_limit(fact, "max_pages")

    def check_nesting(self, depth: int) -> None:
        if depth > self.settings.max_nesting:
            fact = f"The file's parts are nested more than {self.settings.max_nesting} deep"
            raise failures.past_limit(fact, "max_nesting")


class Reader(Protocol):
    def __call__(self, source: Source, draft: Draft) -> None:
        """Write the file's text to `draft`, or raise `Unreadable`."""
