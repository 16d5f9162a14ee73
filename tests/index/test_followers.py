"""The indexes are disposable: whatever happens to them, they come back from Postgres."""

import errno
import shutil
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor, as_completed
from unittest.mock import Mock

import pytest

from citewell.errors import Unavailable
from citewell.store import collections, documents
from index import sources
from index.follower import Follower
from index.followers import MAX_WAITING
from index.vectors import faiss_index
from index.vectors.faiss_index import FaissIndex
from workers.steps import parse

TEXTS = {"lease": "The tenant must give notice.", "pets": "Dogs are welcome in the office."}


def folders(library):
    return list((library.settings.home / "indexes").glob("*/*/keywords"))


def restart(library):
    library.searcher.close()
    library.searcher = library.open_searcher()


def assert_whole(library, expected):
    assert sorted(library.names("anything", mode="vector")) == expected
    assert sorted(library.names("tenant dogs train", mode="keyword")) == expected


@pytest.fixture
def reads(monkeypatch):
    """The chunks whose text and vectors were read from Postgres."""
    seen = {"texts": [], "vectors": []}
    for name, ids_read in seen.items():

        def spy(database, ids, *rest, read=getattr(sources, name), ids_read=ids_read):  # noqa: B008
            ids_read.extend(ids)
            return read(database, ids, *rest)

        monkeypatch.setattr(sources, name, spy)
    return seen


def test_a_restart_reads_only_what_changed_since_its_snapshot(library, request):
    ids = library.add(TEXTS)
    library.search("tenant")
    library.searcher.close()
    library.add({"travel": "Train tickets are refunded."})
    documents.delete(library.database, library.owner, ids["pets"])
    reads = request.getfixturevalue("reads")
    restart(library)
    assert library.names("train dogs", mode="keyword") == ["travel"]
    assert [len(reads["texts"]), len(reads["vectors"])] == [1, 1]
    assert_whole(library, ["lease", "travel"])


def test_a_crash_after_the_snapshot_indexes_nothing_twice(library):
    library.add(TEXTS)
    library.search("tenant")
    restart(library)
    state = folders(library)[0].with_name("state.npz")
    older = state.read_bytes()
    library.add({"travel": "Train tickets are refunded."})
    assert library.names("train", mode="keyword") == ["travel"]
    library.searcher.close()
    state.write_bytes(older)
    restart(library)
    assert_whole(library, ["lease", "pets", "travel"])
    [source] = sources.named(library.database, library.owner, ["main"])
    assert library.searcher._followers.view(source).keywords.searcher.num_docs == 3


@pytest.mark.parametrize("pattern", ["*.crc*", "state.npz", "keywords/*.idx", "keywords/meta.json"])
def test_a_damaged_file_is_noticed_and_rebuilt(library, pattern, caplog):
    library.add(TEXTS)
    library.search("tenant")
    library.searcher.close()
    for path in folders(library)[0].parent.glob(pattern):
        content = path.read_bytes()
        path.write_bytes(content[:4] + bytes(255 - byte for byte in content[4:40]) + content[40:])
    restart(library)
    assert_whole(library, ["lease", "pets"])
    assert "damaged" in caplog.text or "rebuilt" in caplog.text


@pytest.mark.parametrize("part", ["", "*/*/keywords"])
def test_the_folders_can_be_deleted_while_running(library, part):
    library.add(TEXTS)
    library.search("tenant")
    root = library.settings.home / "indexes"
    shutil.rmtree(next(root.glob(part)) if part else root, ignore_errors=True)
    assert_whole(library, ["lease", "pets"])
    library.add({"travel": "Train tickets are refunded."})
    assert_whole(library, ["lease", "pets", "travel"])
    assert folders(library)


def test_a_new_epoch_discards_the_old_indexes(library):
    library.add(TEXTS)
    library.search("tenant")
    [old] = folders(library)
    # A restore can bring other text under the same ids and change numbers.
    library.sql("UPDATE chunks SET text = replace(text, 'Dogs', 'Cats')")
    library.sql("UPDATE installation SET epoch = gen_random_uuid()")
    assert library.names("cats", mode="keyword") == ["pets"]
    library.eventually(lambda: not old.exists())


def test_a_deleted_collection_s_folder_goes_too(library):
    library.add(TEXTS)
    library.search("tenant")
    collections.delete(library.database, library.owner, "main")
    library.eventually(lambda: not folders(library))


def test_changes_are_followed_with_no_search(library):
    library.search("anything")
    library.add(TEXTS)
    [follower] = library.searcher._followers._followers.values()
    library.eventually(lambda: follower.view.catalog.count == 2)


def test_lag_counts_the_changes_not_yet_followed(library, monkeypatch):
    library.add({"first": "A first note."})
    library.search("note")
    assert library.searcher.lag() == 0
    with monkeypatch.context() as patch:
        patch.setattr(Follower, "follow", lambda *_: None)
        library.add({"second": "A second note."})
        assert library.searcher.lag() > 0
    library.search("note")
    assert library.searcher.lag() == 0


def test_two_replicas_keep_their_own_folders_and_see_each_write_at_once(library):
    other = library.open_searcher()

    def write_and_find(number):
        library.add({f"note {number}": f"The password is swordfish{number}."})
        library.eventually(
            lambda: (
                library.sql("SELECT status FROM documents WHERE name = %s", f"note {number}") == [("ready",)]
            )
        )
        return [library.names(f"swordfish{number}", searcher=s, k=1) for s in (library.searcher, other)]

    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(write_and_find, range(12)))
    assert found == [[[f"note {number}"]] * 2 for number in range(12)]
    assert len({path.parents[1] for path in folders(library)}) == 2


def test_idle_collections_leave_memory_and_come_back(library):
    library.searcher.close()
    library.searcher = library.open_searcher(index_memory_mb=5)
    names = [f"team {number}" for number in range(5)]
    for name in names:
        library.collection(name)
        library.add({name: f"The notes of {name}."}, name)
    for name in names * 2:
        assert library.names("notes", among=[name]) == [name]
    followers = library.searcher._followers._followers.values()
    library.eventually(lambda: sum(follower.view is not None for follower in followers) == 2)


def follower_of(library, name="main"):
    [source] = sources.named(library.database, library.owner, [name])
    return library.searcher._followers._follower(source)


def test_a_change_does_not_load_a_collection_that_left_memory(library):
    library.add(TEXTS)
    library.search("tenant")
    follower = follower_of(library)
    follower.unload()
    follower.join()
    library.add({"travel": "Train tickets are refunded."})
    library.searcher._followers._poll({})
    follower.join()
    assert follower.view is None
    assert_whole(library, ["lease", "pets", "travel"])


@pytest.mark.parametrize("queued", [True, False], ids=["queued", "running"])
def test_unloading_frees_the_segments_of_an_unfinished_rebuild(library, monkeypatch, queued):
    library.add(TEXTS)
    release, started = threading.Event(), threading.Event()

    def rebuild(_folder, _parts, stop):
        started.set()
        stop.wait(300)

    monkeypatch.setattr(faiss_index, "build_segment", rebuild)
    monkeypatch.setattr(FaissIndex, "due_for_rebuild", lambda index, _: list(index.segments))
    if queued:
        library.searcher._followers._around.builder.submit(release.wait)
    try:
        library.search("tenant", mode="keyword")
        follower = follower_of(library)
        library.eventually(lambda: follower._replica.rebuilding and (queued or started.is_set()))
        segment = weakref.ref(follower.view.vectors.segments[0])
        follower.unload()
        library.eventually(lambda: segment() is None)
        assert started.is_set() != queued
    finally:
        release.set()


def test_pgvector_serves_while_faiss_loads_and_where_memory_is_short(library, monkeypatch):
    library.add({f"note {number}": f"Note {number}." for number in range(30)})
    library.searcher.close()
    shutil.rmtree(library.settings.home / "indexes")
    monkeypatch.setattr("index.replica.Replica.fetch_vectors", lambda _: None)
    restart(library)
    cold = library.search("note 7", mode="vector")
    assert (cold.backend, cold.notices) == (
        "pgvector",
        ("FAISS is still loading, so pgvector served this search.",),
    )
    monkeypatch.undo()
    library.eventually(lambda: library.search("note").backend == "faiss")
    assert library.names("note 7", mode="vector")[0] == cold.passages[0].document_name == "note 7"

    monkeypatch.setattr("index.selection.SELECTION_BYTES", 1 << 20)
    short = library.search("note 7", searcher=library.open_searcher(index_memory_mb=10))
    assert short.backend == "pgvector"
    assert "CITEWELL_INDEX_MEMORY_MB" in short.notices[0]


def test_a_large_collection_is_coded_as_it_is_read_and_a_full_disk_only_delays_that(library, monkeypatch):
    library.add({f"note {number}": f"Note {number}." for number in range(50)})
    library.searcher.close()
    shutil.rmtree(library.settings.home / "indexes")
    for name, value in {
        "sources.BATCH": 8,
        "replica.STREAMED_BYTES": 10 * 2 * 384,
        "replica.RETRY_SECONDS": 0,
        "vectors.faiss_index.CODED_FROM": 16,
        "vectors.faiss_index.MAX_SEGMENT": 24,
    }.items():
        monkeypatch.setattr(f"index.{name}", value)
    with monkeypatch.context() as full:
        full.setattr("index.vectors.coded._write", write := Mock(side_effect=OSError(errno.ENOSPC, "Full")))
        restart(library)
        library.eventually(lambda: library.names("note 7", k=1) == ["note 7"] and write.call_count > 1)
    library.eventually(lambda: library.search("note").backend == "faiss")
    for _ in range(2):
        assert len(set(library.names("note", mode="vector", k=60))) == 50
        assert [len(segment.ids) for segment in follower_of(library).view.vectors.segments] == [24, 24, 2]
        restart(library)


def test_the_folder_of_an_earlier_release_is_rebuilt_with_no_warning(library, monkeypatch, caplog):
    with monkeypatch.context() as earlier:
        earlier.setattr("index.snapshot.FORMAT", 2)
        library.add(TEXTS)
        library.search("tenant")
        library.searcher.close()
    (old := folders(library)[0].with_name("old")).touch()
    restart(library)
    assert_whole(library, ["lease", "pets"])
    assert not old.exists()
    assert not [record for record in caplog.records if record.levelname == "WARNING"]


@pytest.fixture
def slow_build(library, monkeypatch):
    """No index is built until this event is set."""
    release, read = threading.Event(), sources.changes_since
    monkeypatch.setattr(sources, "changes_since", lambda *given: release.wait(120) and read(*given))
    library.add(TEXTS, steps=[parse])
    yield release
    release.set()


def test_only_a_few_searches_wait_for_a_build(library, slow_build, monkeypatch):
    monkeypatch.setattr("index.follower.CATCH_UP_SECONDS", 0)
    with ThreadPoolExecutor(MAX_WAITING + 2) as pool:
        searches = as_completed(
            [pool.submit(library.names, "tenant", mode="keyword") for _ in range(MAX_WAITING + 2)]
        )
        refused = [next(searches).exception() for _ in range(2)]
        slow_build.set()
        assert [search.result() for search in searches] == [["lease"]] * MAX_WAITING
    assert [(type(error), error.code) for error in refused] == [(Unavailable, "index_building")] * 2


def test_any_number_of_searches_wait_for_a_catch_up(library, slow_build, monkeypatch):
    monkeypatch.setattr("index.follower.CATCH_UP_SECONDS", 120)
    follower, crowd = follower_of(library), 2 * MAX_WAITING
    with ThreadPoolExecutor(crowd) as pool:
        searches = [pool.submit(library.names, "tenant", mode="keyword") for _ in range(crowd)]
        library.eventually(lambda: len(follower._state._waiters) + sum(s.done() for s in searches) >= crowd)
        slow_build.set()
        assert [search.result() for search in searches] == [["lease"]] * crowd
