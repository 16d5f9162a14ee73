"""Sources from end to end: the routes, the worker, and the links in citations."""

import io
import shutil
import uuid
from contextlib import closing
from types import SimpleNamespace

import psycopg
import pytest

from citewell import Invalid, NotFound, credentials
from citewell.settings import Settings
from citewell.store.database import Database
from citewell.store.sources import Definition
from cli.stack import backups
from ingest.sources.kinds import ORIGINS
from tests.local_stack import eventually
from tests.origins import Space, commit, http_server, write
from workers.sources import open_origin


@pytest.fixture
def docs(admin, tmp_path):
    """A source named `hr`, in a collection that everyone may read. `put` and `sync` wait for its sync."""
    name = admin.put_collection(f"sources-{uuid.uuid4().hex[:12]}", readers=["everyone"]).name

    def put(kind="folder", location=tmp_path, **fields):
        return admin.wait_for_source(
            admin.put_source(name, "hr", kind=kind, location=str(location), **fields)
        )

    def sync(**options):
        source = admin.sync_source(name, "hr", **options)
        assert source.status == "syncing"
        return admin.wait_for_source(source)

    def seen(client=admin):
        return {document.name: document for document in client.documents(name)}

    yield SimpleNamespace(name=name, put=put, sync=sync, seen=seen)
    admin.delete_collection(name)


def test_edits_renames_and_deletes_follow_and_touch_no_other_document(admin, docs, tmp_path):
    own = [admin.upload(docs.name, b"Mine.", name=name).id for name in ("hr/taken.txt", "hr/extra.txt")]
    write(
        tmp_path, {f"{name}.txt": f"The {name} file." for name in ("same", "edit", "move", "gone", "taken")}
    )
    source = docs.put(link="https://files.test/hr")
    assert (source.status, source.counts.documents) == ("idle", 4)
    assert [problem.name for problem in source.problems] == ["taken.txt"]
    before = docs.seen()

    write(tmp_path, {"edit.txt": "Edited.", "same.txt": "The same file."})
    (tmp_path / "move.txt").rename(tmp_path / "moved on.txt")
    (tmp_path / "gone.txt").unlink()
    assert docs.sync().error is None
    after = docs.seen()
    assert {name[3:-4]: each.version for name, each in after.items()} == {
        "same": 1,
        "edit": 2,
        "moved on": 1,
        "taken": 1,
        "extra": 1,
    }
    assert after["hr/moved on.txt"].id == before["hr/move.txt"].id
    assert after["hr/moved on.txt"].url == "https://files.test/hr/moved%20on.txt"

    admin.delete_source(docs.name, "hr")
    assert {document.id for document in docs.seen().values()} == set(own)
    with pytest.raises(NotFound):
        admin.source(docs.name, "hr")


def test_an_outage_deletes_nothing_and_reaches_health(admin, docs, tmp_path):
    write(tmp_path, {"a.txt": "A."} | {f"drive/{number}.txt": f"No. {number}" for number in range(10)})
    docs.put()
    shutil.rmtree(tmp_path / "drive")
    assert docs.sync().error.code == "mass_delete" and len(docs.seen()) == 11
    assert docs.sync(allow_mass_delete=True).status == "idle" and len(docs.seen()) == 1

    (tmp_path / "a.txt").unlink()
    assert "lists no file" in docs.sync(allow_mass_delete=True).error.message
    tmp_path.rmdir()
    source = docs.sync()
    assert source.status == "failed" and "No such file" in source.error.message and len(docs.seen()) == 1
    assert admin.test_source(docs.name, "hr").error == source.error
    failed = admin.send("GET", "/api/admin/health").json()["failed_sources"]
    assert {"name": f"{docs.name}/hr", "problem": source.error.message} in failed
    assert f'source_failed{{collection="{docs.name}",source="hr"}} 1.0' in admin.send("GET", "/metrics").text


def test_a_source_is_private_until_it_has_readers_and_they_change_at_once(admin, docs, owner, tmp_path):
    write(tmp_path, {"a.txt": "A.", "b.txt": "B."})
    docs.put()
    assert not docs.seen(owner)
    docs.put(readers=[owner.principal])
    admin.edit(docs.seen(owner)["hr/b.txt"].id, readers=[])
    write(tmp_path, {"b.txt": "New."})
    assert docs.put().readers == (owner.principal,)
    assert list(docs.seen(owner)) == ["hr/a.txt"]
    shutil.rmtree(tmp_path)
    admin.put_source(docs.name, "hr", kind="folder", location=str(tmp_path), readers=[])
    assert not docs.seen(owner)
    with pytest.raises(Invalid, match="SOURCES_ALLOW"):
        docs.put(location="/etc")


def test_wider_readers_get_no_file_that_the_source_has_left_out(docs, owner, tmp_path):
    write(tmp_path, {"a.txt": "A."} | {f"pay/{number}.txt": f"No. {number}" for number in range(10)})
    docs.put()
    assert docs.put(exclude=["pay/"], readers=[owner.principal]).error.code == "mass_delete"
    assert list(docs.seen(owner)) == ["hr/a.txt"]
    docs.put(readers=["everyone"])
    assert list(docs.seen(owner)) == ["hr/a.txt"]
    docs.put(exclude=[])
    assert len(docs.seen(owner)) == 11


def test_readers_given_by_hand_outlast_renames_edits_copies_absences_and_wider_readers(
    admin, docs, new_user, tmp_path
):
    staff = f"staff-{docs.name}"
    ann, bo, outsider = new_user(staff), new_user(staff), new_user()
    texts = {
        name: " ".join(f"{name}{number}" for number in range(60))
        for name in ("edited", "moved", "copied", "away", "retyped", "open", "new")
    }
    write(tmp_path, {f"{name}.txt": text for name, text in texts.items() if name != "new"})
    docs.put(readers=[f"group:{staff}"])
    admin.wait_for_collection(docs.name)
    for name, document in docs.seen().items():
        if name != "hr/open.txt":
            admin.edit(document.id, readers=[ann.principal])

    def synced():
        assert not docs.sync().problems
        admin.wait_for_collection(docs.name)
        return [sorted(name[3:] for name in docs.seen(each)) for each in (ann, bo, outsider)]

    for name in ("edited", "moved", "away", "retyped"):
        (tmp_path / f"{name}.txt").unlink()
    restricted = {
        "final.txt": f"{texts['edited']} and more",
        "old/moved.txt": "Wholly rewritten.",
        "copy.txt": texts["copied"],
        "retyped.md": texts["retyped"],
    }
    write(tmp_path, restricted | {"new.txt": texts["new"]})
    for_all = ["new.txt", "open.txt"]
    assert synced() == [sorted([*restricted, *for_all, "copied.txt"]), for_all, []]

    write(tmp_path, {"back.txt": f"Now {texts['away']}"})
    for_ann = sorted([*restricted, *for_all, "copied.txt", "back.txt"])
    assert synced() == [for_ann, for_all, []]
    docs.put(readers=[])
    assert not docs.seen(ann)
    docs.put(readers=None)
    assert synced() == [for_ann, for_all, for_all]

    admin.edit(docs.seen()["hr/copy.txt"].id, readers=None)
    docs.put(readers=[bo.principal])
    assert synced() == [[], ["copy.txt", *for_all], []]


def test_a_refreshed_token_replaces_only_the_credentials_that_it_came_from(stack, admin, docs, monkeypatch):
    settings, places = Settings(home=stack.home), []
    monkeypatch.setitem(ORIGINS, "remote", lambda place: places.append(place) or io.BytesIO())

    def stored():
        with database.system() as connection:
            return Definition.of(
                connection.execute("SELECT * FROM sources WHERE location = %s", [location]).fetchone()
            )

    with http_server(lambda *_: (401, {}, "")) as server, closing(Database(stack.database_url)) as database:
        location = f"webdav+{server.url}/dav"
        docs.put("remote", location, credentials={"bearer_token": {"pasted": "as JSON"}})
        with open_origin(settings, database, stored(), stack.home):
            [place] = places
            assert place.credentials == {"bearer_token": '{"pasted": "as JSON"}'}
            for token in ("second", "third"):
                place.keep_credentials({"bearer_token": token})
            assert credentials.decrypt(settings, stored().credentials) == {"bearer_token": "third"}
            docs.put("remote", location, credentials={"bearer_token": "entered"})
            place.keep_credentials({"bearer_token": "late"})
            assert credentials.decrypt(settings, stored().credentials) == {"bearer_token": "entered"}


def test_a_sync_begins_when_due_and_resumes_where_it_stopped(stack, admin, docs, tmp_path):
    write(tmp_path, {"a.txt": "A."})
    first = docs.put(every_minutes=5)
    assert (first.next_sync - first.last_sync).total_seconds() == 300
    write(tmp_path, {"a.txt": "Second.", "b.txt": "Not listed yet."})
    ours = "collection_id = (SELECT id FROM collections WHERE name = %s)"
    with psycopg.connect(stack.database_url) as connection:  # As a worker that died would leave it.
        [(id,)] = connection.execute(
            f"UPDATE sources SET phase = 'fetching' WHERE {ours} RETURNING id", [docs.name]
        )
        connection.execute("UPDATE source_items SET mark = 'new' WHERE source_id = %s", [id])
    admin.wait_for_source(first)
    assert {name: each.version for name, each in docs.seen().items()} == {"hr/a.txt": 2}
    with psycopg.connect(stack.database_url) as connection:
        connection.execute("UPDATE sources SET next_sync = now() WHERE id = %s", [id])
    eventually(lambda: "hr/b.txt" in docs.seen())


def test_confluence_restrictions_are_mirrored_and_its_token_is_never_shown(
    stack, admin, docs, new_user, tmp_path
):
    hr, payroll = (f"{name}-{docs.name}" for name in ("hr", "payroll"))
    outsider, in_hr, in_payroll, in_both = new_user(), new_user(hr), new_user(payroll), new_user(hr, payroll)
    space = Space(
        {
            "1": {"title": "Home", "body": "<p>Welcome.</p>"},
            "2": {"title": "HR", "body": "<p>Reviews.</p>", "parent": "1", "readers": [f"group:{hr}"]},
            "3": {"title": "Pay", "body": "<p>Bands.</p>", "parent": "2", "readers": [f"group:{payroll}"]},
            "4": {"title": "Board", "body": "<p>Sale.</p>", "readers": ["user:<hidden>"]},
        }
    )

    def titles(client):
        return [name[3:-5] for name in docs.seen(client)]

    with http_server(space) as wiki:
        location = f"{wiki.url}/wiki/spaces/HR"
        source = docs.put("confluence", location, readers=["everyone"], credentials={"token": "wiki-token"})
        assert list(map(titles, (outsider, in_hr, in_payroll, in_both))) == [
            ["Home"],
            ["HR", "Home"],
            ["Home"],
            ["HR", "Home", "Pay"],
        ]
        admin.wait_for_collection(docs.name)
        hit = in_both.search(docs.name, "bands", mode="keyword").hits[0]
        assert (hit.url, hit.changed_at) == (f"{location}/pages/3", "2026-03-04T05:06:07Z")

        wiki.log.clear()
        space.pages["1"]["readers"] = [f"group:{hr}"]
        assert docs.sync().status == "idle" and not titles(outsider)
        assert not [path for path, _ in wiki.log if "body.storage" in path]

        # Wider readers get no text from before the page was opened to them.
        space.pages["4"] |= {"readers": [], "body": "<p>Nothing to see.</p>"}
        docs.sync()
        admin.wait_for_collection(docs.name)
        with pytest.raises(NotFound):
            outsider.text(docs.seen(outsider)["hr/Board.html"].id, version=1)

        with psycopg.connect(stack.database_url) as connection:
            [(token, row)] = connection.execute(
                "SELECT credentials, s::text FROM sources s WHERE location = %s", [location]
            )
        audit = admin.send("GET", "/api/admin/audit").text
        logs = "".join(path.read_text(errors="replace") for path in (stack.home / "logs").iterdir())
        assert source.has_credentials and "wiki-token" not in f"{source}{token}{row}{audit}{logs}"

        backups.back_up(Settings(home=stack.home), tmp_path / "dump")
        elsewhere = Settings(home=tmp_path / "home")
        with pytest.raises(Invalid, match="key that this process lacks"):
            credentials.decrypt(elsewhere, token)
        credentials.copy_keys(tmp_path / "dump.key", credentials.key_file(elsewhere))
        assert credentials.decrypt(elsewhere, token) == {"token": "wiki-token"}
    with http_server(space) as other:
        assert not docs.put("confluence", f"{other.url}/wiki/spaces/HR").has_credentials


def test_an_answer_from_a_repository_links_to_its_line(admin, docs, tmp_path):
    text = "\r\n\r\n# Café\r\n\r\nThe canteen is upstairs.\r\n\r\nThe ferry leaves at nine.\r\n"
    write(tmp_path, {"guide.md": text})
    commit(tmp_path)
    docs.put("git", tmp_path.as_uri(), link="https://forge.test/blob/main")
    admin.wait_for_collection(docs.name)
    question, url = "When does the ferry leave?", "https://forge.test/blob/main/guide.md?plain=1#L7"
    answer = admin.ask(docs.name, question)
    assert admin.answer(answer.id).sentences[0].citations[0].url == url

    chat = {"model": docs.name, "messages": [{"role": "user", "content": question}]}
    assert f"]({url})" in admin.send("POST", "/v1/chat/completions", json=chat).text
    call = {"name": "ask", "arguments": {"collection": docs.name, "question": question}}
    message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}
    assert (
        url
        in admin.send(
            "POST", "/mcp", json=message, headers={"Accept": "application/json, text/event-stream"}
        ).text
    )


def test_an_upload_or_a_record_can_give_its_url(owner, shelf):
    url, path = "https://wiki.test/a?b=1", f"/api/collections/{shelf}/documents"
    assert owner.http.post(path, files={"file": ("a.txt", b"Tea.")}, data={"url": url}).json()["url"] == url
    document = owner.upload(shelf, b"Green tea.", name="a.txt")
    assert document.url == url
    assert owner.edit(document.id, url=None).url is None
    [record] = owner.upload_records(shelf, [{"name": "b", "text": "Coffee.", "url": url}])
    owner.wait(record)
    assert owner.search(shelf, "coffee", mode="keyword").hits[0].url == url
    with pytest.raises(Invalid, match="http or https"):
        owner.edit(document.id, url="javascript:alert(1)")
