"""How evidence is combined, on pools small enough to reason about."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from index.fusion import DEPTH, Pool, Space, fuse


def pool_of(vectors, query, bm25, documents=None, exact=None):
    ids = np.arange(len(vectors))
    vectors = (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32)
    space = Space(query.astype(np.float32), ids, vectors, 1.0)
    return Pool(
        ids, ids if documents is None else documents, bm25, 0 * ids if exact is None else exact, [space]
    )


def test_likeness_to_good_hits_lifts_a_chunk_unless_they_are_its_own_document():
    """Rows 0 to 5 match the words. Rows 6 and 7 match them less, and only 6 is like the first six."""
    vectors, bm25 = np.eye(DEPTH + 1)[:DEPTH], np.full(DEPTH, np.nan)
    vectors[:7, 0] += 3
    bm25[:6], bm25[6:8] = 10, 4
    query = np.eye(DEPTH + 1)[-1]
    apart = fuse(pool_of(vectors, query, bm25), "hybrid")
    together = fuse(pool_of(vectors, query, bm25, np.maximum(np.arange(DEPTH), 6)), "hybrid")
    assert apart[6] > together[6] > together[7]


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.sampled_from([1, 2, 6, DEPTH, 5 * DEPTH]), st.sampled_from([0, 0.5, 1]), st.integers(0, 1000))
def test_scores_run_from_0_to_1_and_exact_matches_go_first(size, matched, seed):
    random = np.random.default_rng(seed)
    bm25 = np.where(random.random(size) < matched, 20 * random.random(size), np.nan)
    exact = (bm25 > 19).astype(np.int64)
    vectors, documents = random.standard_normal((size, 8)), random.integers(3, size=size)
    scores = fuse(pool_of(vectors, np.eye(8)[0], bm25, documents, exact), "hybrid")
    assert ((scores >= 0) & (scores <= 1 + 1e-6)).all()
    assert scores[exact == 1].min(initial=1) >= scores[exact == 0].max(initial=0) - 1e-6
