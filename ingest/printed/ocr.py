"""Which words does Tesseract see in a picture, and where?"""

import io
import re
import subprocess
from collections.abc import Iterator, Sequence
from statistics import fmean, median
from typing import NamedTuple

from lxml import etree
from PIL import Image

from ingest import failures
from ingest.printed.lines import Face, Rectangle, Word, turned
from ingest.readers import Source
from ingest.titles import one_line

DPI = 300
MOST_PIXELS = 36_000_000
"""An A2 page at that resolution. Larger pictures are scaled down."""

# Tesseract's confidence runs to 100. Clean print gives over 90; lines seen in photographs, below 40.
_NOISE, _DOUBTFUL = 40, 70
# Sizes are estimated line by line, and wander this far within one paragraph.
_SIZE_ERROR = 0.25
# What Tesseract, which knows no bullet, takes one for.
_BULLET = re.compile("[¢©®°«*]")
# Positions are given as if on a page this many points wide, like those of a PDF.
_PAGE_WIDTH = 600


class Scan(NamedTuple):
    faces: list[Face]
    is_doubtful: bool


class _Line(NamedTuple):
    quarters: int
    size: float
    confidence: float
    words: list[tuple[str, Rectangle]]


def recognise(picture: Image.Image, source: Source) -> Scan:
    if (excess := picture.width * picture.height / MOST_PIXELS) > 1:
        picture = picture.resize((int(picture.width / excess**0.5), int(picture.height / excess**0.5)))
    seen = list(_lines(_hocr(picture, source)))
    lines = [line for line in seen if line.confidence >= _NOISE]
    if len(listed := [line for line in lines if line.words[1:] and _BULLET.fullmatch(line.words[0][0])]) > 2:
        for line in listed:
            line.words[0] = ("•", line.words[0][1])
    faces = [
        _face([line for line in lines if line.quarters == quarters], *picture.size)
        for quarters in sorted({line.quarters for line in lines})
    ]
    return Scan(
        faces, bool(lines) and fmean(line.confidence for line in seen for _ in line.words) < _DOUBTFUL
    )


def _hocr(picture: Image.Image, source: Source) -> bytes:
    pixels = io.BytesIO()
    picture.convert("L").save(pixels, "PPM")
    # Mode 1 finds the page's orientation and its columns.
    options = ["--psm", "1", "-l", source.settings.ocr_languages, "-c", "tessedit_create_hocr=1"]
    try:
        command = [str(source.tesseract()), "stdin", "stdout", *options]
        result = subprocess.run(command, input=pixels.getvalue(), capture_output=True, check=False)
    except OSError as error:
        raise failures.ocr_failed(str(error)) from None
    # With one of several languages missing, Tesseract carries on and reads that one as nonsense.
    if result.returncode or b"Failed loading language" in result.stderr:
        raise failures.ocr_failed(one_line(result.stderr.decode(errors="replace"))[:300])
    return result.stdout


def _properties(element: etree._Element) -> dict[str, list[float]]:
    fields = (field.split() for field in element.get("title", "").split(";"))
    return {name: [float(value) for value in values] for name, *values in fields}


def _lines(hocr: bytes) -> Iterator[_Line]:
    for line in etree.fromstring(hocr, etree.HTMLParser(encoding="utf-8")).iterfind(".//p/span"):
        found = [(one_line("".join(map(str, word.itertext()))), _properties(word)) for word in line]
        found = [(text, about) for text, about in found if text and text != "|"]
        if found:
            about_line = _properties(line)
            words = [
                (text, (box[0], box[1], box[2], box[3])) for text, about in found for box in [about["bbox"]]
            ]
            confidence = fmean(about["x_wconf"][0] for _, about in found)
            quarters = round(about_line.get("textangle", [0])[0] / 90) % 4
            yield _Line(quarters, max(about_line["x_size"][0], 1), confidence, words)


def _face(lines: Sequence[_Line], width: int, height: int) -> Face:
    quarters = lines[0].quarters
    upright = [[turned(box, quarters, width, height) for _, box in line.words] for line in lines]
    _, _, across, down = turned((0, 0, width, height), quarters, width, height)
    scale, slope = _PAGE_WIDTH / across, _skew(upright)
    usual = median(line.size for line in lines for _ in line.words)
    words = []
    for line, boxes in zip(lines, upright, strict=True):
        size = usual if abs(line.size - usual) < _SIZE_ERROR * usual else line.size
        # The lower quartile, since words with descenders reach below the baseline.
        baseline = sorted(bottom - slope * left for left, _, _, bottom in boxes)[len(boxes) // 4]
        for (text, box), (left, _, right, bottom) in zip(line.words, boxes, strict=True):
            shown = box[0] / width, box[1] / height, box[2] / width, box[3] / height
            left, right = (left + slope * bottom) * scale, (right + slope * bottom) * scale
            words.append(Word(text, left, right, baseline * scale, size * scale, False, True, shown))
    return Face(words, _PAGE_WIDTH, down * scale)


def _skew(lines: Sequence[Sequence[Rectangle]]) -> float:
    """How far the lines fall for each step across, on a page that lay askew in the scanner."""
    pairs = ((a, b) for boxes in lines for a, b in zip(boxes, boxes[3:], strict=False))
    return median([(b[3] - a[3]) / (b[0] - a[0]) for a, b in pairs if a[0] != b[0]] or [0])
