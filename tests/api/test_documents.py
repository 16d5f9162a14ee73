import json
import socket
from urllib.parse import urlsplit

import psycopg
import pytest

from citewell import Invalid, NotFound

LEASE = "# Lease\n\n## Rent\n\nThe rent is €900 a month 🙂.\n\n## Notice\n\nThe notice period is {} days.\n"


def test_a_replacement_is_searched_and_an_old_citation_still_opens_its_version(owner, shelf):
    first = owner.wait(owner.upload(shelf, LEASE.format(30).encode(), name="lease.md"))
    [citation] = owner.ask(shelf, "How long is the notice period?").sentences[0].citations
    second = owner.wait(owner.upload(shelf, LEASE.format(60).encode(), name="lease.md"))

    assert (second.id, second.version, second.serving_version) == (first.id, 2, 2)
    hits = owner.search(shelf, "notice period").hits
    assert {hit.version for hit in hits} == {2}
    assert all(owner.text(first.id)[hit.start : hit.end] == hit.quote for hit in hits)
    assert "30 days" in citation.quote
    assert owner.text(first.id, version=citation.version)[citation.start : citation.end] == citation.quote
    assert owner.original(first.id, version=1) == LEASE.format(30).encode()
    assert owner.upload(shelf, LEASE.format(60).encode(), name="lease.md").version == 2


def test_a_bad_file_fails_with_its_cause_and_harms_no_other(owner, shelf):
    owner.upload(shelf, b"%PDF-1.7 and then nothing", name="broken.pdf")
    owner.upload(shelf, b"", name="empty.txt")
    owner.upload(shelf, b"The kettle is descaled monthly.", name="good.txt")
    counts = owner.wait_for_collection(shelf).counts

    assert (counts.ready, counts.failed) == (1, 2)
    failed = list(owner.documents(shelf, status=["failed"]))
    assert [(d.name, d.error.code) for d in failed] == [("broken.pdf", "damaged"), ("empty.txt", "empty")]
    assert owner.retry(failed[0].id).status == "queued"
    assert owner.wait(failed[0]).error == failed[0].error
    with pytest.raises(NotFound, match="has no text"):
        owner.text(failed[0].id)


def test_a_delete_leaves_no_text_in_any_table(stack, owner, shelf):
    document = owner.wait(owner.upload(shelf, b"The vault's password is zeugma.", name="vault.txt"))
    assert "zeugma" in owner.ask(shelf, "What is the vault's password?").text

    def tables_with_the_word():
        with psycopg.connect(stack.database_url) as connection:
            tables = connection.execute(
                "SELECT tablename FROM pg_tables WHERE schemaname = 'public'"
            ).fetchall()
            query = "SELECT FROM {} t WHERE t::text ~ ('zeugma|' || encode('zeugma', 'hex'))"
            return {table for (table,) in tables if connection.execute(query.format(table)).rowcount}

    assert tables_with_the_word() == {"originals", "versions", "chunks", "answer_parts"}
    owner.delete(document.id)
    assert tables_with_the_word() == set()
    assert owner.search(shelf, "zeugma").hits == ()


def test_awkward_names_and_metadata_are_kept_as_text(owner, shelf):
    name = 'Verträge/100% "final"; <b>合同.TXT'
    metadata = {"no\0te": "a\0b \ud800", "nested": {"list": [1, None]}}
    document = owner.wait(owner.upload(shelf, b"Some text.", name=name, metadata=metadata))

    assert (document.name, document.status) == (name, "ready")
    assert document.metadata == {"note": "ab \ufffd", "nested": {"list": [1, None]}}
    listed = owner.http.get(f"/api/collections/{shelf}/documents", params={"name_contains": "TRÄGE/100%"})
    assert [d["id"] for d in listed.json()["documents"]] == [document.id]
    disposition = owner.http.get(f"/api/documents/{document.id}/original").headers["content-disposition"]
    assert disposition.endswith("''100%25%20%22final%22%3B%20%3Cb%3E%E5%90%88%E5%90%8C.TXT")


@pytest.mark.parametrize(
    ("field", "value", "cause"),
    [
        ("metadata", "{year: 1}", "not JSON"),
        ("metadata", "[1]", "JSON object"),
        ("metadata", '{"a": NaN}', "not a JSON number"),
        ("metadata", json.dumps({"a": "x" * 70_000}), "64 KB"),
        ("metadata", '{"a":' * 40 + "1" + "}" * 40, "nested"),
        ("readers", '"user:a"', "list"),
        ("name", "x" * 2000, "1024 bytes"),
    ],
    ids=range(7),
)
def test_a_bad_field_is_refused_with_its_cause(owner, shelf, field, value, cause):
    response = owner.http.post(
        f"/api/collections/{shelf}/documents", files={"file": ("a.txt", b"text")}, data={field: value}
    )
    assert response.status_code == 422
    assert cause in response.json()["error"]["message"]


@pytest.mark.parametrize("route", ["documents", "bulk", "search"])
def test_an_oversized_body_is_refused_before_it_is_sent(stack, owner, shelf, route):
    address = urlsplit(stack.url)
    with socket.create_connection((address.hostname, address.port), timeout=60) as connection:
        connection.sendall(
            f"POST /api/collections/{shelf}/{route} HTTP/1.1\r\nHost: {address.netloc}\r\n"
            f"Authorization: Bearer {owner.key}\r\nContent-Type: multipart/form-data; boundary=b\r\n"
            f"Content-Length: {10**10}\r\n\r\n".encode()
        )
        assert connection.recv(4096).startswith(b"HTTP/1.1 413")


def test_a_body_with_no_declared_length_is_cut_off_at_the_limit(owner, shelf):
    response = owner.http.post(f"/api/collections/{shelf}/search", content=(b" " * 2**20 for _ in range(9)))
    assert (response.status_code, response.json()["error"]["code"]) == (413, "too_large")


def test_bulk_records_become_documents_that_can_be_paged_and_filtered(owner, shelf):
    records = [
        {
            "name": f"part-{n:02}",
            "title": "Parts",
            "text": f"Gasket G{n} fits.\u2028",
            "metadata": {"odd": n % 2},
        }
        for n in range(25)
    ]
    assert [d.name for d in owner.upload_records(shelf, records)] == [r["name"] for r in records]
    assert owner.wait_for_collection(shelf).counts.ready == 25
    assert owner.search(shelf, "G17", mode="keyword").hits[0].document_name == "part-17"
    assert {d.version for d in owner.upload_records(shelf, records)} == {1}

    names, after = [], ""
    while after is not None:
        page = owner.http.get(
            f"/api/collections/{shelf}/documents", params={"limit": 10, "after": after}
        ).json()
        names.append([document["name"] for document in page["documents"]])
        after = page["next"]
    assert names == [[r["name"] for r in records[start : start + 10]] for start in (0, 10, 20)]
    assert len(list(owner.documents(shelf, filter={"type": "eq", "key": "odd", "value": 1}))) == 12


@pytest.mark.parametrize(
    ("second", "cause"),
    [({"name": "b"}, "Line 2: text"), ({"name": "a", "text": "Again."}, "'a' comes 2 times")],
)
def test_one_bad_record_refuses_the_request_and_is_named(owner, shelf, second, cause):
    with pytest.raises(Invalid, match=cause):
        owner.upload_records(shelf, [{"name": "a", "text": "Fine."}, second])
    assert list(owner.documents(shelf)) == []


def test_reparse_leaves_current_documents_alone_unless_told(owner, shelf):
    document = owner.wait(owner.upload(shelf, b"Some text.", name="a.txt"))
    assert owner.reparse(shelf) == []
    [again] = owner.reparse(shelf, everything=True)
    assert (owner.wait(again).serving_version, owner.text(document.id, version=1)) == (2, "Some text.")


def test_a_long_number_in_metadata_is_kept_exactly_or_refused(owner, shelf):
    exact = {"account": 12345678901234567891, "share": 0.1}
    document = owner.wait(owner.upload(shelf, b"The rent is due.", name="a.txt", metadata=exact))
    only = {"type": "eq", "key": "account", "value": exact["account"]}
    assert [hit.metadata for hit in owner.search(shelf, "rent", filter=only).hits] == [exact]

    def saving(number):
        metadata, as_json = f'{{"sum": {number}}}', {"Content-Type": "application/json"}
        form = {"files": {"file": ("a.txt", b"The rent is due.")}, "data": {"metadata": metadata}}
        edit = {"content": f'{{"metadata": {metadata}}}', "headers": as_json}
        replies = (
            owner.http.post(f"/api/collections/{shelf}/documents", **form),
            owner.http.patch(f"/api/documents/{document.id}", **edit),
        )
        return {
            reply.json()["metadata"]["sum"] if reply.is_success else reply.json()["error"]["code"]
            for reply in replies
        }

    assert saving("1234567890123456.78") == saving("1e999") == {"inexact_number"}
    assert owner.document(document.id).metadata == exact
    assert saving("0.10000000000000001") == saving("0.100000000000000000000") == {0.1}
