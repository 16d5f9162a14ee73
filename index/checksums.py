"""Names index files by their checksums, so that a damaged one is noticed."""

import zlib
from pathlib import Path

# The suffix of a file that no snapshot lists yet.
DRAFT = ".draft"
PREFIX = ".crc"


def crc(path: Path, length: int | None = None) -> int:
    """Of the first `length` bytes, or of all. The file is read, since a map of it would count as memory."""
    left, value = path.stat().st_size if length is None else length, 0
    with path.open("rb") as file:
        while block := file.read(min(left, 1 << 20)):
            left, value = left - len(block), zlib.crc32(block, value)
    return value


def suffix(path: Path) -> str:
    return f"{PREFIX}{crc(path):08x}"
