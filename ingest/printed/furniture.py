"""Which of a page's blocks are running headers, footers and page numbers?"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise

from ingest.printed.blocks import Block

# "Page 3 of 9" anywhere, or a number set apart at either end. "Invoice 1003" is neither, and is kept.
_PAGE_NUMBER = re.compile(
    r"\b(?:page|seite|página|pagina|p\.) ?(?P<named>\d{1,5})(?: ?(?:of|von|de|sur|/) ?\d+)?"
    r"|第 ?(?P<cjk>\d{1,5}) ?页"
    r"|(?:^|(?<=[|–—·•-] ))(?P<bare>\d{1,5})(?: ?(?:of|/) ?\d+)?(?:$|(?= [|–—·•-]))",
    re.IGNORECASE,
)
_ROMAN = re.compile(r"[ivx]{1,5}")
# What follows a label, or an amount. The number of a chapter or a section is neither.
_VALUE = re.compile(r"[:：].+|[$€£¥] ?\d[\d.,]*|\d[\d.,]* ?(?:[$€£¥]|(?:USD|EUR|GBP|CHF)\b)")
_MOST_CELLS = 3


def without_furniture(blocks: Sequence[Block]) -> list[Block]:
    """Drop page numbers, and what the margins merely repeat from the pages before."""
    pages_with_body = {block.page for block in blocks if not block.is_marginal}
    marginal = [
        block
        for block in blocks
        if block.is_marginal and block.page in pages_with_body and sum(map(bool, block.cells)) <= _MOST_CELLS
    ]
    # A page number rises with the page; any other number in a margin is content.
    offsets = Counter(
        _number(match) - block.page for block in marginal for match in _PAGE_NUMBER.finditer(block.text)
    )
    seen: defaultdict[str, list[Block]] = defaultdict(list)
    for block in marginal:
        text = block.text
        for match in _PAGE_NUMBER.finditer(block.text):
            offset = _number(match) - block.page
            if offset == 0 or offsets[offset] > 1:
                text = text.replace(match.group(), "", 1)
        seen["" if _ROMAN.fullmatch(text) else text.strip(" |–—·•-")].append(block)
    dropped = set(map(id, seen.pop("", ())))
    labels = Counter(map(_label, seen))
    taken = {(block.page, _height(block)) for repeats in seen.values() for block in repeats}
    for text, repeats in seen.items():
        if labels[_label(text)] > 1:
            continue  # A field whose value changes is content, also where the value happens to be the same.
        echoes = list(_echoes(repeats, taken))
        dropped.update(map(id, echoes))
        for block in repeats:
            block.is_running = bool(echoes)
    return [block for block in blocks if id(block) not in dropped]


def _echoes(repeats: Sequence[Block], taken: set[tuple[int, int]]) -> Iterator[Block]:
    """The appearances of a text that tell nothing new, as no other text has had its place since the last."""
    is_on_one_side = len(repeats) > 2 and len({block.page % 2 for block in repeats}) == 1
    for last, block in pairwise(repeats):
        between = range(last.page + 1, block.page)
        was_replaced = not is_on_one_side and any((page, _height(block)) in taken for page in between)
        if block.page > repeats[0].page and not was_replaced:
            yield block


def _label(text: str) -> str:
    return _VALUE.sub("#", text)


def _height(block: Block) -> int:
    """How far down its page it starts, in hundredths."""
    return round(100 * float(block.words[0, 3]))


def _number(match: re.Match[str]) -> int:
    return int(match["named"] or match["cjk"] or match["bare"])
