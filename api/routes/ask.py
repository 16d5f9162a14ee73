"""Routes for questions and their answers."""

import threading
from collections.abc import Callable, Generator, Sequence
from dataclasses import replace
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Request
from fastapi.responses import StreamingResponse
from pydantic import Field, field_validator

from api.collection_settings import Instructions, LLMName, Passages
from api.dependencies import App, Reader, with_scope
from api.fields import Body, Storable, Text
from api.relay import Relay, event_stream
from api.routes.search import MAX_COLLECTIONS
from api.services import Services
from api.trials import TrialArm
from citewell.errors import Invalid
from citewell.records.answers import Answer, Question, Trace
from citewell.records.collection_settings import NO_LLM, Variant
from citewell.records.conversations import QuestionScope
from citewell.records.search import Mode
from citewell.store import answers, conversations
from citewell.store.access import Caller
from serving.answering import Event

MAX_QUESTION_CHARACTERS = 8000
MAX_DOCUMENT_IDS = 10_000
MAX_TURNS = 50
MAX_EARLIER_ANSWER_CHARACTERS = 20_000
OVERRIDES = {"mode", "rerank", "instructions", "llm"}
_STREAMS: dict[int | str, dict[str, Any]] = {200: {"content": {"text/event-stream": {}}}}

router = APIRouter(prefix="/api", tags=["answers"])


class Turn(Body):
    question: Annotated[Text, Field(pattern=r"\S", max_length=MAX_QUESTION_CHARACTERS)]
    answer: Annotated[Text, Field(max_length=MAX_EARLIER_ANSWER_CHARACTERS)] = ""


class Ask(Body):
    question: Annotated[
        Text, Field(max_length=MAX_QUESTION_CHARACTERS, examples=["How much notice must Acme give?"])
    ]
    filter: Annotated[dict[str, Any], Storable] | None = Field(None, examples=[None])
    """Answer only from documents whose metadata match, in OpenAI's attribute-filter grammar."""
    document_ids: tuple[Text, ...] | None = Field(None, max_length=MAX_DOCUMENT_IDS, examples=[None])
    """Answer only from these documents."""
    stream: bool = False
    """Send the events `sources`, a `sentence` as each passes its check, and then `answer` or `error`."""
    unsupported: Literal["withhold", "flag"] = "withhold"
    """What becomes of a sentence that fails its check: `flag` shows it, with its verdict."""
    strict: bool = False
    """Check against the strict threshold, which lets less through. A strict collection always does."""
    mode: Mode | None = None
    """In place of the collection's setting, as are `rerank` and `instructions`."""
    rerank: bool | None = None
    instructions: Instructions | None = Field(None, examples=[None])
    passages: Passages | None = None
    """Draft from at most this many passages, and never from more than the collection allows."""
    llm: LLMName | None = Field(None, examples=[None])
    """`none` answers with quotes. Only its owner chooses which LLM a collection's text is sent to."""
    conversation_id: Text | None = Field(None, examples=[None])
    """An earlier answer's `conversation_id`, to follow it up, or `new` to start a conversation.
    A follow-up keeps the `filter` and `document_ids` that it leaves out, and null clears them."""
    history: list[Turn] = Field([], max_length=MAX_TURNS, examples=[[]])
    """Earlier turns that the caller kept, oldest first. They explain the question, and are no evidence."""
    agent: bool = False
    """Let the LLM take several steps, with search and SQL. In a stream, each is a `step` event."""
    actions: bool = False
    """Let the agent propose a call that needs approval: the answer is then `awaiting_approval`.
    It implies `agent`, and needs a key that may write."""
    outside_tools: bool = True
    """False keeps the agent to Citewell's own tools."""
    form: Annotated[dict[str, Any], Storable] | None = Field(None, alias="schema", examples=[None])
    """A JSON schema of an object. `data` is then that object, and each of its values is cited or null."""
    trial: TrialArm | None = Field(None, examples=[None])

    @field_validator("question")
    @classmethod
    def _not_blank(cls, question: str) -> str:
        if not question.strip():
            raise ValueError("it is blank")
        return question.strip()

    @field_validator("llm")
    @classmethod
    def _no_other_llm(cls, llm: str | None) -> str | None:
        if llm not in (None, NO_LLM):
            raise ValueError(
                f"a request may say only {NO_LLM!r}, since a collection's settings choose its LLM"
            )
        return llm

    def earlier(self) -> list[dict[str, str]]:
        said = (
            pair for turn in self.history for pair in (("user", turn.question), ("assistant", turn.answer))
        )
        return [{"role": role, "content": content} for role, content in said if content]

    def scope(self, collections: Sequence[str] | None, kept: QuestionScope | None) -> QuestionScope:
        """What the request leaves out is `kept` from its conversation, unless it names other collections."""
        named = None if collections is None else tuple(collections)
        if kept is None or set(named or ()) != set(kept.collections or ()):
            kept = QuestionScope()
        given = self.model_dump(include={"filter", "document_ids"}, exclude_unset=True)
        return replace(kept, collections=named, **given)


class AskAcross(Ask):
    collections: Annotated[
        tuple[Text, ...] | None, Field(min_length=1, max_length=MAX_COLLECTIONS, examples=[None])
    ] = None
    """By default those of the conversation, or else the caller's default scope: their own collections, and
    the shares that they accepted or that an administrator made or endorsed."""


@router.post("/collections/{name}/ask", response_model=Answer, responses=_STREAMS)
async def ask(app: App, caller: Reader, request: Request, name: str, body: Ask) -> Answer | StreamingResponse:
    """Answer from the collection's documents, or say why not. Leaving early stops the generator."""

    def scope(kept: QuestionScope | None) -> QuestionScope:
        if kept and kept.only_collection not in (None, name):
            about = f"This conversation is about the collection {kept.only_collection!r}."
            raise Invalid(about, code="other_collection")
        return body.scope([name], kept)

    return await _answer(app, caller, request, body, scope)


@router.post("/ask", response_model=Answer, responses=_STREAMS)
async def ask_across(
    app: App, caller: Reader, request: Request, body: AskAcross
) -> Answer | StreamingResponse:
    """Answer from several collections at once. Each citation names its collection."""

    def scope(kept: QuestionScope | None) -> QuestionScope:
        is_left_out = "collections" not in body.model_fields_set
        return body.scope(kept.collections if kept and is_left_out else body.collections, kept)

    return await _answer(app, caller, request, body, scope)


@router.get("/answers/{answer_id}")
def get_answer(app: App, caller: Reader, answer_id: str) -> Answer:
    """One of the caller's own answers, with a marker for any text that they can no longer read."""
    return answers.get(app.database, caller, answer_id)


@router.get("/answers/{answer_id}/trace")
def get_trace(app: App, caller: Reader, answer_id: str) -> Trace:
    """What was retrieved for an answer, what the generator was asked, and what it drafted."""
    return answers.get_trace(app.database, caller, answer_id)


async def _answer(
    app: Services,
    caller: Caller,
    request: Request,
    body: Ask,
    scope_after: Callable[[QuestionScope | None], QuestionScope],
) -> Answer | StreamingResponse:
    def work(cancelled: threading.Event) -> Generator[Event, None, None]:
        scope = scope_after(conversations.kept_scope(app.database, caller, body.conversation_id))
        tried = body.trial.find(app, caller, scope.collections) if body.trial else Variant(name="")
        question = Question(
            text=body.question,
            filter=scope.filter,
            document_ids=scope.document_ids,
            unsupported=body.unsupported,
            strict=body.strict,
            most_passages=body.passages,
            overrides=tried.settings | body.model_dump(include=OVERRIDES, exclude_none=True),
            generation=tried.generation,
            outside_tools=body.outside_tools,
        )
        return app.answerer.answer(
            caller,
            scope.collections,
            question,
            cancelled,
            conversation_id=body.conversation_id,
            earlier=body.earlier(),
            agent=body.agent or body.actions,
            actions=body.actions,
            schema=body.form,
        )

    if body.actions:
        with_scope(caller, "write")
    relay = Relay(request, app, work)
    if body.stream:
        return await event_stream(relay, lambda event: type(event).__name__.lower())
    (answer,) = [event async for event in relay if isinstance(event, Answer)]
    return answer
