"""Which chunks a search may look at, and what it costs to know."""

import weakref

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from index.search import DEEP
from index.selection import SELECTION_BYTES, Catalog, Scope, overfetch


def test_a_deep_search_takes_the_shortcut_only_where_everything_is_allowed():
    def deep(share):
        return overfetch(np.arange, lambda ids: ids >= 0, share, DEEP)

    assert deep(1.0).tolist() == list(range(DEEP))
    assert deep(0.9) is None


def test_callers_who_see_the_same_documents_share_a_selection():
    catalog = Catalog.of(np.arange(4), np.arange(4))
    first = catalog.select(Scope(1, np.array([1, 2]), inverted=True))
    assert catalog.select(Scope(2, np.array([2, 1]), inverted=True)) is first
    assert first.ids.tolist() == [0, 3]
    assert catalog.select(Scope(1, np.array([1, 2]), inverted=False)).ids.tolist() == [1, 2]


def test_remembered_selections_are_bounded_in_bytes_and_the_latest_stay():
    catalog = Catalog.of(np.arange(1000), np.arange(1000))
    scopes = [Scope(1, np.array([hidden]), inverted=True) for hidden in range(100)]
    selections = [weakref.ref(catalog.select(scope)) for scope in scopes]
    assert sum(each().documents.nbytes for each in selections if each()) <= SELECTION_BYTES * 1000
    assert catalog.select(scopes[-2]) is selections[-2]()


CHUNKS = st.dictionaries(st.integers(1, 40), st.integers(1, 4))


def catalog_of(chunks):
    return Catalog.of(*np.array(sorted(chunks.items()), np.int64).reshape(-1, 2).T)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(CHUNKS, CHUNKS, st.sets(st.integers(1, 4)), st.sets(st.integers(1, 4)), st.booleans())
def test_runs_behave_as_a_table_from_chunks_to_documents(old, fresh, changed, keys, inverted):
    # A chunk never moves to another document.
    new = {chunk: key for chunk, key in fresh.items() if key in changed and old.get(chunk, key) == key}
    chunks = {chunk: key for chunk, key in old.items() if key not in changed} | new
    catalog = catalog_of(old).replacing(np.array(list(changed), np.int64), catalog_of(new))
    differing = {key for _, key in old.items() ^ chunks.items()}
    assert set(catalog_of(old).part(np.array(list(changed))).differences(catalog_of(new))) == differing
    selection = catalog.select(Scope(1, np.array(list(keys), np.int64), inverted))
    expected = sorted(chunk for chunk, key in chunks.items() if (key in keys) != inverted)
    assert selection.ids.tolist() == selection.spread(99).tolist() == expected
    assert np.flatnonzero(selection.admits(np.arange(45))).tolist() == expected
    assert catalog.documents_of(selection.ids).tolist() == [chunks[chunk] for chunk in expected]
