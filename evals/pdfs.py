"""How are PDFs with known contents made, so that no one else's files are needed to measure a parser?"""

import random
import textwrap
from collections.abc import Iterator, Sequence
from typing import NamedTuple

_LETTER = (612, 792)
_VOCABULARY = """the of and to in a is that for by with on as shall any or be this not within each supplier
customer agreement services invoice payment notice period delivery liability warranty termination schedule
confidential information obligations reasonable written consent applicable provided including days months"""


class Text(NamedTuple):
    """A line of Helvetica, with its baseline `y` points below the top of the page."""

    x: float
    y: float
    text: str
    size: float = 10
    is_bold: bool = False

    def operators(self) -> bytes:
        place = f"BT /F{int(self.is_bold)} {self.size} Tf {self.x} {_LETTER[1] - self.y} Td"
        return f"{place} <{self.text.encode('cp1252').hex()}> Tj ET\n".encode()


def write_pdf(pages: Sequence[Sequence[Text]], *, rotation: int = 0, title: str = "") -> bytes:
    """Letter-sized pages, each with its texts drawn in the order given."""
    font = "<< /Type /Font /Subtype /Type1 /BaseFont /{} /Encoding /WinAnsiEncoding >>"
    fonts = f"<< /Font << /F0 {font.format('Helvetica')} /F1 {font.format('Helvetica-Bold')} >> >>"
    kids = " ".join(f"{5 + 2 * at} 0 R" for at in range(len(pages)))
    objects = [
        b"<< /Type /Catalog /Pages 2 0 R >>",
        f"<< /Type /Pages /Kids [{kids}] /Count {len(pages)} >>".encode(),
        fonts.encode(),
        f"<< /Title <feff{title.encode('utf-16-be', 'surrogatepass').hex()}> >>".encode(),
    ]
    shape = f"/MediaBox [0 0 {_LETTER[0]} {_LETTER[1]}] /Rotate {rotation}"
    for texts in pages:
        stream = b"".join(text.operators() for text in texts)
        contents = f"/Resources 3 0 R /Contents {len(objects) + 2} 0 R"
        objects.append(f"<< /Type /Page /Parent 2 0 R {shape} {contents} >>".encode())
        objects.append(b"<< /Length %d >>\nstream\n%bendstream" % (len(stream), stream))
    pdf = bytearray(b"%PDF-1.4\n")
    index = bytearray(b"xref\n0 %d\n0000000000 65535 f \n" % (len(objects) + 1))
    for number, body in enumerate(objects, 1):
        index += b"%010d 00000 n \n" % len(pdf)
        pdf += b"%d 0 obj\n%b\nendobj\n" % (number, body)
    trailer = b"trailer\n<< /Size %d /Root 1 0 R /Info 4 0 R >>\nstartxref\n%d\n%%%%EOF\n"
    return bytes(pdf + index + trailer % (len(objects) + 1, len(pdf)))


def report(page_count: int) -> bytes:
    """Full pages under a running header: in turn one column, two columns, and text above a table."""
    chance = random.Random(0)
    return write_pdf([list(_page(number, chance)) for number in range(1, page_count + 1)])


def _page(number: int, chance: random.Random) -> Iterator[Text]:
    yield Text(72, 40, "Annual review of supplier agreements", 8)
    yield Text(72, 84, f"{number}. Findings for supplier {number}", 14, is_bold=True)
    if number % 3 == 1:
        yield from _prose(72, 100, 50, chance)
    elif number % 3 == 2:
        yield from _prose(72, 47, 50, chance)
        yield from _prose(318, 47, 50, chance)
    else:
        yield from _prose(72, 100, 25, chance)
        for row in range(20):
            cells = (chance.choice(_VOCABULARY.split()).title(), *chance.sample(range(100_000), 4))
            yield from (Text(72 + 95 * at, 430 + 14 * row, str(cell)) for at, cell in enumerate(cells))
    yield Text(280, 760, f"Page {number}", 8)


def _prose(x: int, width: int, line_count: int, chance: random.Random) -> Iterator[Text]:
    words, lines = _VOCABULARY.split(), list[str]()
    while len(lines) < line_count:
        sentences = (" ".join(chance.choices(words, k=chance.randint(8, 30))).capitalize() for _ in range(5))
        lines += (*textwrap.wrap(". ".join(sentences) + ".", width), "")
    return (Text(x, 110 + 12 * at, line) for at, line in enumerate(lines[:line_count]) if line)
