"""The two tools that only MCP offers. The agent has no use for them, since its own answer is checked."""

from functools import cache, partial
from typing import Any, Literal

from pydantic import Field

from api.routes import verify as verifying
from api.routes.ask import MAX_QUESTION_CHARACTERS
from api.services import Services
from citewell.errors import Invalid
from citewell.records.answers import Answer, Citation, Question, SentenceKind
from citewell.records.checks import Excerpt, Verdict
from citewell.records.tables import QueryCitation
from citewell.store import versions
from serving.tools import Result, Tool
from serving.tools.documents import MOST_CHARACTERS, Quote
from serving.tools.tool import Context, Input, Output

MOST_PASSAGES = 50


class Ask(Input):
    question: str = Field(pattern=r"\S", max_length=MAX_QUESTION_CHARACTERS)
    """One question, which can be understood without the conversation."""
    collection: str | None = Field(None, max_length=128)
    """A name from list_collections. By default, those of the user's default scope."""
    filter: dict[str, Any] | None = None
    """Only documents whose metadata match, such as {"type": "eq", "key": "year", "value": 2026}."""


class Cited(Output):
    text: str
    kind: SentenceKind
    citations: list[Quote | QueryCitation]


class Answered(Output):
    """`withheld` counts the drafted sentences that failed their check.

    A `doubtful` answer is in the documents, but may well not be what was asked for: tell the user so.
    """

    answer_id: str
    status: Literal["answered", "abstained"]
    text: str
    confidence: float
    doubtful: bool
    sentences: list[Cited]
    withheld: int
    notices: list[str]
    generator: str


def ask(app: Services, context: Context, given: Ask) -> Result:
    among = [given.collection] if given.collection else None
    question = Question(text=given.question.strip(), filter=given.filter)
    with app.question_slots.take():
        *_, answer = app.answerer.answer(context.reach.caller, among, question, context.cancelled)
    assert isinstance(answer, Answer) and answer.status != "awaiting_approval"
    output = Answered(
        answer_id=answer.id,
        status=answer.status,
        text=answer.text,
        confidence=answer.confidence,
        doubtful=answer.doubtful,
        sentences=[
            Cited(text=each.text, kind=each.kind, citations=list(map(_citation, each.citations)))
            for each in answer.sentences
        ],
        withheld=len(answer.withheld),
        notices=list(answer.caveats),
        generator=answer.generator,
    )
    return Result(output=output, summary=answer.status)


def _citation(citation: Citation) -> Quote | QueryCitation:
    return citation if isinstance(citation, QueryCitation) else Quote.model_validate(vars(citation))


class Range(Input):
    document_id: str = Field(max_length=64)
    version: int = Field(ge=1)
    start: int = Field(ge=0)
    end: int = Field(ge=1)


class Verify(Input):
    text: str
    """Your draft, in plain sentences."""
    passages: list[Range] = Field([], max_length=MOST_PASSAGES)
    """Up to 50 ranges that search or read_document gave. Their text is read from the documents themselves."""
    evidence: list[str] = Field([])
    """Any other text to check against."""
    question: str = Field("", max_length=verifying.MAX_QUESTION_CHARACTERS)
    """What the draft answers, so that a short answer is checked as the statement that it makes."""
    strict: bool = False
    """Let less through, at the price of refusing more that is true."""


class Support(Output):
    """A range of a document, or of the string at position `evidence`."""

    document_id: str | None = None
    version: int | None = None
    evidence: int | None = None
    start: int
    end: int
    quote: str


class Judged(Output):
    """The `citations` of a contradicted sentence are what contradicts it."""

    text: str
    verdict: Verdict
    score: float
    reason: str | None
    citations: list[Support]


class Verified(Output):
    supported: bool
    score: float
    sentences: list[Judged]


def verify(app: Services, context: Context, given: Verify) -> Result:
    if not (given.passages or given.evidence):
        raise Invalid("Give `passages` from search, or `evidence`, to check the text against.")
    caller = context.reach.caller
    read = cache(partial(versions.read_text, app.database, caller))
    quotes = []
    for each in given.passages:
        quote = read(each.document_id, each.version)[each.start : each.end]
        if not 0 < len(quote) <= MOST_CHARACTERS:
            raise Invalid(
                f"Each passage must be a range of its document, of 1 to {MOST_CHARACTERS} characters."
            )
        quotes.append(quote)
    check = verifying.Check(
        text=given.text, evidence=[*given.evidence, *quotes], question=given.question, strict=given.strict
    )
    found = verifying.verified(app, check, context.cancelled)

    def support(excerpt: Excerpt) -> Support:
        if excerpt.evidence < len(given.evidence):
            return Support(**vars(excerpt))
        within = given.passages[excerpt.evidence - len(given.evidence)]
        start, end = within.start + excerpt.start, within.start + excerpt.end
        return Support(
            document_id=within.document_id, version=within.version, start=start, end=end, quote=excerpt.quote
        )

    sentences = [
        Judged.model_validate(vars(each) | {"citations": list(map(support, each.citations))})
        for each in found.sentences
    ]
    output = Verified(supported=found.supported, score=found.score, sentences=sentences)
    return Result(output=output, summary="supported" if found.supported else "not supported")


def checking_tools(app: Services) -> tuple[Tool[Any], ...]:
    return (
        Tool(
            "ask",
            "Answer one question from the documents. Each sentence has been checked against the quotes that "
            "it cites. If `status` is abstained, `text` says why: try search, and do not guess. "
            "If it is `doubtful`, check it with search, or tell the user so.",
            Ask,
            Answered,
            partial(ask, app),
        ),
        Tool(
            "verify",
            "Check each sentence of a draft against passages, and get its verdict with the exact quotes. Use "
            "it before you give an answer, and drop or mend each sentence that is not supported.",
            Verify,
            Verified,
            partial(verify, app),
        ),
    )
