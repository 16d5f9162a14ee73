"""The client's methods for rating answers, reviewing a collection and keeping its glossary."""

from collections.abc import Sequence
from typing import Literal

from citewell.records.documents import KEEP, Document, Keep
from citewell.records.feedback import Feedback
from citewell.records.review import GlossaryEntry, Review, Waiting
from citewell.records.suites import Case
from citewell.transport import Transport, segment


class Reviewing(Transport):
    def rate(
        self,
        answer_id: str,
        rating: Literal["up", "down"],
        *,
        comment: str = "",
        correction: str = "",
        share: bool = False,
        collections: Sequence[str] = (),
    ) -> Feedback:
        """With `share`, it is sent to the owner of its collection, or to those of `collections`."""
        said = {"rating": rating, "comment": comment, "correction": correction}
        body = {**said, "share": share, "collections": list(collections)}
        return self.request("POST", _path("answers", answer_id, "feedback"), Feedback, json=body)

    def delete_rating(self, answer_id: str) -> None:
        """Whatever it shared is taken back."""
        self.send("DELETE", _path("answers", answer_id, "feedback"))

    def reviews(self) -> list[Waiting]:
        """The caller's collections in which something that was sent to the owner is waiting."""
        return self.request("GET", "/api/reviews", list[Waiting])

    def review(self, collection: str, *, done: bool = False) -> Review:
        return self.request("GET", _path("collections", collection, "review"), Review, params={"done": done})

    def mark_reviewed(self, collection: str, answer_id: str, *, done: bool = True) -> None:
        self.send("PATCH", _path("collections", collection, "review", answer_id), json={"done": done})

    def make_case(
        self,
        collection: str,
        answer_id: str,
        *,
        suite: str = "review",
        question: str = "",
        correction: str = "",
    ) -> Case:
        """Make an eval case of an item of the review. What is left empty is the asker's."""
        path = _path("collections", collection, "review", answer_id, "case")
        body = {"suite": suite, "question": question, "correction": correction}
        return self.request("POST", path, Case, json=body)

    def approve_answer(
        self,
        collection: str,
        question: str,
        answer: str,
        *,
        answer_id: str | None = None,
        readers: Sequence[str] | Keep | None = KEEP,
    ) -> Document:
        """Store an answer as a document. Without `readers`, it is for those who may read what it draws on."""
        body = {"question": question, "answer": answer, "answer_id": answer_id}
        audience = {} if readers is KEEP else {"readers": readers}
        path = _path("collections", collection, "approved-answers")
        return self.request("POST", path, Document, json={**body, **audience})

    def glossary(self, collection: str) -> list[GlossaryEntry]:
        return self.request("GET", _path("collections", collection, "glossary"), list[GlossaryEntry])

    def put_term(self, collection: str, term: str, meaning: str) -> GlossaryEntry:
        path = _path("collections", collection, "glossary", term)
        return self.request("PUT", path, GlossaryEntry, json={"meaning": meaning})

    def delete_term(self, collection: str, term: str) -> None:
        self.send("DELETE", _path("collections", collection, "glossary", term))


def _path(*segments: str) -> str:
    return "/".join(["/api", *map(segment, segments)])
