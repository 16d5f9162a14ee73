"""Which chunks a search may look at, and what it costs to know."""

import weakref

import numpy as np

from index.search import DEEP
from index.selection import SELECTION_BYTES, Catalog, Scope, overfetch


def test_a_deep_search_takes_the_shortcut_only_where_everything_is_allowed():
    def deep(share):
        return overfetch(np.arange, lambda ids: ids >= 0, share, DEEP)

    assert deep(1.0).tolist() == list(range(DEEP))
    assert deep(0.9) is None


def test_callers_who_see_the_same_documents_share_a_selection():
    catalog = Catalog(np.arange(4), np.arange(4))
    first = catalog.select(Scope(1, np.array([1, 2]), inverted=True))
    assert catalog.select(Scope(2, np.array([2, 1]), inverted=True)) is first
    assert first.ids.tolist() == [0, 3]
    assert catalog.select(Scope(1, np.array([1, 2]), inverted=False)).ids.tolist() == [1, 2]


def test_remembered_selections_are_bounded_in_bytes_and_the_latest_stay():
    catalog = Catalog(np.arange(1000), np.arange(1000))
    scopes = [Scope(1, np.array([hidden]), inverted=True) for hidden in range(100)]
    selections = [weakref.ref(catalog.select(scope)) for scope in scopes]
    assert sum(each().ids.nbytes for each in selections if each()) <= SELECTION_BYTES * 1000
    assert catalog.select(scopes[-2]) is selections[-2]()
