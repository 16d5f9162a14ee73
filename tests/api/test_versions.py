"""Listing and restoring a document's versions, each under its own readers."""

import pytest

from citewell import Conflict, NotFound, Stale


def numbers(user, document):
    return [each.version for each in user.versions(document.id)]


def test_a_restored_version_is_searched_again_and_keeps_todays_metadata(owner, shelf):
    owner.put_collection(shelf, readers=["group:staff"])
    [first] = owner.upload_records(
        shelf, [{"name": "rent", "text": "The rent is 900.", "readers": ["group:hr"]}]
    )
    owner.wait(first)
    [second] = owner.upload_records(
        shelf, [{"name": "rent", "text": "The rent is 950.", "metadata": {"a": 1}}]
    )
    owner.wait(second)
    with pytest.raises(Stale):
        owner.send("POST", f"/api/documents/{first.id}/versions/1/restore", headers={"If-Match": first.etag})

    restored = owner.wait(owner.restore(first.id, 1))
    assert (restored.serving_version, restored.metadata, restored.readers) == (3, {"a": 1}, ("group:hr",))
    assert [hit.quote for hit in owner.search(shelf, "rent").hits] == ["The rent is 900."]
    listed = [(each.version, each.serving, each.sha256) for each in owner.versions(first.id)]
    assert listed == [(3, True, first.sha256), (2, False, second.sha256), (1, False, first.sha256)]
    assert owner.restore(first.id, 1).version == 3
    with pytest.raises(NotFound, match="no version"):
        owner.restore(first.id, 10**30)


@pytest.mark.parametrize("closed_by", ["document", "collection"])
def test_a_later_reader_gets_an_earlier_version_only_if_its_restorer_says_so(
    owner, shelf, new_user, closed_by
):
    late = new_user()
    if closed_by == "document":
        owner.put_collection(shelf, writers=[late.principal])
    secret = owner.wait(
        owner.upload(
            shelf, b"The offer is 900.", name="a.txt", readers=[] if closed_by == "document" else None
        )
    )
    owner.wait(owner.replace(secret.id, b"The offer is withdrawn.", readers=None))
    owner.put_collection(shelf, writers=[late.principal])

    assert (numbers(owner, secret), numbers(late, secret)) == ([2, 1], [2])
    with pytest.raises(NotFound):
        late.restore(secret.id, 1, widen=True)
    with pytest.raises(Conflict, match=f"never open to {late.principal}"):
        owner.restore(secret.id, 1)
    assert "900" not in late.text(secret.id)

    owner.wait(owner.restore(secret.id, 1, widen=True))
    assert (late.text(secret.id), numbers(late, secret)) == ("The offer is 900.", [3, 2])


def test_an_earlier_uploader_sees_only_their_own_version_and_cannot_restore_it(owner, shelf, new_user):
    writer = new_user()
    owner.put_collection(shelf, writers=[writer.principal])
    draft = writer.wait(writer.upload(shelf, b"A draft.", name="a.txt"))
    owner.wait(owner.replace(draft.id, b"The final text.", readers=["group:board"]))
    assert [(v.version, v.uploader, v.closed_to) for v in writer.versions(draft.id)] == [
        (1, writer.me().name, ())
    ]
    with pytest.raises(NotFound):
        writer.restore(draft.id, 1)


def test_an_upload_can_ask_never_to_replace(owner, shelf):
    def upload(content):
        path = f"/api/collections/{shelf}/documents?replace=false"
        return owner.http.post(path, files={"file": ("a.txt", content)}).json()

    assert upload(b"One.")["version"] == upload(b"One.")["version"] == 1
    assert upload(b"Two.")["error"]["code"] == "exists"
    assert [document.version for document in owner.documents(shelf)] == [1]
