"""What a body may cost before it is refused, and what the refusal says."""

import json
import socket

import httpx2
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from api.limits import ValueCounter
from api.routes.suites import SuiteFields
from api.routes.verify import Check
from api.v1.chat import Completion
from citewell import Invalid, NotFound
from citewell.transport import segment

MANY = range(20_000)


@pytest.mark.parametrize(
    ("path", "status"),
    [("/api/session", 413), ("/api/verify", 401), ("/v1/chat/completions", 401), ("/mcp", 401)],
)
def test_with_no_key_a_large_body_is_refused_before_a_byte_of_it_is_sent(stack, path, status):
    url = httpx2.URL(stack.url)
    with socket.create_connection((url.host, url.port), timeout=60) as connection:
        connection.sendall(f"POST {path} HTTP/1.1\r\nHost: x\r\nContent-Length: 6600000\r\n\r\n".encode())
        assert connection.recv(12) == f"HTTP/1.1 {status}".encode()


def test_a_body_of_no_stated_length_needs_a_key_too(stack):
    # It is not JSON, so that parsing it would give a 422.
    response = httpx2.post(f"{stack.url}/api/verify", content=iter([b"{" * 9000]), trust_env=False)
    assert response.status_code == 401


def test_values_are_counted_before_they_are_parsed_but_not_inside_strings(owner):
    refused = owner.http.post("/api/verify", json={"text": "A.", "evidence": [0] * 1_150_000})
    assert (refused.status_code, refused.json()["error"]["message"]) == (
        413,
        "The body holds more than 500,000 JSON values.",
    )
    read = owner.http.post("/api/verify", json={"text": '\\",' * 600_000, "evidence": []})
    assert "characters of text" in read.json()["error"]["message"]


@settings(derandomize=True, deadline=None)
@given(st.lists(st.text('"\\,[{a\n'), min_size=1), st.integers(1, 9))
def test_the_count_of_values_is_the_same_however_the_body_is_cut(strings, size):
    body, counter = json.dumps(strings).encode(), ValueCounter()
    *_, count = (counter.add(body[at : at + size]) for at in range(0, len(body), size))
    assert count == len(strings)


@pytest.mark.parametrize(
    ("model", "body"),
    [
        (Check, {"text": "A.", "evidence": [0] * len(MANY)}),
        (Check, {f"field{number}": 0 for number in MANY}),
        (SuiteFields, {"cases": [{"question": "Q?", "evidence": [{}] * 100}] * 200}),
        (Completion, {"model": "m", "messages": [{"content": [{}] * 100}] * 200}),
    ],
)
def test_a_body_with_countless_faults_yields_a_few(model, body):
    with pytest.raises(ValidationError) as caught:
        model.model_validate(body)
    assert caught.value.error_count() < 10


@pytest.mark.parametrize(
    ("path", "body", "message"),
    [
        ("/api/collections/a/ask", {"question": "a" * 8001}, "8,001 characters, and the limit is 8,000"),
        ("/api/collections/a/ask", {"question": " "}, "question: it is blank"),
        ("/api/search", {"query": "a", "collections": ["a"] * 51}, "51 items, and the limit is 50"),
        ("/api/search", {"query": "a", "collections": []}, "collections: it needs at least 1 item"),
        ("/v1/vector_stores/a/search", {"query": "a" * 10_001}, "query: it has 10,001 characters"),
        ("/v1/vector_stores/a/search", {"query": ["a" * 10_001]}, "query.0: it has 10,001 characters"),
        ("/v1/chat/completions", {"model": "a", "messages": [{"content": 1}]}, "messages.0.content: "),
        ("/api/search", {"query": "a", "filter": [1]}, "filter: it must be a JSON object"),
        ("/api/search", {"query": 1, "kk": 2}, "query: it must be text; kk: there is no such field"),
        ("/api/search", {"mode": "fast"}, "query: it is required; mode: it must be 'hybrid'"),
        ("/api/search", [], "body: it must be a JSON object"),
        ("/api/serch", {}, "There is no route POST /api/serch."),
    ],
)
def test_a_refusal_names_the_limit_in_plain_words(owner, path, body, message):
    said = owner.http.post(path, json=body).json()["error"]["message"]
    assert message in said
    assert not any(
        jargon in json.dumps(said) for jargon in ("function", "after validation", "[", "body.", "Input")
    )


@pytest.mark.parametrize("name", ["HR / Legal", "{}/acceptance", "a/../b"])
def test_a_name_with_a_slash_reaches_its_own_route_and_is_refused_by_name(owner, shelf, name):
    name = name.format(shelf)
    with pytest.raises(Invalid, match=f"'{name}' cannot name a collection"):
        owner.put_collection(name)
    with pytest.raises(NotFound, match=f"There is no collection '{name}'"):
        owner.search(name, "rent")
    with pytest.raises(Invalid, match=f"'{name}' cannot name a suite"):
        owner.send("PUT", f"/api/collections/{shelf}/suites/{segment(name)}", json={})


def test_an_error_shows_no_bare_id_and_says_where_json_broke(owner):
    with pytest.raises(NotFound, match=r"^There is no such document\. It may have been deleted"):
        owner.document("6f1f7a52-3c0e-4a57-9d55-0c8f4e5b7a11")
    broken = owner.http.post(
        "/api/search", content='{"query": }', headers={"Content-Type": "application/json"}
    )
    assert broken.json()["error"]["message"] == "The body is not JSON: Expecting value, at character 10."
