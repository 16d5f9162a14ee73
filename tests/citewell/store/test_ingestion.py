from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from citewell.errors import Unreadable
from citewell.store import documents, ingestion, jobs, uploads, versions


def state(store, caller, document):
    document = documents.get(store.database, caller, document.id)
    return document.status, document.version, document.serving_version


def fail(store, kind):
    lease = store.claim(kind)
    with store.database.system() as connection:
        ingestion.mark_failed(connection, lease, lease.jobs[0], Unreadable("It is damaged.", code="damaged"))


def test_a_new_document_is_served_once_parsed_and_a_replacement_only_once_ready(store, owner):
    document = store.upload(owner, "a", "one")
    assert state(store, owner, document) == ("queued", 1, None)
    store.parse()
    assert state(store, owner, document) == ("embedding", 1, 1)
    store.embed()
    store.upload(owner, "a", "two")
    store.parse()
    assert state(store, owner, document) == ("embedding", 2, 1)
    store.embed()
    assert state(store, owner, document) == ("ready", 2, 2)
    assert store.column("SELECT text FROM chunks") == ["two"]
    assert versions.read_text(store.database, owner, document.id, 1) == "one"


def test_a_failed_replacement_leaves_the_old_version_serving(store, owner):
    document = store.add(owner, "a", "one")
    store.upload(owner, "a", "two")
    fail(store, "parse")
    assert state(store, owner, document) == ("failed", 2, 1)
    assert versions.read_text(store.database, owner, document.id) == "one"


@pytest.mark.parametrize(("step", "status"), [("parse", "queued"), ("embed", "embedding")])
def test_the_same_bytes_retry_the_step_that_failed_and_make_no_version(store, owner, step, status):
    store.upload(owner, "a", "one")
    if step == "embed":
        store.parse()
    fail(store, step)
    again = store.upload(owner, "a", "one")
    assert (again.status, again.version, again.error) == (status, 1, None)
    assert store.column("SELECT kind FROM jobs") == [step]


def test_a_worker_whose_lease_ran_out_writes_nothing(store, owner):
    document = store.upload(owner, "a", "one")
    stale = store.claim("parse")
    assert store.claim("parse") is None
    store.expire_leases()
    fresh = store.claim("parse")
    with store.database.system() as connection:
        ingestion.mark_failed(connection, stale, stale.jobs[0], Unreadable("late"))
    store.parse(stale)
    assert state(store, owner, document) == ("queued", 1, None)
    store.parse(fresh)
    store.parse(fresh)
    assert store.column("SELECT text FROM chunks") == ["one"]


def test_an_upload_that_is_overtaken_while_being_parsed_never_serves(store, owner):
    document = store.upload(owner, "a", "one")
    overtaken = store.claim("parse")
    store.add(owner, "a", "two")
    store.parse(overtaken)
    assert state(store, owner, document) == ("ready", 2, 2)
    assert store.column("SELECT text FROM chunks") == ["two"]


def test_a_served_version_still_gets_its_vectors_when_its_replacement_fails(store, owner):
    document = store.upload(owner, "a", "one")
    store.parse()
    store.upload(owner, "a", "two")
    fail(store, "parse")
    store.embed()
    assert state(store, owner, document) == ("failed", 2, 1)
    assert store.column("SELECT count(*) FROM vectors") == [1]


def test_a_version_and_its_replacement_can_be_embedded_in_one_turn(store, owner):
    for text in ("the first", "two"):
        document = store.upload(owner, "a", text)
        store.parse()
    store.embed(store.claim("embed", 2))
    assert state(store, owner, document) == ("ready", 2, 2)
    assert store.column("SELECT text FROM chunks") == ["two"]


def test_a_delete_during_ingest_leaves_only_its_change(store, owner):
    document = store.add(owner, "a", "one")
    store.upload(owner, "a", "two")
    store.parse()
    lease = store.claim("embed")
    [before] = store.column("SELECT change FROM changes")
    documents.delete(store.database, owner, document.id)
    store.embed(lease)
    for table in ("documents", "versions", "originals", "chunks", "vectors", "jobs"):
        assert store.column(f"SELECT count(*) FROM {table}") == [0], table
    assert store.column("SELECT change FROM changes") > [before]


def test_uploads_racing_under_one_name_get_a_version_each(store, owner):
    with ThreadPoolExecutor(8) as pool:
        accepted = list(pool.map(lambda n: store.upload(owner, "a", f"text {n}"), range(16)))
    assert sorted(document.version for document in accepted) == list(range(1, 17))
    assert store.column("SELECT count(*) FROM jobs") == [1]


def test_a_stored_text_cannot_be_changed(store, owner):
    store.add(owner, "a", "one")
    with pytest.raises(psycopg.errors.RaiseException, match="immutable"):
        store.column("UPDATE versions SET text = 'two' RETURNING id")


def test_an_original_in_several_parts_comes_back_whole(store, owner, monkeypatch):
    monkeypatch.setattr(uploads, "PART_BYTES", 4)
    document = store.upload(owner, "a", "ten bytes!")
    _, parts = versions.read_original(store.database, owner, document.id)
    assert list(parts) == [b"ten ", b"byte", b"s!"]


def test_reparse_makes_a_version_only_where_the_parser_is_outdated(store, owner):
    old, current = store.add(owner, "old", "one"), store.add(owner, "current", "two")
    uploads.reparse(store.database, owner, "c", lambda name, parser: name == "old")
    store.parse()
    store.embed()
    assert state(store, owner, old) == ("ready", 2, 2)
    assert state(store, owner, current) == ("ready", 1, 1)
    assert versions.read_text(store.database, owner, old.id) == "one"


def test_a_single_upload_passes_a_bulk_one_that_came_first(store, owner):
    for number in range(3):
        store.upload(owner, f"bulk {number}", "text", bulk=True)
    small = store.upload(owner, "small", "text")
    store.parse(store.claim("parse", 10))
    assert state(store, owner, small)[0] == "embedding"
    assert store.column("SELECT bulk FROM jobs WHERE kind = 'parse'") == [True] * 3


def test_jobs_that_keep_failing_together_are_then_tried_alone(store, owner):
    for number in range(3):
        store.upload(owner, str(number), "text")
    sizes = []
    for _ in range(jobs.ALONE_AFTER + 1):
        sizes.append(len(store.claim("parse", 10).jobs))
        store.expire_leases()
    assert sizes == [3] * jobs.ALONE_AFTER + [1]
