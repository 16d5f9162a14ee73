import time
import uuid
from datetime import UTC, datetime, timedelta

import pytest

from citewell import Client, Conflict, Forbidden, NotFound, Unauthorized
from citewell.records.operations import AuditEntry, Health
from citewell.records.users import Key, NewKey
from tests.local_stack import eventually


def make_key(client, **fields):
    return client.request("POST", "/api/keys", NewKey, json={"label": "test", **fields})


def works(stack, key):
    with Client(stack.url, key.key) as client:
        try:
            return bool(client.me())
        except Unauthorized:
            return False


def test_a_read_key_reads_and_cannot_write_or_make_a_stronger_one(stack, owner, shelf):
    reading = Client(stack.url, make_key(owner, scopes=["read"]).key)
    assert reading.search(shelf, "anything").hits == ()
    with pytest.raises(Forbidden, match="'write'"):
        reading.upload(shelf, b"text", name="a.txt")
    writing = Client(stack.url, make_key(owner, scopes=["write"]).key)
    with pytest.raises(Forbidden, match="'read'"):
        writing.search(shelf, "anything")
    with pytest.raises(Forbidden, match="cannot give it"):
        make_key(writing, scopes=["read"])


def test_an_administrators_key_without_the_scope_is_an_ordinary_key(stack, admin, shelf):
    with pytest.raises(NotFound):
        Client(stack.url, make_key(admin).key).collection(shelf)


def test_a_key_expires_and_no_key_that_it_made_outlives_it(stack, owner):
    lasting = make_key(owner, expires_at=(datetime.now(UTC) + timedelta(hours=1)).isoformat())
    assert make_key(Client(stack.url, lasting.key)).expires_at == lasting.expires_at
    brief = make_key(owner, expires_at=(datetime.now(UTC) + timedelta(seconds=3)).isoformat())
    time.sleep(3)
    assert (works(stack, brief), works(stack, lasting)) == (False, True)


def test_rotation_and_revocation_take_effect_on_the_next_request(stack, owner, new_user):
    first = make_key(owner, scopes=["read"])
    second = owner.request("POST", f"/api/keys/{first.id}/rotate", NewKey, json={"grace_seconds": 3600})
    third = owner.request("POST", f"/api/keys/{second.id}/rotate", NewKey)
    assert [works(stack, key) for key in (first, second, third)] == [True, False, True]
    assert third.scopes == ("read",)
    with pytest.raises(NotFound):
        new_user().send("DELETE", f"/api/keys/{third.id}")
    owner.send("DELETE", f"/api/keys/{third.id}")
    assert not works(stack, third)
    assert third.key not in owner.http.get("/api/keys").text


def test_a_disabled_users_collection_can_be_handed_over(admin, owner, shelf, new_user):
    heir, name = new_user(), owner.me().name
    admin.send("PATCH", f"/api/users/{name}", json={"disabled": True})
    with pytest.raises(Unauthorized):
        owner.collection(shelf)
    admin.put_collection(shelf, owner=heir.me().name)
    assert heir.collection(shelf).role == "owner"
    admin.send("PATCH", f"/api/users/{name}", json={"disabled": False})
    with pytest.raises(NotFound):
        owner.collection(shelf)
    with pytest.raises(Conflict):
        admin.send("PATCH", "/api/users/admin", json={"disabled": True})


def test_leaving_a_group_takes_its_grants_away(admin, owner, shelf, new_user):
    group = f"team-{uuid.uuid4().hex}"
    member = new_user(group)
    owner.put_collection(shelf, readers=[f"group:{group}"])
    assert member.collection(shelf).role == "reader"
    admin.send("PATCH", f"/api/users/{member.me().name}", json={"groups": []})
    with pytest.raises(NotFound):
        member.collection(shelf)


def test_changes_and_refusals_are_audited_and_reads_are_not(admin, owner, shelf):
    owner.put_collection(shelf, readers=["group:legal"])
    owner.search(shelf, "a private question")
    refusal = owner.http.get("/api/users")
    entries = admin.request("GET", "/api/admin/audit", list[AuditEntry], params={"actor": owner.me().name})
    assert [(e.method, e.path, e.status, e.details) for e in entries] == [
        ("GET", "/api/users", 403, {"code": "forbidden"}),
        ("PUT", f"/api/collections/{shelf}", 200, {"readers": ["group:legal"]}),
        ("PUT", f"/api/collections/{shelf}", 200, {}),
    ]
    assert entries[0].request_id == refusal.headers["X-Request-ID"]


def test_a_key_reaches_no_log_even_when_sent_in_the_wrong_place(stack, admin, owner):
    marker = uuid.uuid4().hex
    owner.http.get(f"/api/documents/{owner.key}", params={"key": owner.key}, headers={"X-Request-ID": marker})
    eventually(lambda: f'"request_id": "{marker}"' in (stack.home / "logs/api.log").read_text())
    logs = "".join(path.read_text() for path in (stack.home / "logs").glob("*.log"))
    for text in (logs, admin.send("GET", "/api/admin/audit").text):
        assert "/api/documents/[masked]" in text
        assert owner.key not in text
        assert stack.key not in text


def test_health_shows_the_worker_the_broker_and_the_queues(admin):
    def reported():
        health = admin.request("GET", "/api/admin/health", Health)
        return health.workers and health

    health = eventually(reported)
    assert (health.workers[0].alive, health.workers[0].queues) == (True, ("embed", "eval", "parse"))
    assert (health.broker.problem, health.generator.problem) == (None, None)
    assert {"parse", "embed"} <= {queue.kind for queue in health.queues}


def test_a_new_users_key_is_no_stronger_than_the_one_that_made_it(stack, admin):
    name, soon = f"made-{uuid.uuid4().hex}", (datetime.now(UTC) + timedelta(hours=1)).isoformat()
    with pytest.raises(Forbidden, match="'write'"):
        Client(stack.url, make_key(admin, scopes=["admin"]).key).create_user(name, admin=True)
    maker = make_key(admin, scopes=["admin", "write"], expires_at=soon)
    Client(stack.url, maker.key).create_user(name, admin=True)
    [first] = admin.request("GET", "/api/keys", list[Key], params={"user": name})
    assert (first.scopes, first.expires_at) == (maker.scopes, maker.expires_at)


def test_the_key_that_the_stack_signs_in_with_cannot_be_ended(admin):
    [configured] = (
        k for k in admin.request("GET", "/api/keys", list[Key]) if k.label == "CITEWELL_ADMIN_KEY"
    )
    for method, path in (("DELETE", ""), ("POST", "/rotate")):
        with pytest.raises(Conflict, match="change CITEWELL_ADMIN_KEY"):
            admin.send(method, f"/api/keys/{configured.id}{path}")


def test_signing_in_and_deleting_a_conversation_are_audited(admin, owner, shelf):
    conversation = owner.ask(shelf, "Who pays?", conversation_id="new").conversation_id
    owner.send("DELETE", f"/api/conversations/{conversation}")
    owner.send("POST", "/api/session", json={"key": owner.key})
    entries = admin.request("GET", "/api/admin/audit", list[AuditEntry], params={"actor": owner.me().name})
    assert [entry.path for entry in entries[:2]] == ["/api/session", f"/api/conversations/{conversation}"]


def test_revoking_a_key_ends_the_keys_and_users_keys_made_with_it(stack, admin):
    leaked, sibling = (make_key(admin, scopes=["read", "write", "admin"]) for _ in range(2))
    child = make_key(Client(stack.url, leaked.key))
    grandchild = make_key(Client(stack.url, child.key))
    user = Client(stack.url, leaked.key).create_user(f"made-{uuid.uuid4().hex}")
    listed = {key.id: key for key in admin.request("GET", "/api/keys", list[Key])}
    assert listed[leaked.id].descendants == 3
    admin.send("DELETE", f"/api/keys/{leaked.id}")
    assert [works(stack, key) for key in (child, grandchild, user, sibling)] == [False, False, False, True]


@pytest.mark.parametrize("revoked", ["old", "new"])
def test_a_rotated_key_outlives_the_old_one_and_its_children_end_with_either(stack, owner, revoked):
    old = make_key(owner)
    client = Client(stack.url, old.key)
    child = make_key(client)
    new = client.request("POST", f"/api/keys/{old.id}/rotate", NewKey, json={"grace_seconds": 3600})
    owner.send("DELETE", f"/api/keys/{old.id if revoked == 'old' else new.id}")
    assert (works(stack, new), works(stack, child)) == (revoked == "old", False)


def test_a_new_users_key_can_be_limited_and_can_expire(stack, admin):
    soon = datetime.now(UTC) + timedelta(days=1)
    user = admin.create_user(f"made-{uuid.uuid4().hex}", scopes=["read"], expires_at=soon)
    [first] = Client(stack.url, user.key).request("GET", "/api/keys", list[Key])
    assert (first.scopes, first.expires_at) == (("read",), soon)


def test_a_survey_stops_when_its_key_is_revoked(stack, owner, shelf):
    owner.upload_records(shelf, [{"name": str(n), "text": f"The fee is {n}."} for n in range(40)])
    owner.wait_for_collection(shelf)
    key = make_key(owner)
    started = Client(stack.url, key.key).send(
        "POST", f"/api/collections/{shelf}/surveys", json={"question": "Fee?"}
    )
    owner.send("DELETE", f"/api/keys/{key.id}")
    path = f"/api/surveys/{started.json()['id']}"
    eventually(lambda: owner.http.get(path).json()["status"] != "running")
    survey = owner.http.get(path).json()
    assert (survey["status"], "revoked" in survey["error"], survey["done"] < 40) == ("failed", True, True)


def test_the_audit_log_names_what_was_revoked_renamed_or_deleted(admin, owner, shelf, new_user):
    name, outsider = owner.me().name, new_user()
    lease = owner.wait(owner.upload(shelf, b"The rent is 900 euros.", name="lease.txt"))
    answer = owner.ask(shelf, "What is the rent?")
    key = owner.send("POST", "/api/keys", json={"label": "nightly"}).json()
    assert owner.http.get(f"/api/answers/{answer.id}/feedback").status_code == 404
    assert outsider.http.get(f"/api/answers/{answer.id}/feedback").status_code == 404
    owner.edit(lease.id, name="rent.txt")
    owner.delete(lease.id)
    owner.delete_conversation(answer.conversation_id)
    owner.send("DELETE", f"/api/keys/{key['id']}")

    def logged(user):
        entries = admin.request("GET", "/api/admin/audit", list[AuditEntry], params={"actor": user.me().name})
        return [(entry.method, entry.subject) for entry in reversed(entries)]

    assert logged(owner)[1:] == [
        ("POST", f"the document “lease.txt” in {shelf}"),
        ("POST", f"the key “nightly” of {name}"),
        ("PATCH", f"the document “lease.txt” in {shelf}"),
        ("DELETE", f"the document “rent.txt” in {shelf}"),
        ("DELETE", f"a conversation of {name}"),
        ("DELETE", f"the key “nightly” of {name}"),
    ]
    assert logged(outsider) == [("GET", f"an answer to {name}")]


def test_a_disabled_users_keys_are_listed_as_suspended(admin, owner):
    name = owner.me().name
    owner.send("DELETE", f"/api/keys/{owner.send('POST', '/api/keys', json={'label': 'old'}).json()['id']}")
    for disabled, state in ((True, "suspended"), (False, "active")):
        admin.send("PATCH", f"/api/users/{name}", json={"disabled": disabled})
        listed = admin.send("GET", "/api/keys", params={"user": name}).json()
        assert [key["state"] for key in listed] == ["revoked", state]
