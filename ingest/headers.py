"""Which row of a table names its columns?"""

import re
from collections.abc import Sequence

# Titles and notes above a table seldom take more rows, and the table's width shows within as many again.
ROWS_EXAMINED = 40

FIGURE = re.compile(r"[\d\W_]*\d[\d\W_]*")
_YEAR = re.compile(r"(?:19|20)\d\d")


def find_header(rows: Sequence[Sequence[str]]) -> int | None:
    """The position of the first row that spans most of the table, provided that it holds names."""
    filled = [[cell.strip() for cell in row if cell.strip()] for row in rows[:ROWS_EXAMINED]]
    width = max(map(len, filled), default=0)
    for position, cells in enumerate(filled[:-1]):
        # A table of two columns may leave its corner empty.
        has_corner = (
            len(cells) == width - 1 > 0 and not rows[position][0].strip() and rows[position][1].strip()
        )
        if len(cells) > 0.6 * width or has_corner:
            values = [cell for cell in cells if FIGURE.fullmatch(cell)]
            are_years = len(values) > 1 and all(map(_YEAR.fullmatch, values))
            return position if are_years or 4 * len(values) < len(cells) else None
    return None
