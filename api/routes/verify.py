"""The route that checks any text against any evidence."""

import re
import threading
from typing import Annotated, Any

from fastapi import APIRouter
from pydantic import BeforeValidator, Field

from api.dependencies import App, Left, Reader
from api.fields import Body, Text
from api.services import Services
from citewell.errors import TooLarge
from citewell.records.checks import Verification
from citewell.text.glossary import NO_GLOSSARY, Glossary
from serving.checking import Evidence

router = APIRouter(prefix="/api", tags=["answers"])

MAX_TEXT_CHARACTERS = 20_000
MAX_QUESTION_CHARACTERS = 8_000
MAX_EVIDENCE = 10_000
MAX_EVIDENCE_CHARACTERS = 1_000_000


def _encodable(value: Any) -> Any:
    return re.sub("[\ud800-\udfff]", "\ufffd", value) if isinstance(value, str) else value


# Unlike stored text this keeps its NULs, as dropping one would move every offset after it.
Verbatim = Annotated[str, BeforeValidator(_encodable)]


class Check(Body):
    text: Annotated[Verbatim, Field(examples=["Invoices are due in 30 days."])]
    """Up to 20,000 characters and 200 sentences."""
    evidence: Annotated[list[Verbatim], Field(examples=[["Pay each invoice within thirty days of receipt."]])]
    """Up to 10,000 strings, of 1,000,000 characters in all. A citation gives its position in this list."""
    question: Annotated[Verbatim | None, Field(max_length=MAX_QUESTION_CHARACTERS)] = None
    """What the text answers. With it, a bare answer such as "For 45 days." is checked as a statement."""
    strict: bool = False
    """Let fewer unsupported sentences through, at the price of refusing more supported ones."""
    collection: Annotated[Text | None, Field(examples=[None])] = None
    """Read the text and the evidence with this collection's glossary."""


@router.post("/verify")
def verify(app: App, caller: Reader, left: Left, body: Check) -> Verification:
    """Check each sentence with the checker that answers pass through. Nothing is stored."""
    named = [] if body.collection is None else [body.collection]
    return verified(app, body, left, *app.searcher.glossaries(caller, named).values())


def verified(
    app: Services, body: Check, cancelled: threading.Event, glossary: Glossary = NO_GLOSSARY
) -> Verification:
    for size, limit, what in (
        (len(body.text), MAX_TEXT_CHARACTERS, "characters of text"),
        (len(body.evidence), MAX_EVIDENCE, "evidence strings"),
        (sum(map(len, body.evidence)), MAX_EVIDENCE_CHARACTERS, "characters of evidence"),
    ):
        if size > limit:
            raise TooLarge(f"There are {size:,} {what}, and the limit is {limit:,}.")
    evidence = [Evidence(text) for text in body.evidence]
    with app.question_slots.take(), app.verifying.take():
        return app.checker.verify(
            body.text,
            evidence,
            question=body.question or "",
            strict=body.strict,
            glossary=glossary,
            cancelled=cancelled,
        )
