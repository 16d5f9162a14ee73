"""What is left of a file once it has been read."""

from dataclasses import dataclass

from citewell.layout import Layout


@dataclass(frozen=True)
class Parsed:
    text: str
    title: str
    layout: Layout
    parser: str
    """The reader's name and version."""
    warnings: tuple[str, ...] = ()
    name: str = ""
    """The file's name as words. It tells apart documents that were written from one template."""
