"""One suite for every vector backend, on enough vectors for each to use its approximate index."""

import threading
from concurrent.futures import CancelledError
from contextlib import closing, nullcontext
from dataclasses import replace

import faiss
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from citewell.store import generations
from citewell.store.database import Database
from evals.speed.gpu import compared
from evals.speed.recall import Truth
from index.selection import Catalog
from index.vectors import coded, faiss_index, gpu, postgres
from index.vectors.coded import Coded
from index.vectors.device import ChildDevice, LocalDevice
from index.vectors.faiss_index import FaissIndex, build_segment, read_segment
from index.vectors.gpu import Gpu

COUNT, DIMENSIONS = 12_000, 24
IDS = np.arange(1, COUNT + 1)
RANDOM = np.random.default_rng(0)
TOPICS = RANDOM.integers(40, size=COUNT)


def unit(vectors):
    return (vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)).astype(np.float32)


CENTRES = RANDOM.standard_normal((40, DIMENSIONS))
VECTORS = unit(CENTRES[TOPICS] + 0.7 * RANDOM.standard_normal((COUNT, DIMENSIONS)))
QUERIES = unit(CENTRES[:20] + 0.7 * RANDOM.standard_normal((20, DIMENSIONS)))


def selecting(ids, share):
    return replace(Catalog.of(ids, ids).everything, share=share)


EVERYTHING = selecting(IDS, 1.0)


@pytest.fixture(autouse=True, scope="module")
def early_graphs():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(faiss_index, "CODED_FROM", 4000)
        patch.setattr(coded, "BREADTH", 40)
        patch.setattr(coded, "SCANNED_UP_TO", 500)
        patch.setattr(gpu, "GPU_FROM", 100)
        patch.setattr(postgres, "SOUND_FROM", (0,))
        yield


def in_a_child(fault="pass"):
    """A child process whose device is the CPU. `fault` runs as it is given a segment of ours."""
    program = f"""
import os, sys, faiss
from index.vectors.device import LocalDevice, serve
def new_index(dimensions):
    print("FAISS prints warnings", flush=True)
    if dimensions == {DIMENSIONS}:
        {fault}
    return faiss.IndexFlatIP(dimensions)
serve(lambda: LocalDevice(new_index))"""
    return ChildDevice(["-c", program])


def settled(index, served, folder):
    while due := index.due_for_rebuild(served):
        index = index.swapping(due, build_segment(folder, index.still_served(due, served), threading.Event()))
    return index


@pytest.fixture(scope="module")
def segments(early_graphs, tmp_path_factory):
    """Two coded segments, and the latest additions beside them."""
    index = FaissIndex(DIMENSIONS)
    for rows in (slice(7000), slice(7000, -500)):
        index = settled(index.adding(IDS[rows], VECTORS[rows]), EVERYTHING, tmp_path_factory.mktemp("coded"))
    return index.adding(IDS[-500:], VECTORS[-500:]).segments


def stored(url, vectors):
    database = Database(url)
    recipe = generations.Recipe(model="m", revision="r", prompts={}, dimensions=vectors.shape[1], chunker="c")
    with database.system() as connection:
        connection.execute("INSERT INTO users (name) VALUES ('owner')")
        connection.execute("INSERT INTO collections (name, owner_id) VALUES ('main', 1)")
        connection.execute("ALTER TABLE vectors DROP CONSTRAINT vectors_chunk_id_fkey")
        generation = generations.create(connection, 1, recipe, "active")
        with connection.cursor().copy("COPY vectors FROM STDIN (FORMAT binary)") as copy:
            copy.set_types(["bigint", "bigint", "bytea", "vector"])
            for chunk_id, vector in enumerate(vectors, 1):
                copy.write_row((chunk_id, generation.id, b"", vector))
    assert postgres.build_graph(database, generation, threading.Event())
    return postgres.PostgresIndex(database, generation)


@pytest.fixture(scope="module")
def in_postgres(new_database):
    index = stored(new_database(), VECTORS)
    with closing(index.database):
        yield index


@pytest.fixture(
    scope="module",
    params=["faiss", "pgvector", "gpu logic on a cpu", pytest.param("cuda", marks=pytest.mark.gpu)],
)
def index(request, segments):
    if request.param == "pgvector":
        yield request.getfixturevalue("in_postgres")
    elif request.param == "faiss":
        yield FaissIndex(DIMENSIONS, None, segments)
    else:
        with closing(Gpu(ChildDevice() if request.param == "cuda" else in_a_child())) as device:
            yield FaissIndex(DIMENSIONS, device, segments)
            assert device.notice is None


def recall(index, selection, depth=100, **options):
    """Of the ten nearest; every page must be full, allowed and in order."""
    found = 0
    for query in QUERIES:
        ids = index.nearest(query, selection, depth, **options)
        assert len(set(ids)) == min(depth, len(selection.ids))
        assert selection.admits(ids).all()
        assert (np.diff(VECTORS[ids - 1] @ query) < 2e-3).all()
        truth = selection.ids[np.argsort(VECTORS[selection.ids - 1] @ -query)]
        # Half precision may swap the tenth and the eleventh.
        found += len(set(ids[:10]) & set(truth[:11]))
    return found / (10 * len(QUERIES))


@pytest.mark.parametrize("share", [1, 0.5, 0.1, 0.001])
def test_any_filter_gives_a_full_page_of_the_nearest(index, share):
    ids = np.sort(np.random.default_rng(1).choice(IDS, int(COUNT * share), replace=False))
    assert recall(index, selecting(ids, share)) >= 0.98


def test_a_filter_that_excludes_all_that_is_near_the_query_still_fills_the_page(index):
    ids = IDS[len(QUERIES) <= TOPICS]
    assert recall(index, selecting(ids, len(ids) / COUNT)) >= 0.98


def test_an_exact_search_misses_nothing(index):
    assert recall(index, EVERYTHING, exact=True) == 1


def test_a_deep_search_gives_a_full_page_of_the_nearest(index):
    assert recall(index, EVERYTHING, depth=1000) >= 0.98


def test_a_page_can_be_longer_than_a_gpu_or_a_graph_gives(index):
    assert len(index.nearest(QUERIES[0], EVERYTHING, 3000)) == 3000


def test_nothing_selected_is_nothing_found(index):
    assert len(index.nearest(QUERIES[0], selecting(IDS[:0], 0.0), 10)) == 0


def test_vectors_come_back_in_order_of_id_without_the_unknown(index):
    ids, vectors = index.vectors(np.array([COUNT, COUNT + 7, 3]))
    assert ids.tolist() == [3, COUNT]
    assert np.allclose(vectors, VECTORS[ids - 1], atol=1e-3)


def test_pgvector_fills_the_page_after_half_is_deleted(in_postgres):
    with in_postgres.database.system() as connection:
        connection.execute("CREATE TABLE aside AS SELECT * FROM vectors WHERE chunk_id % 2 = 0")
        connection.execute("DELETE FROM vectors WHERE chunk_id % 2 = 0")
    try:
        assert recall(in_postgres, selecting(IDS[::2], 1.0)) >= 0.98
        assert recall(in_postgres, selecting(IDS[::1000], 0.002)) >= 0.98
    finally:
        with in_postgres.database.system() as connection:
            connection.execute("INSERT INTO vectors SELECT * FROM aside")


def test_pgvector_s_planner_chooses_the_graph(in_postgres, monkeypatch):
    with in_postgres.database.system() as connection:
        monkeypatch.setattr(in_postgres.database, "system", lambda: nullcontext(connection))
        scans = "SELECT pg_stat_get_xact_numscans('vectors_graph_1'::regclass)"
        [(before,)] = connection.execute(scans)
        in_postgres.nearest(QUERIES[0], EVERYTHING, 100)
        assert connection.execute(scans).fetchone()[0] > before


def test_pgvector_indexes_the_widest_vectors_and_drops_a_graph_with_no_generation(database_url):
    vectors = unit(np.random.default_rng(2).standard_normal((20, 4000)))
    index = stored(database_url, vectors)
    with closing(index.database):
        assert index._walk(vectors[4], 3)[0] == 5
        with index.database.system() as connection:
            connection.execute("DELETE FROM generations")
            other = generations.create(connection, 1, index.generation.recipe, "active")
        postgres.build_graph(index.database, other, threading.Event())
        with index.database.system() as connection:
            graphs = connection.execute(
                "SELECT indexname FROM pg_indexes WHERE indexdef LIKE '%hnsw%'"
            ).fetchall()
    assert graphs == [(f"vectors_graph_{other.id}",)]


def test_a_pgvector_that_can_corrupt_a_graph_keeps_none_and_scans(database_url, monkeypatch):
    index = stored(database_url, VECTORS[:200])
    with closing(index.database):
        monkeypatch.setattr(postgres, "SOUND_FROM", (99,))
        monkeypatch.setattr(postgres, "GRAPH_FROM", 100)
        assert postgres.build_graph(index.database, index.generation, threading.Event())
        with index.database.system() as connection:
            assert not connection.execute("SELECT FROM pg_indexes WHERE indexdef LIKE '%hnsw%'").rowcount
        assert recall(index, selecting(IDS[:200], 1.0)) == 1


def test_a_coded_segment_comes_back_from_its_file_and_outlives_it(tmp_path):
    vectors = unit(RANDOM.standard_normal((4000, 25)))
    built = build_segment(tmp_path, [(IDS[:4000], vectors)], threading.Event())
    read = read_segment(built.ids, path := built.save(tmp_path))
    del built
    assert list(tmp_path.iterdir()) == [path]
    path.unlink()
    assert FaissIndex(25, None, (read,)).nearest(vectors[7], EVERYTHING, 10)[0] == 8


def test_a_segment_that_is_cancelled_or_never_saved_leaves_no_file(tmp_path):
    stop = threading.Event()
    build_segment(tmp_path, [(IDS[:4000], VECTORS[:4000])], stop)
    stop.set()
    with pytest.raises(CancelledError):
        build_segment(tmp_path, [(IDS[:4000], VECTORS[:4000])], stop)
    assert not list(tmp_path.iterdir())


def test_faiss_codes_a_segment_by_size_and_rebuilds_without_what_was_deleted(segments, tmp_path):
    assert [isinstance(segment, Coded) for segment in segments] == [True, True, False]
    kept = selecting(IDS[::4], 1.0)
    index = settled(FaissIndex(DIMENSIONS, None, segments), kept, tmp_path)
    assert sum(len(segment.ids) for segment in index.segments) == len(kept.ids)
    assert not any(isinstance(segment, Coded) for segment in index.segments)
    assert recall(index, kept) == 1


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.lists(st.integers(1, 60), max_size=30), st.randoms(use_true_random=True))
def test_faiss_holds_each_added_vector_once_in_few_segments(sizes, random):
    ids = np.array(random.sample(range(1, COUNT), sum(sizes)), np.int64)
    index = FaissIndex(DIMENSIONS)
    for batch in map(np.sort, np.split(ids, np.cumsum(sizes, dtype=int))):
        index = index.adding(batch, VECTORS[batch - 1])
    held, vectors = index.vectors(IDS)
    assert held.tolist() == sorted(ids)
    assert np.allclose(vectors, VECTORS[held - 1], atol=1e-3)
    assert sum(len(segment.ids) for segment in index.segments) == len(ids)
    assert len(index.segments) <= len(ids).bit_length()


class Watched(faiss.IndexFlatIP):
    """A CPU index that notes how it is used, waits to be let go, and can run out of memory."""

    calls, go, full = [], threading.Event(), False

    def search(self, queries, k):
        assert Watched.go.wait(60)
        if Watched.full:
            raise RuntimeError("cudaMalloc error out of memory")
        Watched.calls.append((threading.get_ident(), len(queries), k))
        return super().search(queries, k)


def test_one_thread_owns_the_gpu_and_batches_the_waiting_queries(segments, monkeypatch):
    Watched.go.set()
    with closing(Gpu(LocalDevice(Watched))) as device:
        monkeypatch.setattr(Watched, "calls", [])
        Watched.go.clear()
        asked = [device._ask(segments[0], query, 10 + place) for place, query in enumerate(QUERIES)]
        Watched.go.set()
        for place, (query, rows) in enumerate(zip(QUERIES, asked, strict=True)):
            assert len(rows.result()) == 10 + place
            assert rows.result()[0] == np.argmax(VECTORS[segments[0].ids - 1] @ query)
    threads, sizes, _ = zip(*Watched.calls, strict=True)
    assert len(set(threads) - {threading.get_ident()}) == 1
    assert len(sizes) <= 2


def test_a_gpu_that_runs_out_of_memory_hands_back_to_the_cpu_and_says_so(segments, monkeypatch):
    Watched.go.set()
    with closing(Gpu(LocalDevice(Watched))) as device:
        index = FaissIndex(DIMENSIONS, device, segments)
        assert index.backend == "faiss-gpu"
        monkeypatch.setattr(Watched, "full", True)
        assert recall(index, EVERYTHING) >= 0.98
        assert index.backend == "faiss"
        assert "out of memory" in device.notice


def test_the_benchmark_compares_a_device_with_the_cpu_and_with_its_bandwidth(tmp_path):
    truth = Truth(list(map(str, QUERIES)), QUERIES, np.argsort(-QUERIES @ VECTORS.T)[:, :10] + 1)
    measured = compared(LocalDevice(faiss.IndexFlatIP), 1e9, tmp_path, [(IDS, VECTORS)], truth)
    figures = {figure.name: figure.value for figure in measured}
    assert min(figures["CPU, recall@10"], figures["GPU, recall@10"]) >= 0.97
    share = VECTORS.nbytes / 2 / figures["GPU, median"] / 1e6
    assert figures["The share of it that one search reaches"] == pytest.approx(share)


def test_a_gpu_that_disagrees_with_the_cpu_is_not_used():
    with closing(Gpu(LocalDevice(lambda dimensions: faiss.IndexLSH(dimensions, 16)))) as device:
        assert "differ from the CPU" in device.notice


def test_a_gpu_that_aborts_its_process_hands_back_to_the_cpu_with_its_last_words(segments):
    with closing(
        Gpu(in_a_child("os.write(2, b'Faiss assertion failed: CUDA error 2'); os.abort()"))
    ) as device:
        index = FaissIndex(DIMENSIONS, device, segments)
        assert index.backend == "faiss-gpu"
        assert recall(index, EVERYTHING) >= 0.98
        assert index.backend == "faiss"
        assert device.notice.endswith("CPU: Faiss assertion failed: CUDA error 2")


def test_a_gpu_that_dies_at_the_start_is_not_used():
    with closing(Gpu(ChildDevice(["-c", "import os; os.abort()"]))) as device:
        assert "Abort" in device.notice
