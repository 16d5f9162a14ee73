"""What a patient user was promised by each reply, and whether the collection bears it out."""

import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from typing import Protocol, TypeVar

from citewell import Client, Document
from citewell.errors import Conflict, NotFound, Unavailable
from evals.soak import witness
from evals.soak.papers import Change, Deletion, Paper

T = TypeVar("T")

RETRY_SECONDS = 0.25
PATIENCE_SECONDS = 900


class Server(Protocol):
    """Asked afresh each time, since a restart may move it."""

    def client(self) -> Client: ...

    def database_url(self) -> str: ...


@dataclass(frozen=True)
class Promise:
    """A 202. `sends` counts the requests that it took, any of which may have arrived."""

    paper: Paper
    document_id: str
    version: int
    sends: int


class Ledger:
    """One thread may make changes while others ask. The database must have its `witness`."""

    def __init__(self, server: Server, collection: str) -> None:
        self.collection = collection
        self.promises: dict[str, Promise] = {}
        self.uploads = 0
        self.questions: Counter[str] = Counter()
        self._server = server
        self._withdrawn: list[Paper] = []
        self._noticed: list[str] = []
        self.patiently(lambda client: client.put_collection(collection))

    def patiently(self, request: Callable[[Client], T]) -> T:
        """Repeat a request for as long as the server is down or says that something it needs is."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while time.monotonic() < deadline:
            with suppress(Unavailable):
                return request(self._server.client())
            time.sleep(RETRY_SECONDS)
        return request(self._server.client())

    def make(self, changes: Iterable[Change]) -> None:
        for change in changes:
            earlier = self.promises.pop(change.name, None)
            if earlier:
                self._withdrawn.append(earlier.paper)
            if not isinstance(change, Deletion):
                self._upload(change, earlier.version + 1 if earlier else 1)
            elif earlier:
                self._delete(earlier.document_id)

    def ask(self, question: str) -> None:
        """Ask once. A fault may cut the answer off, but must never let a wrong quote through."""
        try:
            answer = self._server.client().ask(self.collection, question)
        except (Unavailable, Conflict):
            self.questions["interrupted"] += 1
            return
        self.questions[answer.status] += 1
        for sentence in answer.sentences:
            if sentence.verdict != "supported" or not sentence.spans:
                self.notice(f"An answer showed the unchecked sentence {sentence.text!r}.")
            for span in sentence.spans:
                with suppress(NotFound):
                    if self._text(span.document_id, span.version)[span.start : span.end] != span.quote:
                        self.notice(f"An answer misquoted {span.document_name}.")

    def notice(self, problem: str) -> None:
        self._noticed.append(problem)

    def unfinished(self) -> int:
        return self.patiently(lambda client: client.collection(self.collection)).counts.unfinished

    def problems(self) -> list[str]:
        """Every way in which the collection differs from what was promised."""
        stored = {d.name: d for d in self.patiently(lambda client: list(client.documents(self.collection)))}
        endings = witness.endings(self._server.database_url())
        found = [f"{name} was deleted, and is still there." for name in stored.keys() - self.promises.keys()]
        for name, promise in self.promises.items():
            found += (f"{name} {fault}." for fault in self._faults(promise, stored.get(name), endings))
        found += (f"The old text of {p.name} is still found." for p in self._withdrawn if self._holders(p))
        return self._noticed + found

    def _upload(self, paper: Paper, version: int) -> None:
        sends = count()

        def send(client: Client) -> Document:
            next(sends)
            return client.upload(self.collection, paper.content, name=paper.name)

        self.promises[paper.name] = Promise(paper, self.patiently(send).id, version, next(sends))
        self.uploads += 1

    def _delete(self, document_id: str) -> None:
        # A delete whose reply was lost finds nothing the second time.
        with suppress(NotFound):
            self.patiently(lambda client: client.delete(document_id))

    def _text(self, document_id: str, version: int) -> str:
        return self.patiently(lambda client: client.text(document_id, version=version))

    def _holders(self, paper: Paper) -> list[tuple[str, int]]:
        """A document and version for each passage that keyword search finds the paper's word in."""
        found = self.patiently(lambda client: client.search(self.collection, paper.word, mode="keyword"))
        return [(hit.document_id, hit.version) for hit in found.hits if paper.word in hit.quote]

    def _faults(
        self, promise: Promise, document: Document | None, endings: Counter[tuple[str, int]]
    ) -> Iterator[str]:
        paper, upload = promise.paper, (promise.document_id, promise.version)
        if document is None or (document.id, document.version) != upload:
            yield f"should be at version {promise.version}, and is {document.version if document else 'lost'}"
        elif document.status != ("ready" if paper.text else "failed"):
            yield f"is {document.status}" + (f": {document.error.message}" if document.error else "")
        # Sending a failed file again retries it, so that may end once for each send.
        elif not 1 <= endings[upload] <= (1 if paper.text else promise.sends):
            yield f"ended {endings[upload]} times"
        elif paper.text:
            if (holders := self._holders(paper)) != [upload]:
                yield f"is found by keyword as {holders}"
            if self._embedded(document).split() != paper.text.split():
                yield "is not found whole, and once, by vector"

    def _embedded(self, document: Document) -> str:
        found = self.patiently(
            lambda client: client.search(self.collection, "lease", mode="vector", document_ids=[document.id])
        )
        return " ".join(hit.quote for hit in sorted(found.hits, key=lambda hit: hit.start))
