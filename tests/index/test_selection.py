"""Which chunks a search may look at, and what it costs to know."""

import numpy as np

from index.search import DEEP
from index.selection import overfetch


def test_a_deep_search_takes_the_shortcut_only_where_everything_is_allowed():
    def deep(share):
        return overfetch(np.arange, lambda ids: ids >= 0, share, DEEP)

    assert deep(1.0).tolist() == list(range(DEEP))
    assert deep(0.9) is None
