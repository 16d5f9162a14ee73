"""The Python client: one method for each thing that people do with Citewell."""

import io
import json
import os
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import date, datetime
from os import PathLike
from pathlib import Path
from typing import Any

from citewell.errors import Invalid
from citewell.records.answers import Answer, Sentence, Step, Trace
from citewell.records.checks import Verification
from citewell.records.collection_settings import ConfiguredLLM
from citewell.records.conversations import (
    Conversation,
    ConversationPage,
    ConversationSummary,
    NewConversation,
)
from citewell.records.databases import AttachedDatabase, DatabaseTest
from citewell.records.documents import (
    KEEP,
    Collection,
    Document,
    DocumentPage,
    DocumentVersion,
    Keep,
    Outdated,
    Status,
)
from citewell.records.search import Mode, Results
from citewell.records.sources import Source, SourceTest
from citewell.records.tool_servers import ToolServer, UsableTool
from citewell.records.tuning import Tuning
from citewell.records.usage import Dimension, Usage
from citewell.records.users import NewUser, User
from citewell.reviewing import Reviewing
from citewell.transport import parse, segment

DEFAULT_COLLECTION = "default"

Collections = str | Sequence[str] | None
"""One name, several, or None: those of the conversation, or else the caller's default scope."""

POLL_SECONDS = 0.1
SOURCE_POLL_SECONDS = 0.25
# Well inside the bulk route's default limits, unless the records are book-length.
RECORDS_PER_REQUEST = 2000
BYTES_PER_REQUEST = 16 * 2**20


class Client(Reviewing):
    """A connection to a Citewell server as one user. Failures raise a `CitewellError`.

    >>> with Client("http://127.0.0.1:8000", key) as client:
    ...     client.put_collection("contracts")
    ...     client.wait(client.upload("contracts", "lease.pdf"))
    ...     print(client.ask("contracts", "How long is the notice period?").text)
    """

    def me(self) -> User:
        return self.request("GET", "/api/me", User)

    def create_user(
        self,
        name: str,
        *,
        groups: Sequence[str] = (),
        admin: bool = False,
        scopes: Sequence[str] | None = None,
        expires_at: datetime | None = None,
    ) -> NewUser:
        """`scopes` and `expires_at` are their first key's. By default, those of this client's key."""
        key = {"scopes": scopes, "expires_at": expires_at and expires_at.isoformat()}
        body = {"name": name, "groups": groups, "admin": admin, **key}
        return self.request("POST", "/api/users", NewUser, json=body)

    def put_collection(self, name: str, *, if_match: str | None = None, **fields: Any) -> Collection:
        """Make the collection if need be. `fields` are the route's, such as `readers` and `settings`."""
        return self.request("PUT", collection_path(name), Collection, json=fields, headers=_if(if_match))

    def collection(self, name: str) -> Collection:
        return self.request("GET", collection_path(name), Collection)

    def collections(self, *, unlisted: bool = False) -> list[Collection]:
        return self.request("GET", "/api/collections", list[Collection], params={"unlisted": unlisted})

    def llms(self) -> list[ConfiguredLLM]:
        """The LLMs that a collection's settings may name."""
        return self.request("GET", "/api/llms", list[ConfiguredLLM])

    def accept_collection(self, name: str, *, accepted: bool = True) -> Collection:
        """Take a collection into the caller's default scope, or leave it out."""
        return self.request("PUT" if accepted else "DELETE", collection_path(name, "/acceptance"), Collection)

    def endorse_collection(self, name: str, *, endorsed: bool = True) -> Collection:
        """As an administrator, put a collection into the default scope of all who can read it."""
        return self.request(
            "PUT" if endorsed else "DELETE", collection_path(name, "/endorsement"), Collection
        )

    def delete_collection(self, name: str) -> None:
        self.send("DELETE", collection_path(name))

    def upload(
        self,
        collection: str,
        file: str | PathLike[str] | bytes,
        *,
        name: str | None = None,
        metadata: Mapping[str, Any] | Keep = KEEP,
        readers: Sequence[str] | Keep | None = KEEP,
        url: str | Keep | None = KEEP,
        bulk: bool = False,
        keep_readers: bool = False,
        predecessors: Sequence[str] = (),
    ) -> Document:
        """Upload a file by its path, or bytes under a `name`. It is safely stored, and not yet read.

        With `keep_readers` and no `readers`, it gets those of a deleted document with its name, bytes or
        text, or of those among the ids in `predecessors` that have much the same text.
        """
        if not name and isinstance(file, bytes):
            raise Invalid("Bytes need a `name` to be uploaded under.", code="invalid_name")
        with _form(file, metadata=metadata, readers=readers, url=url) as form:
            form["data"]["name"] = name or Path(os.fsdecode(file)).name
            path = collection_path(collection, "/documents")
            params = {"bulk": bulk, "keep_readers": keep_readers, "predecessor": list(predecessors)}
            return self.request("POST", path, Document, params=params, **form)

    def replace(
        self,
        document_id: str,
        file: str | PathLike[str] | bytes,
        *,
        metadata: Mapping[str, Any] | Keep = KEEP,
        readers: Sequence[str] | Keep | None = KEEP,
        url: str | Keep | None = KEEP,
        bulk: bool = False,
        if_match: str | None = None,
    ) -> Document:
        """Upload a document's next version. Unlike `upload`, it never makes a document."""
        with _form(file, metadata=metadata, readers=readers, url=url) as form:
            path = _document_path(document_id, "/original")
            return self.request("PUT", path, Document, params={"bulk": bulk}, headers=_if(if_match), **form)

    def upload_records(self, collection: str, records: Iterable[Mapping[str, Any]]) -> list[Document]:
        """Upload any number of `{name, text, title?, metadata?, readers?, url?}`, in few requests."""
        path = collection_path(collection, "/bulk")
        headers = {"Content-Type": "application/x-ndjson"}
        return [
            document
            for body in _bodies(records)
            for document in self.request("POST", path, list[Document], content=body, headers=headers)
        ]

    def document(self, document_id: str) -> Document:
        return self.request("GET", _document_path(document_id), Document)

    def documents(
        self, collection: str, *, status: Sequence[Status] = (), filter: Mapping[str, Any] | None = None
    ) -> Iterator[Document]:
        """Every document that the caller can see, in order of name."""
        params: dict[str, Any] = {"limit": 1000, "status": list(status), "after": ""}
        if filter is not None:
            params["filter"] = json.dumps(filter)
        while params["after"] is not None:
            page = self.request("GET", collection_path(collection, "/documents"), DocumentPage, params=params)
            yield from page.documents
            params["after"] = page.next

    def wait(self, document: Document, *, timeout: float = 600) -> Document:
        """The document once it is ready or has failed."""
        deadline = time.monotonic() + timeout
        while not (document := self.document(document.id)).finished:
            _pause(deadline, f"{document.name!r} is still {document.status}")
        return document

    def wait_for_collection(self, name: str, *, timeout: float = 3600) -> Collection:
        """The collection once each of its documents is ready or has failed."""
        deadline = time.monotonic() + timeout
        while (collection := self.collection(name)).counts.unfinished:
            _pause(deadline, f"{collection.counts.unfinished} documents in {name!r} are unfinished")
        return collection

    def edit(
        self,
        document_id: str,
        *,
        metadata: Mapping[str, Any] | Keep = KEEP,
        readers: Sequence[str] | Keep | None = KEEP,
        url: str | Keep | None = KEEP,
        name: str | Keep = KEEP,
        if_match: str | None = None,
    ) -> Document:
        """With `if_match`, the `etag` last seen, it raises `Stale` if the document has changed since."""
        fields = _given(metadata=metadata, readers=readers, url=url, name=name)
        path = _document_path(document_id)
        return self.request("PATCH", path, Document, json=fields, headers=_if(if_match))

    def versions(self, document_id: str) -> list[DocumentVersion]:
        """Those that the caller may read, the latest first."""
        return self.request("GET", _document_path(document_id, "/versions"), list[DocumentVersion])

    def restore(self, document_id: str, version: int, *, widen: bool = False) -> Document:
        """Make an earlier version the next one. Only with `widen` is it opened to readers who came later."""
        path = _document_path(document_id, f"/versions/{version}/restore")
        return self.request("POST", path, Document, params={"widen": widen})

    def retry(self, document_id: str) -> Document:
        return self.request("POST", _document_path(document_id, "/retry"), Document)

    def outdated(self) -> list[Outdated]:
        """The collections that hold documents which an older reader read, and how many."""
        return self.request("GET", "/api/outdated", list[Outdated])

    def reparse(self, collection: str, *, everything: bool = False) -> list[Document]:
        path = collection_path(collection, "/reparse")
        return self.request("POST", path, list[Document], params={"everything": everything})

    def tune(
        self,
        collection: str,
        queries: Iterable[tuple[str, Sequence[str]]] | None = None,
        *,
        trial: bool = False,
    ) -> Tuning:
        """Begin tuning. `queries` pair a query with its documents' names, and None keeps the last ones."""
        judged = None if queries is None else [{"query": text, "relevant": names} for text, names in queries]
        body = {"queries": judged, "trial": trial}
        return self.request("POST", collection_path(collection, "/tune"), Tuning, json=body)

    def tuning(self, collection: str) -> Tuning:
        return self.request("GET", collection_path(collection, "/tune"), Tuning)

    def wait_for_tuning(self, collection: str, *, timeout: float = 3600) -> Tuning:
        """The run once it has ended, with or without a gain."""
        deadline = time.monotonic() + timeout
        while (tuning := self.tuning(collection)).status == "running":
            _pause(deadline, f"{collection!r} is still being tuned", SOURCE_POLL_SECONDS)
        return tuning

    def cancel_tuning(self, collection: str) -> Tuning:
        return self.request("DELETE", collection_path(collection, "/tune"), Tuning)

    def delete(self, document_id: str, *, if_match: str | None = None) -> None:
        self.send("DELETE", _document_path(document_id), headers=_if(if_match))

    def put_source(self, collection: str, name: str, *, kind: str, location: str, **fields: Any) -> Source:
        """Make or change a source, and begin a sync. `fields` are the route's others, such as `readers`."""
        body = {"kind": kind, "location": location, **fields}
        return self.request("PUT", _source_path(collection, name), Source, json=body)

    def source(self, collection: str, name: str) -> Source:
        return self.request("GET", _source_path(collection, name), Source)

    def sources(self) -> list[Source]:
        return self.request("GET", "/api/admin/sources", list[Source])

    def sync_source(self, collection: str, name: str, *, allow_mass_delete: bool = False) -> Source:
        params = {"allow_mass_delete": allow_mass_delete}
        return self.request("POST", _source_path(collection, name, "/sync"), Source, params=params)

    def wait_for_source(self, source: Source, *, timeout: float = 3600) -> Source:
        """The source once its sync has ended. Its documents are stored then, and may not yet be read."""
        deadline = time.monotonic() + timeout
        while (source := self.source(source.collection, source.name)).status == "syncing":
            _pause(deadline, f"{source.name!r} is still syncing", SOURCE_POLL_SECONDS)
        return source

    def test_source(self, collection: str, name: str) -> SourceTest:
        return self.request("POST", _source_path(collection, name, "/test"), SourceTest)

    def delete_source(self, collection: str, name: str, *, keep_documents: bool = False) -> None:
        self.send("DELETE", _source_path(collection, name), params={"keep_documents": keep_documents})

    def put_database(self, collection: str, name: str, **fields: Any) -> AttachedDatabase:
        """Attach or change a database. `fields` are the route's, such as `url`, `tables` and `readers`."""
        return self.request("PUT", _database_path(collection, name), AttachedDatabase, json=fields)

    def database(self, collection: str, name: str) -> AttachedDatabase:
        return self.request("GET", _database_path(collection, name), AttachedDatabase)

    def databases(self) -> list[AttachedDatabase]:
        return self.request("GET", "/api/admin/databases", list[AttachedDatabase])

    def test_database(self, collection: str, name: str) -> DatabaseTest:
        return self.request("POST", _database_path(collection, name, "/test"), DatabaseTest)

    def delete_database(self, collection: str, name: str) -> None:
        self.send("DELETE", _database_path(collection, name))

    def put_tool_server(self, name: str, **fields: Any) -> ToolServer:
        """Register or change an MCP server, with any of `url`, `command`, `headers` and `trusted`."""
        return self.request("PUT", _server_path(name), ToolServer, json=fields)

    def tool_servers(self) -> list[ToolServer]:
        return self.request("GET", "/api/tool-servers", list[ToolServer])

    def tool_server(self, name: str, *, refresh: bool = False) -> ToolServer:
        """With `refresh`, its tools are listed anew."""
        method, path = ("POST", _server_path(name, "/refresh")) if refresh else ("GET", _server_path(name))
        return self.request(method, path, ToolServer)

    def delete_tool_server(self, name: str) -> None:
        self.send("DELETE", _server_path(name))

    def allow_tool(
        self, server: str, tool: str, *, fingerprint: str, users: Sequence[str], read_only: bool = False
    ) -> ToolServer:
        """Switch a tool on for these users and groups, while it has the definition with this fingerprint."""
        body = {"fingerprint": fingerprint, "users": users, "read_only": read_only}
        return self.request("PUT", _server_path(server, f"/tools/{segment(tool)}"), ToolServer, json=body)

    def switch_tool_off(self, server: str, tool: str) -> None:
        self.send("DELETE", _server_path(server, f"/tools/{segment(tool)}"))

    def tools(self) -> list[UsableTool]:
        """The outside tools that the caller's questions may use."""
        return self.request("GET", "/api/tools", list[UsableTool])

    def text(self, document_id: str, *, version: int | None = None) -> str:
        """The text that spans point into."""
        return self._content(document_id, "/text", version).decode()

    def original(self, document_id: str, *, version: int | None = None) -> bytes:
        return self._content(document_id, "/original", version)

    def search(
        self, collection: Collections, query: str, *, k: int = 10, mode: Mode | None = None, **fields: Any
    ) -> Results:
        """`fields` are the route's others, such as `filter` and `rerank`. `mode` is the collection's."""
        path, named = _across(collection, "/search")
        return self.request(
            "POST", path, Results, json={"query": query, "k": k, "mode": mode, **named, **fields}
        )

    def ask(self, collection: Collections, question: str, **fields: Any) -> Answer:
        """`fields` are the route's others, such as `filter`, `strict`, `conversation_id` and `agent`."""
        path, named = _across(collection, "/ask")
        return self.request("POST", path, Answer, json={"question": question, **named, **fields})

    def ask_stream(
        self, collection: Collections, question: str, **fields: Any
    ) -> Iterator[Step | Sentence | Answer]:
        """Each step of the agent, each sentence as soon as it has passed its check, then the whole answer."""
        path, named = _across(collection, "/ask")
        for event, data in self.events(path, {"question": question, **named, **fields, "stream": True}):
            if event == "step":
                yield parse(Step, data)
            elif event == "sentence":
                yield parse(Sentence, data)
            elif event == "answer":
                yield parse(Answer, data)

    def answer(self, answer_id: str) -> Answer:
        return self.request("GET", f"/api/answers/{segment(answer_id)}", Answer)

    def approve(self, answer: Answer, *, arguments: Mapping[str, Any] | None = None) -> Answer:
        """Make the call that this answer shows last, with other `arguments` if given. Safe to repeat."""
        return self._decide(answer, approve=True, arguments=arguments)

    def reject(self, answer: Answer) -> Answer:
        return self._decide(answer, approve=False)

    def trace(self, answer_id: str) -> Trace:
        return self.request("GET", f"/api/answers/{segment(answer_id)}/trace", Trace)

    def conversations(self, collection: str | None = None) -> Iterator[ConversationSummary]:
        """The caller's own, the latest first."""
        params: dict[str, Any] = {"limit": 200, "after": ""}
        if collection is not None:
            params["collection"] = collection
        while params["after"] is not None:
            page = self.request("GET", "/api/conversations", ConversationPage, params=params)
            yield from page.conversations
            params["after"] = page.next

    def start_conversation(self) -> str:
        """The id of a new, empty conversation, to pass as `conversation_id`."""
        return self.request("POST", "/api/conversations", NewConversation).id

    def conversation(self, conversation_id: str) -> Conversation:
        return self.request("GET", f"/api/conversations/{segment(conversation_id)}", Conversation)

    def delete_conversation(self, conversation_id: str) -> None:
        """Its answers go with it."""
        self.send("DELETE", f"/api/conversations/{segment(conversation_id)}")

    def verify(
        self,
        text: str,
        evidence: Sequence[str],
        *,
        question: str | None = None,
        strict: bool = False,
        collection: str | None = None,
    ) -> Verification:
        """Check any text against any evidence, with the checker of answers and `collection`'s glossary."""
        body = {"text": text, "evidence": evidence, "question": question, "strict": strict}
        return self.request("POST", "/api/verify", Verification, json={**body, "collection": collection})

    def usage(
        self,
        *,
        by: Sequence[Dimension] = (),
        since: date | None = None,
        until: date | None = None,
        user: str | None = None,
        collection: str | None = None,
    ) -> Usage:
        """The caller's own, or everyone's for an administrator. By default, for 30 days and by all three."""
        named = {"since": since, "until": until, "user": user, "collection": collection}
        params = {"by": list(by), **{name: str(value) for name, value in named.items() if value is not None}}
        return self.request("GET", "/api/usage", Usage, params=params)

    def _decide(self, answer: Answer, **decision: object) -> Answer:
        body = {"action": answer.actions[-1].id if answer.actions else None, **decision}
        return self.request("POST", f"/api/answers/{segment(answer.id)}/approval", Answer, json=body)

    def _content(self, document_id: str, part: str, version: int | None) -> bytes:
        params = {} if version is None else {"version": version}
        return self.send("GET", _document_path(document_id, part), params=params).content


def collection_path(name: str, rest: str = "") -> str:
    return f"/api/collections/{segment(name)}{rest}"


def _across(collection: Collections, route: str) -> tuple[str, dict[str, Any]]:
    """The path of a route that has a form for several collections, and the field that names them."""
    if isinstance(collection, str):
        return collection_path(collection, route), {}
    return f"/api{route}", {} if collection is None else {"collections": list(collection)}


def _document_path(document_id: str, rest: str = "") -> str:
    return f"/api/documents/{segment(document_id)}{rest}"


def _source_path(collection: str, name: str, rest: str = "") -> str:
    return collection_path(collection, f"/sources/{segment(name)}{rest}")


def _database_path(collection: str, name: str, rest: str = "") -> str:
    return collection_path(collection, f"/databases/{segment(name)}{rest}")


def _server_path(name: str, rest: str = "") -> str:
    return f"/api/tool-servers/{segment(name)}{rest}"


def _given(**fields: object) -> dict[str, object]:
    return {name: value for name, value in fields.items() if value is not KEEP}


def _if(etag: str | None) -> dict[str, str]:
    return {} if etag is None else {"If-Match": etag}


@contextmanager
def _form(file: str | PathLike[str] | bytes, **fields: object) -> Iterator[dict[str, Any]]:
    """httpx2's options for a file with fields in JSON. The file's own name is left to the field `name`."""
    data = {key: json.dumps(value) for key, value in _given(**fields).items()}
    with io.BytesIO(file) if isinstance(file, bytes) else Path(file).open("rb") as content:
        yield {"data": data, "files": {"file": ("file", content)}}


def _pause(deadline: float, state: str, seconds: float = POLL_SECONDS) -> None:
    if time.monotonic() > deadline:
        raise TimeoutError(state)
    time.sleep(seconds)


def _bodies(records: Iterable[Mapping[str, Any]]) -> Iterator[str]:
    lines: list[str] = []
    size = 0
    for line in map(json.dumps, records):
        if lines and (len(lines) == RECORDS_PER_REQUEST or size + len(line) > BYTES_PER_REQUEST):
            yield "\n".join(lines)
            lines, size = [], 0
        lines.append(line)
        size += len(line)
    if lines:
        yield "\n".join(lines)
