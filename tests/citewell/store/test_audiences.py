"""Who may read each version of a document, by the access function and by row-level security."""

import random

import pytest
from psycopg import sql

from citewell.errors import Conflict, NotFound, Unreadable
from citewell.store import documents, ingestion, versions
from citewell.store.access import readable
from citewell.store.documents import Edit
from citewell.store.openai import files
from citewell.store.passages import read_passages

JOINED = """FROM versions v JOIN documents d ON d.key = v.document_key
            JOIN collections c ON c.id = d.collection_id"""


@pytest.fixture
def reader(store, owner):
    store.collection(owner, readers=["group:staff"], writers=["user:writer"])
    return store.user("reader", groups=["staff"])


@pytest.fixture
def writer(store, reader):
    return store.user("writer")


def open_versions(store, caller):
    query = sql.SQL(f"SELECT v.number {JOINED} WHERE {{}} ORDER BY 1").format(readable(caller).versions)
    numbers = store.column(query)
    with store.database.as_caller(caller) as connection:
        assert [n for (n,) in connection.execute("SELECT number FROM versions ORDER BY 1")] == numbers
        assert connection.execute("SELECT FROM originals").rowcount == len(numbers)
    return numbers


def served(store, caller):
    passages = read_passages(store.database, caller, store.column("SELECT id FROM chunks"))
    return [(passage.text, passage.metadata) for passage in passages]


def fail(store):
    lease = store.claim("parse")
    with store.database.system() as connection:
        ingestion.mark_failed(connection, lease, lease.jobs[0], Unreadable("It is damaged."))


def edit(store, caller, document, **fields):
    return documents.edit(store.database, caller, document.id, Edit(**fields))


def test_a_redacted_replacement_opens_no_earlier_version(store, owner, reader):
    document = store.add(owner, "deal", "secret", readers=[])
    store.add(owner, "deal", "redacted", readers=None)
    assert (open_versions(store, reader), open_versions(store, owner)) == ([2], [1, 2])
    with pytest.raises(NotFound, match="no version '1'"):
        versions.read_text(store.database, reader, document.id, 1)


def test_wider_readers_and_metadata_wait_for_the_replacement(store, owner, reader):
    document = store.add(owner, "deal", "secret", readers=[], metadata={"public": False})
    for _ in range(2):
        store.upload(owner, "deal", "redacted", readers=None, metadata={"public": True})
        fail(store)
        assert (served(store, reader), served(store, owner)) == ([], [("secret", {"public": False})])
        with pytest.raises(NotFound):
            versions.read_text(store.database, reader, document.id)
    store.add(owner, "deal", "mended")
    assert served(store, reader) == [("mended", {"public": True})]
    assert 1 not in open_versions(store, reader)


def test_narrower_readers_apply_at_once_and_outlast_a_wider_replacement(store, owner, reader):
    store.add(owner, "deal", "draft")
    store.upload(owner, "deal", "final", readers=[])
    assert (served(store, reader), open_versions(store, reader)) == ([], [])
    store.add(owner, "deal", "redacted", readers=None)
    assert open_versions(store, reader) == [3]


def test_one_who_is_in_both_lists_by_different_names_keeps_the_old_version(store, owner, reader):
    store.add(owner, "deal", "draft", readers=["group:staff"])
    store.upload(owner, "deal", "final", readers=["user:reader"])
    assert served(store, reader) == [("draft", {})]


def test_an_edit_opens_the_serving_version_only_to_those_whom_it_adds(store, owner, reader, writer):
    document = store.add(owner, "deal", "secret", readers=[])
    store.upload(owner, "deal", "redacted", readers=["group:staff"], metadata={"n": 1})
    fail(store)
    edit(store, owner, document, readers=["group:staff", "user:writer"], metadata={"n": 2})
    assert (served(store, reader), served(store, writer)) == ([], [("secret", {"n": 2})])
    edit(store, owner, document, readers=None)
    assert served(store, reader) == [("secret", {"n": 2})]


def test_an_edit_can_be_undone_but_opens_no_retired_version(store, owner, reader, writer):
    store.add(owner, "deal", "draft", readers=["user:reader"])
    document = store.add(owner, "deal", "final")
    edit(store, owner, document, readers=[])
    assert open_versions(store, reader) == []
    edit(store, owner, document, readers=None)
    assert (open_versions(store, reader), open_versions(store, writer)) == ([1, 2], [2])


def test_sharing_a_collection_opens_no_retired_version(store, owner):
    store.add(owner, "deal", "secret")
    store.add(owner, "deal", "redacted")
    store.upload(owner, "deal", "damaged")
    fail(store)
    store.collection(owner, readers=["user:late"])
    late = store.user("late")
    assert (open_versions(store, late), served(store, late)) == ([2, 3], [("redacted", {})])


def test_an_uploader_keeps_their_own_version_and_no_later_one(store, owner, writer):
    document = store.add(writer, "deal", "draft")
    store.add(owner, "deal", "final", readers=[])
    assert (open_versions(store, writer), open_versions(store, owner)) == ([1], [1, 2])
    assert versions.read_text(store.database, writer, document.id, 1) == "draft"
    for attempt in (documents.get, documents.delete, versions.read_text):
        with pytest.raises(NotFound, match="no such document"):
            attempt(store.database, writer, document.id)
    with pytest.raises(Conflict):
        store.upload(writer, "deal", "mine again")


def test_no_one_is_locked_out_of_bytes_that_they_send(store, owner, writer):
    store.add(writer, "deal", "draft")
    store.upload(owner, "deal", "draft", readers=[])
    assert (served(store, owner), served(store, writer)) == ([("draft", {})], [])


@pytest.mark.parametrize(("name", "text"), [("pay", "other bytes"), ("other name", "salaries")])
def test_kept_readers_return_with_the_name_or_the_bytes(store, owner, name, text):
    document = store.add(owner, "pay", "salaries", readers=["group:hr"])
    documents.delete(store.database, owner, document.id)
    assert store.upload(owner, "menu", "soup", keep_readers=True).readers is None
    assert store.upload(owner, name, text, keep_readers=True).readers == ("group:hr",)
    assert store.upload(owner, "copy", "salaries", readers=None, keep_readers=True).readers is None


def test_kept_readers_outlast_another_file_of_the_same_name(store, owner):
    documents.delete(store.database, owner, store.add(owner, "pay", "salaries", readers=["group:hr"]).id)
    assert store.upload(owner, "pay", "how to pay").readers is None
    assert store.upload(owner, "old/pay", "salaries", keep_readers=True).readers == ("group:hr",)


def test_a_delete_through_v1_files_keeps_the_readers_too(store, owner):
    old = store.add(owner, "pay", "salaries", readers=["group:hr"])
    files.delete(store.database, owner, files.ids_of(store.database, owner, {old.id})[old.id])
    assert store.upload(owner, "pay", "salaries", keep_readers=True).readers == ("group:hr",)


PAY = "Ann earns 90,000 a year, and her bonus is paid in March. Bob earns 70,000 a year, with a company car."


@pytest.mark.parametrize("is_deleted", [True, False])
def test_a_restricted_text_keeps_its_readers_under_another_name_and_edited(store, owner, reader, is_deleted):
    old = store.add(owner, "pay.md", PAY, readers=["group:hr"])
    if is_deleted:
        documents.delete(store.database, owner, old.id)
    options = {"keep_readers": True, "after": [] if is_deleted else [old]}
    store.add(owner, "menu.md", "There is soup on Mondays, and fish on Fridays.", **options)
    new = store.upload(owner, "wages.txt", f"Revised: {PAY.replace('90', '95')} Cy starts in May.", **options)
    with pytest.raises(NotFound):
        versions.read_original(store.database, reader, new.id)
    store.parse()
    new = documents.get(store.database, owner, new.id)
    assert (new.readers, len(new.warnings)) == (("group:hr",), 1)
    assert [text[:13] for text, _ in served(store, reader)] == ["There is soup"]


def test_readers_that_are_set_before_a_file_is_compared_stand(store, owner):
    old = store.add(owner, "pay", PAY, readers=["group:hr"])
    new = store.upload(owner, "wages", f"{PAY} More.", keep_readers=True, after=[old])
    edit(store, owner, new, readers=None)
    store.parse()
    assert documents.get(store.database, owner, new.id).readers is None


def test_a_writer_learns_nothing_by_naming_a_hidden_predecessor(store, owner, writer):
    old = store.add(owner, "pay", PAY, readers=["group:hr"])
    guess = store.add(writer, "guess", f"{PAY} More.", keep_readers=True, after=[old])
    assert documents.get(store.database, writer, guess.id).readers is None


def test_whoever_reads_a_version_uploaded_it_or_could_read_it_before_it_was_replaced(
    store, owner, reader, writer
):
    chance, people = random.Random(1), (owner, reader, writer)
    lists = [None, None, [], ["user:reader"], ["group:staff", "user:owner"], ["user:writer", "user:owner"]]
    root = store.user("root", admin=True)
    document = store.add(owner, "deal", "0")
    could = {person: set() for person in people}
    for step in range(1, 60):
        sender, readers = chance.choice([owner, writer, root]), chance.choice(lists)
        try:
            if chance.random() < 0.3:
                edit(store, root, document, readers=readers)
            else:
                store.upload(sender, "deal", str(step), readers=readers)
                chance.choice([lambda: fail(store), lambda: (store.parse(), store.embed())])()
        except Conflict:
            continue
        now = documents.get(store.database, root, document.id)
        for person in people:
            numbers = set(open_versions(store, person))
            could[person] |= numbers & {now.serving_version, now.version}
            assert numbers <= could[person]
            assert bool(served(store, person)) == (now.serving_version in numbers)
