"""Which of a page's blocks are running headers, footers and page numbers?"""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence

from ingest.printed.blocks import Block

# "Page 3 of 9" anywhere, or a number set apart at either end. "Invoice 1003" is neither, and is kept.
_PAGE_NUMBER = re.compile(
    r"\b(?:page|seite|página|pagina|p\.) ?(?P<named>\d{1,5})(?: ?(?:of|von|de|sur|/) ?\d+)?"
    r"|第 ?(?P<cjk>\d{1,5}) ?页"
    r"|(?:^|(?<=[|–—·•-] ))(?P<bare>\d{1,5})(?: ?(?:of|/) ?\d+)?(?:$|(?= [|–—·•-]))",
    re.IGNORECASE,
)
_ROMAN = re.compile(r"[ivx]{1,5}")
_MOST_CELLS = 3


def without_furniture(blocks: Sequence[Block]) -> list[Block]:
    """Drop page numbers, and all but the first appearance of what is repeated in the margins."""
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
    dropped: set[int] = set()
    for text, repeats in seen.items():
        dropped.update(id(block) for block in repeats if not text or block.page > repeats[0].page)
        repeats[0].is_running = repeats[-1].page > repeats[0].page
    return [block for block in blocks if id(block) not in dropped]


def _number(match: re.Match[str]) -> int:
    return int(match["named"] or match["cjk"] or match["bare"])
