"""Which pages of a PDF are corrupt? PDFium draws what it can of such a page, and reports nothing."""

import io
import re
import zlib
from collections.abc import Iterator, Sequence
from contextlib import closing

import pypdfium2 as pdfium

_OBJECT = re.compile(rb"\r\n(\d+) 0 obj\r\n")
_REFERENCE = re.compile(rb"(\d+) 0 R")
_KIDS = re.compile(rb"/Kids\[([^\]]*)\]")
_CONTENTS = re.compile(rb"/Contents(\[[^\]]*\]| \d+ 0 R)")
_COMPRESSED = re.compile(rb"/Filter\[?/FlateDecode\]?[/>]")
# What a lost piece of a disk or a download leaves. Drawing commands hold it only in an inline image.
_ZEROS, _INLINE_IMAGE = bytes(64), re.compile(rb"\sID\s")


def corrupt_pages(document: pdfium.PdfDocument, numbers: Sequence[int]) -> list[int]:
    """PDFium shows a page's streams only by saving them, but then decrypted and in a fixed, simple syntax."""
    if not numbers:
        return []
    file = io.BytesIO()
    with closing(pdfium.PdfDocument.new()) as copy:
        copy.import_pages(document, [number - 1 for number in numbers])
        copy.save(file)
    saved = file.getvalue()
    starts = {match[1]: match.end() for match in _OBJECT.finditer(saved)}

    def bodies(references: bytes) -> Iterator[bytes]:
        for name in _REFERENCE.findall(references):
            if name in starts:
                yield saved[starts[name] : saved.find(b"\r\nendobj\r\n", starts[name])]

    def is_corrupt(part: bytes) -> bool:
        return any(map(_is_corrupt, bodies(part))) if part.startswith(b"[") else _is_corrupt(part)

    pages = bodies(_first(_KIDS, saved))
    return [
        number
        for number, page in zip(numbers, pages, strict=False)
        if any(map(is_corrupt, bodies(_first(_CONTENTS, page))))
    ]


def _first(pattern: re.Pattern[bytes], text: bytes) -> bytes:
    found = pattern.search(text)
    return found[1] if found else b""


def _is_corrupt(stream: bytes) -> bool:
    head, _, data = stream.removesuffix(b"\r\nendstream").partition(b"stream\r\n")
    if not data.strip() or not _COMPRESSED.search(head):
        return False
    try:
        commands = zlib.decompress(data)
    except zlib.error:
        return True
    return _ZEROS in commands and not _INLINE_IMAGE.search(commands)
