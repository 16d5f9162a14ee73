"""What does a sentence say once its list marker, emphasis and table bars are read rather than shown?"""

import re

ITEM = re.compile(r"\s*(?:[-*+–]\s+|[•◦▪‣●■]\s*|\(?(?:\d{1,2}|[a-z]|[ivx]{2,4})[.)]\s+)")
PRONOUN = re.compile(r"(?i:(?P<alone>it|he|she|they)|(?P<owner>its|his|her|their))\b(?=\s)")
INSTRUCTIONS = re.compile(r"^to |how to|steps", re.IGNORECASE)
_HEADING = re.compile(r"\s*(?:#{1,6}|>)\s+")
_EMPHASIS = re.compile(r"\*\*|__|`")
_SOURCE_MARK = re.compile(r" ?\[\^?\d{1,3}(?:[,–-] ?\d{1,3}){0,9}\]")
_CELL_BORDER = re.compile(r"\||\t")


def plain(sentence: str) -> str:
    text = _EMPHASIS.sub("", _SOURCE_MARK.sub("", " ".join(sentence.split())))
    marker = _HEADING.match(text) or ITEM.match(text)
    return text[marker.end() :] if marker else text


def is_heading(sentence: str) -> bool:
    return sentence.startswith("#") or (sentence.startswith("**") and sentence.endswith("**"))


def cells(sentence: str) -> list[str]:
    """The cells of a table row; nothing for any other line."""
    item = ITEM.match(sentence)
    row = sentence[item.end() if item else 0 :]
    if not (row.startswith("|") or " | " in row or "\t" in row):
        return []
    return [plain(cell) for cell in _CELL_BORDER.split(row.removeprefix("|").removesuffix("|"))]


def read_row(row: list[str], header: list[str]) -> str:
    """Each value beside its column's name, which is how a model can tell the columns apart."""
    names = header if len(header) == len(row) else [""] * len(row)
    pairs = (f"{name}: {cell}" if name else cell for name, cell in zip(names, row, strict=True) if cell)
    return ", ".join(pairs) + "."
