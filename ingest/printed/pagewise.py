"""What becomes of a file of which only some pages can be read?"""

from collections import defaultdict
from collections.abc import Sequence

from PIL import Image

from citewell.errors import Unreadable
from ingest.draft import Draft
from ingest.failures import as_warning, numbered
from ingest.printed.blocks import Block, blocks_of
from ingest.printed.flow import write_pages
from ingest.printed.lines import Face
from ingest.printed.ocr import recognise
from ingest.readers import Source


class Pages:
    """Gathers a file's pages, and for each kind of trouble, the numbers of the pages that had it."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._blocks: list[Block] = []
        self._troubles: defaultdict[str, list[int]] = defaultdict(list)
        self._failure: Unreadable | None = None

    def add(self, number: int, faces: Sequence[Face]) -> None:
        self._blocks += blocks_of(faces, number)

    def add_scan(self, number: int, picture: Image.Image, typed: Sequence[Face] = ()) -> None:
        """Read the page by OCR. Its `typed` text is exact, so it is kept unless OCR finds much more."""
        try:
            scan = recognise(picture, self._source)
        except Unreadable as failure:
            self.add_failure(number, failure)
            self.add(number, typed)
            return
        is_better = _letters(scan.faces) > 1.5 * _letters(typed)
        self.add(number, scan.faces if is_better else typed)
        if is_better and scan.is_doubtful:
            trouble = "OCR was unsure of much of the text. Check the scan and CITEWELL_OCR_LANGUAGES."
            self._troubles[trouble].append(number)
        elif not is_better and not typed:
            self._troubles["OCR found no text."].append(number)

    def add_failure(self, number: int, failure: Unreadable) -> None:
        self._failure = self._failure or failure
        self._troubles[as_warning(failure)].append(number)

    def write(self, draft: Draft) -> None:
        if self._failure and not self._blocks:
            raise self._failure
        write_pages(self._blocks, draft)
        draft.warnings += (
            f"{numbered('Page', numbers)}: {trouble}" for trouble, numbers in self._troubles.items()
        )


def _letters(faces: Sequence[Face]) -> int:
    return sum(len(word.text) for face in faces for word in face.words)
