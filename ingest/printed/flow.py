"""How do the blocks of all pages become one text, with headings, and with no sentence broken?"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import takewhile

from ingest.draft import Draft
from ingest.headers import ROWS_EXAMINED, find_header
from ingest.printed.blocks import BREAK_HYPHEN, FINISHED, ITEM, Block, joint
from ingest.printed.furniture import without_furniture
from ingest.printed.hyphens import Hyphens
from ingest.printed.lines import BULLETS
from ingest.titles import is_title_like

# The smallest step between type sizes in common templates is from 10 to 11 points or 11 to 12.
_LARGER, _SMALLER = 1.12, 0.93
_MOST_HEADING_LINES = 3
_LONGEST_PLAIN_HEADING = 80
# How many footnotes and margin lines may stand between the two parts of a sentence.
_MOST_ASIDES = 20
_NUMBERED = re.compile(r"(?:(?:Section|Article|SECTION|ARTICLE|§) ?)?(\d{1,2}(?:\.\d{1,2})*)\.? +(?=[^\W\d])")
_WORD = re.compile(r"[^\W\d]{3}|[\u2e80-\u9fff]{2}")


def write_pages(blocks: Sequence[Block], draft: Draft) -> None:
    """Write the blocks, which are in page order. The title is the largest heading of the first page."""
    blocks = without_furniture(blocks)
    if not blocks:
        return
    sizes: Counter[float] = Counter()
    for block in blocks:
        sizes[round(block.size, 1)] += len(block.text)
    body_size = sizes.most_common(1)[0][0]
    hyphens = Hyphens(blocks)
    ordered = list(_with_sentences_whole(blocks, body_size))
    for at, (block, _) in enumerate(ordered):
        is_continued = at + 1 < len(ordered) and ordered[at + 1][1] is not None
        hyphens.resolve(block, ordered[at + 1][0].text if is_continued else "")
    _write(ordered, body_size, draft)
    draft.title = _title([block for block in blocks if block.page == blocks[0].page], body_size)


def _write(ordered: Sequence[tuple[Block, str | None]], body_size: float, draft: Draft) -> None:
    previous: Block | None = None
    for at, (block, gap) in enumerate(ordered):
        draft.page = block.page
        if block.is_running and not _level(block, body_size):
            draft.write(block.text, "margin", words=block.words)
            continue
        if block.cells:
            if not (is_continued := previous is not None and _same_table(previous, block)):
                rows = list(
                    takewhile(lambda row: row.cells, (b for b, _ in ordered[at : at + ROWS_EXAMINED]))
                )
                header = find_header([row.cells for row in rows])
                draft.begin_table("" if header is None else rows[header].text)
            draft.write(block.text, "table", gap="\n" if is_continued else "\n\n", words=block.words)
        elif gap is None and (level := _level(block, body_size)):
            draft.enter(block.text, level)
            draft.write(block.text, "heading", words=block.words)
        else:
            draft.write(block.text, gap="\n\n" if gap is None else gap, words=block.words)
        previous = block


def _same_table(above: Block, row: Block) -> bool:
    """A table goes on after a space or on the next page, unless its width changes or it has a new header."""
    is_alike = len(above.cells) == len(row.cells) and row.is_bold <= above.is_bold
    return bool(above.cells) and (is_alike or not row.opens_table)


def _level(block: Block, body_size: float) -> int | None:
    """For a heading, a number that is lower the higher its rank: by size, then by its clause number."""
    text = block.text
    if block.cells or block.line_count > _MOST_HEADING_LINES or not _WORD.search(text) or "@" in text:
        return None
    if not is_title_like(text) or text[0].islower() or text[0] in BULLETS or text.count(",") > 2:
        return None
    number = _NUMBERED.match(text)
    is_marked = block.is_bold or (number is not None and text.isupper())
    is_plain = is_marked and len(text) <= _LONGEST_PLAIN_HEADING and block.size >= _SMALLER * body_size
    if not is_plain and block.size < _LARGER * body_size:
        return None
    return 10 * max(1, 1000 - round(10 * block.size / body_size)) + (number[1].count(".") if number else 5)


def _title(first_page: Sequence[Block], body_size: float) -> str:
    headings = [block for block in first_page if _level(block, body_size)]
    largest = max(headings, key=lambda block: round(block.size), default=None)
    if largest and not _NUMBERED.match(largest.text):
        return largest.text
    first = first_page[0]
    return first.text if first.line_count == 1 and not first.cells and is_title_like(first.text) else ""


def _with_sentences_whole(blocks: Sequence[Block], body_size: float) -> Iterator[tuple[Block, str | None]]:
    """Each block, and if it goes on with the sentence before it, the joint between them.

    Footnotes and footers that stand in the way of such a sentence are put after its paragraph.
    """
    asides: list[Block] = []
    at, gap = 0, None
    while at < len(blocks):
        block = blocks[at]
        yield block, gap
        rest = _rest_of(block, blocks[at + 1 : at + 1 + _MOST_ASIDES], body_size)
        if rest is None:
            yield from ((aside, None) for aside in asides)
            asides, at, gap = [], at + 1, None
        else:
            asides += blocks[at + 1 : at + 1 + rest]
            at += 1 + rest
            gap = joint(block.text, blocks[at].text)
            if block.text.endswith("-") and not gap:
                block.text = block.text[:-1] + BREAK_HYPHEN


def _rest_of(block: Block, following: Sequence[Block], body_size: float) -> int | None:
    """The position of the block, in another column or on the next page, that finishes this one."""
    if block.cells or block.is_running or FINISHED.search(block.text) or _level(block, body_size):
        return None
    for at, other in enumerate(following):
        runs_on = other.text[0].islower() and not other.is_running
        is_alike = not other.cells and _SMALLER * other.size < block.size and not ITEM.match(other.text)
        if other.size < _SMALLER * block.size or (other.is_marginal and not (runs_on and is_alike)):
            continue
        is_elsewhere = other.page == block.page + 1 or (
            other.page == block.page and other.column != block.column
        )
        was_cut = block.fills_last_line and not block.is_marginal and not _level(other, body_size)
        return at if is_elsewhere and is_alike and (runs_on or was_cut) else None
    return None
