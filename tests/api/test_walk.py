"""Every route and tool, as the owner, a reader, an outsider, a revoked key and no key.

A new route fails here until it has a line in `ROUTES`, and a new tool until it has one in `TOOL_CALLS`.
A new parameter in a path needs a method of its name in `World`.
"""

import json
import re
from unittest.mock import MagicMock

import psycopg
import pytest
from fastapi.routing import iter_route_contexts
from psycopg import sql

from api.app import create_app
from serving.tools import TOOLS
from tests.api.world import QUESTION, World

PEOPLE = "no key", "revoked key", "outsider", "reader", "owner"
OK = "any success"
SERVER = "/api/tool-servers/{tool_server}"
SCIM_SEARCH = "urn:ietf:params:scim:api:messages:2.0:SearchRequest"


def rule(owner, reader, outsider, keyless=401, **others):
    return dict(zip(PEOPLE, (keyless, keyless, outsider, reader, owner), strict=True)) | others


def everyone(status):
    return rule(status, status, status, keyless=status)


PUBLIC = everyone(OK)
ANY_USER = rule(OK, OK, OK)
READERS = rule(OK, OK, 404)
WRITERS = rule(OK, 403, 404)
ITS_MAKER = rule(OK, 404, 404)
ADMINISTRATORS = rule(403, 403, 403, admin=OK)


class Call:
    """Who gets which status. `shows` means that the reply holds something of the documents.

    `at` is the path, where the route's own parameters won't do. `request` holds httpx2's options.
    """

    def __init__(self, statuses, *, shows=False, at=None, **request):
        self.statuses, self.shows, self.at, self.request = statuses, shows, at, request


def mcp(method, **params):
    message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
    return {"json": message, "headers": {"Accept": "application/json, text/event-stream"}}


ROUTES = {
    "GET /healthz": Call(PUBLIC),
    "GET /readyz": Call(PUBLIC),
    "GET /openapi.json": Call(PUBLIC),
    "GET /docs": Call(PUBLIC),
    "GET /docs/{name}": Call(PUBLIC, at="/docs/swagger-ui.css"),
    "GET /": Call(PUBLIC),
    "GET /static/{path}": Call(PUBLIC),
    # Signing in. This stack has no identity provider.
    "GET /api/oidc": Call(PUBLIC),
    "GET /api/oidc/login": Call(everyone(404)),
    "GET /api/oidc/callback": Call(everyone(404)),
    "GET /.well-known/oauth-protected-resource": Call(everyone(404)),
    "GET /.well-known/oauth-protected-resource/mcp": Call(everyone(404)),
    "POST /api/session": Call(everyone(401), json={"key": "{keys[revoked key]}"}),
    "GET /api/session": Call(PUBLIC),
    "DELETE /api/session": Call(PUBLIC),
    "POST /api/session/links": Call(ANY_USER),
    # Users, keys and operations.
    "GET /api/me": Call(ANY_USER),
    "POST /api/users": Call(ADMINISTRATORS, json={"name": "{suite}"}),
    "GET /api/users": Call(ADMINISTRATORS),
    "PATCH /api/users/{name}": Call(ADMINISTRATORS, at="/api/users/{user}", json={"disabled": True}),
    "GET /api/groups": Call(ADMINISTRATORS),
    "GET /api/principals": Call(ANY_USER, params={"q": "admin"}),
    "GET /scim/v2/{path}": Call(ADMINISTRATORS, at="/scim/v2/Users"),
    "POST /scim/v2/{path}": Call(ADMINISTRATORS, at="/scim/v2/.search", json={"schemas": [SCIM_SEARCH]}),
    **{
        f"{method} /scim/v2/{{path}}": Call(rule(403, 403, 403, admin=405), at="/scim/v2/Users")
        for method in ("PUT", "PATCH", "DELETE")
    },
    "GET /api/admin/health": Call(ADMINISTRATORS),
    "GET /api/admin/audit": Call(ADMINISTRATORS),
    "GET /metrics": Call(ADMINISTRATORS),
    "GET /api/usage": Call(rule(OK, 403, 403, admin=OK), params={"user": "{users[owner].name}"}),
    "GET /api/usage.csv": Call(ANY_USER),
    "GET /api/keys": Call(ANY_USER),
    "POST /api/keys": Call(rule(OK, 403, 403), json={"label": "more", "user": "{users[owner].name}"}),
    "POST /api/keys/{key_id}/rotate": Call(ITS_MAKER),
    "DELETE /api/keys/{key_id}": Call(ITS_MAKER),
    # Collections.
    "GET /api/collections": Call(ANY_USER),
    "GET /api/llms": Call(ANY_USER),
    "PUT /api/collections/{name}": Call(rule(OK, 403, 409), json={"writers": ["group:editors"]}),
    "GET /api/collections/{name}": Call(READERS),
    "GET /api/collections/{name}/contents": Call(WRITERS),
    "DELETE /api/collections/{name}": Call(WRITERS),
    "PUT /api/collections/{name}/acceptance": Call(READERS),
    "DELETE /api/collections/{name}/acceptance": Call(READERS),
    "PUT /api/collections/{name}/endorsement": Call(ADMINISTRATORS),
    "DELETE /api/collections/{name}/endorsement": Call(ADMINISTRATORS),
    "GET /api/collections/{name}/tune": Call(WRITERS),
    "POST /api/collections/{name}/tune": Call(WRITERS, json={}),
    "DELETE /api/collections/{name}/tune": Call(WRITERS),
    "GET /api/collections/{name}/reindex": Call(READERS),
    "POST /api/collections/{name}/reindex": Call(WRITERS, json={}),
    "POST /api/collections/{name}/reindex/rollback": Call(rule(409, 403, 404)),
    "DELETE /api/collections/{name}/reindex": Call(WRITERS),
    "GET /api/collections/{name}/reindex/trials": Call(READERS),
    "POST /api/collections/{name}/reindex/trials": Call(WRITERS, json={}),
    "GET /api/collections/{name}/reindex/trials/{generation}": Call(READERS),
    "POST /api/collections/{name}/reindex/trials/{generation}/adopt": Call(WRITERS),
    "DELETE /api/collections/{name}/reindex/trials/{generation}": Call(WRITERS),
    # Documents.
    "POST /api/collections/{name}/documents": Call(WRITERS, files={"file": ("menu.txt", b"Soup.")}),
    "POST /api/collections/{name}/bulk": Call(WRITERS, content=b'{"name": "menu", "text": "Pie."}'),
    "GET /api/outdated": Call(ANY_USER),
    "POST /api/collections/{name}/reparse": Call(WRITERS),
    "GET /api/collections/{name}/documents": Call(READERS, shows=True),
    "GET /api/documents/{document_id}": Call(READERS, shows=True),
    "PATCH /api/documents/{document_id}": Call(WRITERS, json={"metadata": {"year": 2026}}),
    "PUT /api/documents/{document_id}/original": Call(
        WRITERS, at="/api/documents/{menu_id}/original", files={"file": ("menu", b"Stew.")}
    ),
    "DELETE /api/documents/{document_id}": Call(WRITERS),
    "POST /api/documents/{document_id}/retry": Call(WRITERS),
    "GET /api/documents/{document_id}/versions": Call(READERS),
    "POST /api/documents/{document_id}/versions/{version}/restore": Call(
        WRITERS, at="/api/documents/{menu_id}/versions/1/restore"
    ),
    "GET /api/documents/{document_id}/text": Call(READERS, shows=True, params={"version": 1}),
    "GET /api/documents/{document_id}/excerpt": Call(READERS, shows=True),
    "GET /api/documents/{document_id}/original": Call(READERS, shows=True, params={"version": 1}),
    "GET /api/documents/{document_id}/pages/{page}/image": Call(READERS, shows=True),
    # Sources.
    "GET /api/admin/sources": Call(ADMINISTRATORS),
    "PUT /api/collections/{name}/sources/{source}": Call(
        ADMINISTRATORS, json={"kind": "folder", "location": "{folder}"}
    ),
    "GET /api/collections/{name}/sources/{source}": Call(ADMINISTRATORS),
    "DELETE /api/collections/{name}/sources/{source}": Call(ADMINISTRATORS),
    "POST /api/collections/{name}/sources/{source}/sync": Call(ADMINISTRATORS),
    "POST /api/collections/{name}/sources/{source}/test": Call(ADMINISTRATORS),
    # Databases.
    "GET /api/admin/databases": Call(ADMINISTRATORS),
    "PUT /api/collections/{name}/databases/{database}": Call(ADMINISTRATORS, json={"readers": []}),
    "GET /api/collections/{name}/databases/{database}": Call(ADMINISTRATORS),
    "DELETE /api/collections/{name}/databases/{database}": Call(ADMINISTRATORS),
    "POST /api/collections/{name}/databases/{database}/test": Call(ADMINISTRATORS),
    # Outside tools.
    "GET /api/tools": Call(ANY_USER),
    "GET /api/tool-servers": Call(ADMINISTRATORS),
    "PUT /api/tool-servers/{name}": Call(ADMINISTRATORS, at=SERVER, json={"url": "{shop.url}"}),
    "GET /api/tool-servers/{name}": Call(ADMINISTRATORS, at=SERVER),
    "DELETE /api/tool-servers/{name}": Call(ADMINISTRATORS, at=SERVER),
    "POST /api/tool-servers/{name}/refresh": Call(ADMINISTRATORS, at=f"{SERVER}/refresh"),
    "PUT /api/tool-servers/{name}/tools/{tool}": Call(
        ADMINISTRATORS, at=f"{SERVER}/tools/echo", json={"fingerprint": "{fingerprint}", "users": []}
    ),
    "DELETE /api/tool-servers/{name}/tools/{tool}": Call(ADMINISTRATORS, at=f"{SERVER}/tools/echo"),
    "POST /api/answers/{answer_id}/approval": Call(rule(409, 404, 404), json={"approve": True}),
    # Search and answers.
    "POST /api/collections/{name}/search": Call(READERS, shows=True, json={"query": "merger"}),
    "POST /api/search": Call(READERS, shows=True, json={"query": "merger", "collections": ["{name}"]}),
    "POST /api/collections/{name}/ask": Call(READERS, shows=True, json={"question": QUESTION}),
    "POST /api/ask": Call(READERS, shows=True, json={"question": QUESTION, "collections": ["{name}"]}),
    "POST /api/verify": Call(ANY_USER, json={"text": "It rains.", "evidence": ["It rains."]}),
    "GET /api/answers/{answer_id}": Call(ITS_MAKER, shows=True),
    "GET /api/answers/{answer_id}/trace": Call(ITS_MAKER, shows=True),
    "GET /api/answers/{answer_id}/feedback": Call(ITS_MAKER),
    "POST /api/answers/{answer_id}/feedback": Call(ITS_MAKER, json={"rating": "up", "comment": "{remark}"}),
    "DELETE /api/answers/{answer_id}/feedback": Call(ITS_MAKER),
    "POST /api/conversations": Call(ANY_USER),
    "GET /api/conversations": Call(ANY_USER),
    "GET /api/conversations/{conversation_id}": Call(ITS_MAKER, shows=True),
    "DELETE /api/conversations/{conversation_id}": Call(ITS_MAKER),
    "POST /api/collections/{name}/surveys": Call(READERS, json={"question": "What is served?"}),
    "GET /api/surveys": Call(ANY_USER),
    "GET /api/surveys/{survey_id}": Call(ITS_MAKER),
    "GET /api/surveys/{survey_id}/rows": Call(ITS_MAKER, shows=True),
    "GET /api/surveys/{survey_id}/answers.csv": Call(ITS_MAKER, shows=True),
    "DELETE /api/surveys/{survey_id}": Call(ITS_MAKER),
    # The owner's review.
    "GET /api/reviews": Call(ANY_USER),
    "GET /api/collections/{name}/review": Call(WRITERS),
    "PATCH /api/collections/{name}/review/{answer_id}": Call(WRITERS, json={"done": False}),
    "POST /api/collections/{name}/review/{answer_id}/case": Call(WRITERS, json={"correction": "Nobody."}),
    "POST /api/collections/{name}/approved-answers": Call(
        WRITERS, json={"question": "Is there tea?", "answer": "There is tea."}
    ),
    "GET /api/collections/{name}/glossary": Call(READERS),
    "PUT /api/collections/{name}/glossary/{term}": Call(WRITERS, json={"meaning": "afternoon tea"}),
    "DELETE /api/collections/{name}/glossary/{term}": Call(WRITERS),
    # Evals.
    "PUT /api/collections/{name}/suites/{suite}": Call(WRITERS, json={}),
    "GET /api/suites": Call(ANY_USER),
    "GET /api/suites/{suite_id}": Call(READERS),
    "DELETE /api/suites/{suite_id}": Call(WRITERS),
    "GET /api/suites/{suite_id}/cases": Call(READERS, shows=True),
    "POST /api/suites/{suite_id}/cases": Call(ITS_MAKER, json={"answer_id": "{whole_answer_id}"}),
    "POST /api/collections/{name}/suites/{suite}/cases": Call(
        ITS_MAKER, json={"answer_id": "{whole_answer_id}"}
    ),
    "PUT /api/suites/{suite_id}/cases/{case_id}": Call(WRITERS, json={"question": "Who cooks?"}),
    "GET /api/suites/{suite_id}/metrics": Call(READERS),
    "DELETE /api/suites/{suite_id}/cases/{case_id}": Call(WRITERS),
    "POST /api/suites/{suite_id}/owner": Call(WRITERS),
    "PUT /api/suites/{suite_id}/baseline": Call(WRITERS, json={"run_id": "{run_id}"}),
    "POST /api/suites/{suite_id}/runs": Call(WRITERS),
    "GET /api/suites/{suite_id}/runs": Call(READERS),
    "GET /api/runs/{run_id}": Call(READERS),
    "DELETE /api/runs/{run_id}": Call(WRITERS),
    "POST /api/runs/{run_id}/apply": Call(rule(422, 403, 404), json={"variant": "none of its own"}),
    "GET /api/runs/{run_id}/results": Call(READERS, shows=True),
    "GET /api/runs/{run_id}/against/{other_id}": Call(READERS, shows=True),
    "GET /api/runs/{run_id}/report.html": Call(READERS, shows=True),
    "GET /api/runs/{run_id}/junit.xml": Call(READERS),
    "POST /mcp": Call(
        ANY_USER,
        shows=True,
        **mcp("tools/call", name="search", arguments={"query": "merger", "collection": "{name}"}),
    ),
    # OpenAI's API.
    "GET /v1/models": Call(ANY_USER),
    "GET /v1/models/{model}": Call(READERS, at="/v1/models/{name}"),
    "POST /v1/chat/completions": Call(
        READERS, shows=True, json={"model": "{name}", "messages": [{"role": "user", "content": QUESTION}]}
    ),
    "POST /v1/responses": Call(READERS, shows=True, json={"model": "{name}", "input": QUESTION}),
    "GET /v1/responses/{response_id}": Call(ITS_MAKER, shows=True),
    "DELETE /v1/responses/{response_id}": Call(ITS_MAKER),
    "POST /v1/files": Call(ANY_USER, files={"file": ("a.txt", b"Tea.")}, data={"purpose": "assistants"}),
    "GET /v1/files": Call(ANY_USER),
    "GET /v1/files/{file_id}": Call(READERS, shows=True),
    "GET /v1/files/{file_id}/content": Call(READERS, shows=True),
    "DELETE /v1/files/{file_id}": Call(WRITERS),
    "POST /v1/vector_stores": Call(ITS_MAKER, json={"file_ids": ["{loose_file_id}"]}),
    "GET /v1/vector_stores": Call(ANY_USER),
    "GET /v1/vector_stores/{store_id}": Call(READERS),
    "POST /v1/vector_stores/{store_id}": Call(WRITERS, json={"metadata": {"team": "legal"}}),
    "DELETE /v1/vector_stores/{store_id}": Call(WRITERS, at="/v1/vector_stores/{name}"),
    "POST /v1/vector_stores/{store_id}/search": Call(READERS, shows=True, json={"query": "merger"}),
    "POST /v1/vector_stores/{store_id}/files": Call(WRITERS, json={"file_id": "{loose_file_id}"}),
    "GET /v1/vector_stores/{store_id}/files": Call(READERS),
    "GET /v1/vector_stores/{store_id}/files/{file_id}": Call(READERS),
    "POST /v1/vector_stores/{store_id}/files/{file_id}": Call(WRITERS, json={"attributes": {"year": 2026}}),
    "DELETE /v1/vector_stores/{store_id}/files/{file_id}": Call(WRITERS),
    "GET /v1/vector_stores/{store_id}/files/{file_id}/content": Call(READERS, shows=True),
    "POST /v1/vector_stores/{store_id}/file_batches": Call(WRITERS, json={"file_ids": ["{loose_file_id}"]}),
    "GET /v1/vector_stores/{store_id}/file_batches/{batch_id}": Call(ITS_MAKER),
    "GET /v1/vector_stores/{store_id}/file_batches/{batch_id}/files": Call(ITS_MAKER),
    "POST /v1/vector_stores/{store_id}/file_batches/{batch_id}/cancel": Call(rule(400, 403, 404)),
}

# Each is aimed at the spreadsheet that the reader may read, and then at the one that they may not.
TOOL_CALLS = {
    "list_collections": {},
    "list_documents": {"collection": "{name}"},
    "search": {"collection": "{name}", "query": "merger fee"},
    "read_document": {"document": "DOCUMENT"},
    "list_tables": {"collection": "{name}"},
    "describe_table": {"collection": "{name}", "table": "TABLE"},
    "run_query": {"collection": "{name}", "sql": "SELECT * FROM TABLE"},
}
MCP_TOOL_CALLS = TOOL_CALLS | {
    "ask": {"collection": "{name}", "question": QUESTION},
    "verify": {
        "text": "The fee is 100.",
        "passages": [{"document_id": "DOCUMENT", "version": 1, "start": 0, "end": 200}],
    },
}


def served_routes():
    """HEAD is answered by the code that answers GET."""
    routes = iter_route_contexts(create_app(MagicMock()).routes)
    return {
        f"{method} {r.path_format}" for r in routes for method in r.methods or ["ANY"] if method != "HEAD"
    }


def prepare(world, route):
    """The arguments of `World.send`. What a DELETE names last is made afresh, to spare the other routes."""
    call, (method, path) = ROUTES[route], route.split()
    path = call.at or path
    if method == "DELETE" and (names := re.findall(r"{(\w+)}", path)):
        path = path.replace(f"{{{names[-1]}}}", world.another(names[-1]))
    return {"method": method, "path": world.fill(path), **world.fill(call.request)}


def revealed(words, reply, request):
    """An error may repeat what the request said."""
    return {word for word in words if word in reply and word not in repr(request)}


def contents(world, response):
    """The PDF and its page's image stand for the words in them."""
    is_the_page = response.content.startswith((b"%PDF", b"\x89PNG"))
    return f"{response.headers} {world.fact if is_the_page else response.text}"


def forbidden_words(world, who):
    hidden = {"owner": (), "admin": (), "reader": world.private}
    return hidden.get(who, {*world.private, *world.shared, world["name"]})


@pytest.fixture(scope="module")
def world(llm_stack, llm_admin):
    with World(llm_stack, llm_admin) as made:
        made.fill(["{run_id}", "{sheet_id}", "{private_id}"])
        yield made


def test_every_route_is_walked():
    assert served_routes() == ROUTES.keys()


@pytest.mark.parametrize("route", ROUTES)
def test_a_route_gives_each_person_their_due(world, route):
    call, request = ROUTES[route], prepare(world, route)
    for who, expected in call.statuses.items():
        response = world.send(who, **request)
        assert (who, OK if response.is_success else response.status_code) == (who, expected), response.text
        assert not revealed(forbidden_words(world, who), contents(world, response), request), who
        if call.shows and response.is_success and who != "outsider":
            assert revealed(world.shared, contents(world, response), request), who


def aimed(world, arguments):
    for document_id, table in ((world["sheet_id"], world.file), (world["private_id"], world.payroll)):
        yield json.loads(
            json.dumps(world.fill(arguments)).replace("DOCUMENT", document_id).replace("TABLE", table)
        )


def test_every_tool_is_walked(world):
    assert {tool.name for tool in TOOLS} == TOOL_CALLS.keys()
    listed = json.loads(world.send("owner", "POST", "/mcp", **mcp("tools/list")).text.partition("data:")[2])
    assert {tool["name"] for tool in listed["result"]["tools"]} == MCP_TOOL_CALLS.keys()


@pytest.mark.parametrize(
    ("method", "params"),
    [
        *(("tools/call", {"name": tool, "arguments": each}) for tool, each in MCP_TOOL_CALLS.items()),
        ("resources/list", {}),
        ("resources/read", {"uri": "citewell://documents/DOCUMENT"}),
    ],
    ids=[*MCP_TOOL_CALLS, "list_resources", "read_resource"],
)
def test_mcp_shows_each_person_their_due(world, method, params):
    calls = list(aimed(world, params))
    for who in PEOPLE:
        replies = [world.send(who, "POST", "/mcp", **mcp(method, **call)) for call in calls]
        assert {reply.status_code for reply in replies} == {200 if who in world.users else 401}
        text = " ".join(reply.text for reply in replies)
        assert not revealed(forbidden_words(world, who), text, calls), who
        if who in ("reader", "owner"):
            assert revealed({world["name"], *world.shared}, text, calls), text


@pytest.mark.parametrize("tool", TOOL_CALLS)
def test_an_agents_tool_shows_each_person_their_due(world, tool):
    """The outsider asks of their own collection, and the model reaches for the owner's."""
    calls = list(aimed(world, TOOL_CALLS[tool]))
    seen = {}
    for who in PEOPLE:
        world.proposals = [{"tool": tool, "arguments": arguments} for arguments in calls]
        name = world["outsiders_collection" if who == "outsider" else "name"]
        asked = world.send(
            who, "POST", f"/api/collections/{name}/ask", json={"question": "Soup?", "agent": True}
        )
        assert asked.status_code == (200 if who in world.users else 401), asked.text
        if asked.is_success:
            assert [step["tool"] for step in asked.json()["steps"][1:]] == [tool, tool]
            trace = world.send(who, "GET", f"/api/answers/{asked.json()['id']}/trace")
            assert not revealed(forbidden_words(world, who), asked.text + trace.text, calls), who
            # The steps that the model chose, after the search with which every run begins.
            seen[who] = json.dumps(trace.json()["transcript"][4:])
    if tool != "list_collections":  # An agent stays in one collection, and is not offered this.
        assert revealed(world.shared, seen["reader"], calls)
        assert revealed(world.private, seen["owner"], calls)


class TestLosingAccess:
    """The reader has asked, rated, surveyed and conversed before they lose the documents."""

    @pytest.fixture(scope="class")
    @classmethod
    def world(cls, llm_stack, llm_admin):
        with World(llm_stack, llm_admin, asker="reader") as made:
            yield made

    @pytest.fixture
    def readable(self, world):
        """Gives the routes that show the reader something of the document. At first, all that can."""
        reads = [route for route, call in ROUTES.items() if call.shows or route.startswith("GET ")]
        requests = {route: prepare(world, route) for route in reads}

        def routes(words=world.shared):
            return {
                route
                for route, request in requests.items()
                if revealed(words, contents(world, world.send("reader", **request)), request)
            }

        assert routes() >= {route for route, call in ROUTES.items() if call.shows}
        return routes

    @pytest.mark.parametrize(
        ("who", "route", "revoke", "restore"),
        [
            ("owner", "PATCH /api/documents/{document_id}", {"readers": []}, {"readers": None}),
            ("owner", "PUT /api/collections/{name}", {"readers": []}, {"readers": ["group:{group}"]}),
            ("admin", "PATCH /api/users/{users[reader].name}", {"groups": []}, {"groups": ["{group}"]}),
            ("admin", "PATCH /api/users/{users[reader].name}", {"disabled": True}, {"disabled": False}),
        ],
        ids=["document", "collection", "group", "user"],
    )
    def test_revoking_takes_effect_on_the_next_request(self, world, readable, who, route, revoke, restore):
        before = documents_counted(world)
        world.send(who, *world.fill(route).split(), json=revoke).raise_for_status()
        try:
            assert not readable()
            assert documents_counted(world) < before
        finally:
            world.send(who, *world.fill(route).split(), json=world.fill(restore)).raise_for_status()

    def test_a_delete_takes_effect_at_once_and_leaves_no_bytes_text_or_vectors(self, world, readable):
        with psycopg.connect(world.stack.database_url, autocommit=True) as connection:
            its_vectors = """SELECT chunk_id FROM vectors JOIN chunks k ON k.id = chunk_id
                             JOIN documents d ON d.key = k.document_key WHERE d.id = %s"""
            [(chunk_id,), *_] = connection.execute(its_vectors, [world["document_id"]])
            before = documents_counted(world)
            holding = tables_holding(connection, world.party)
            assert holding >= {
                "originals",
                "versions",
                "chunks",
                "answer_parts",
                "cases",
                "result_texts",
            }

            world.owner.delete(world["document_id"])
            assert not readable({world.party})
            # An eval case goes on naming the document that it needs, to those who could read that.
            assert all("/api/suites/" in route or "/api/runs/" in route for route in readable())
            assert documents_counted(world) == before - 1
            assert not connection.execute("SELECT FROM vectors WHERE chunk_id = %s", [chunk_id]).rowcount
            assert not tables_holding(connection, world.party)


def documents_counted(world):
    listed = world.send("reader", "GET", "/api/collections")
    return sum(sum(each["counts"].values()) for each in listed.json()) if listed.is_success else 0


def tables_holding(connection, word):
    """As text, as bytes, or as a PDF's hexadecimal string."""
    pattern = "|".join([word, hexadecimal := word.encode().hex(), hexadecimal.encode().hex()])
    query = sql.SQL("SELECT FROM {} AS entry WHERE entry::text ~ %s LIMIT 1")
    tables = connection.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'public'").fetchall()
    return {
        name
        for (name,) in tables
        if connection.execute(query.format(sql.Identifier(name)), [pattern]).rowcount
    }
