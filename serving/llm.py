"""How to talk to an OpenAI-compatible server from a thread, and hang up on it at any moment."""

import asyncio
import hmac
import queue
import threading
from collections.abc import Callable, Coroutine, Generator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, TypeVar
from urllib.parse import urlsplit

import openai

from citewell.errors import CitewellError, Invalid, Unavailable
from citewell.settings.answering import AnsweringSettings

Messages = Sequence[dict[str, str]]
T = TypeVar("T")

CONNECT_SECONDS = 5
CANCEL_POLL_SECONDS = 0.05
# With no tokenizer to ask: English runs at over 4 bytes a token, and Chinese at about 3.
BYTES_PER_TOKEN = 3
TOKENS_PER_MESSAGE = 8


class Cancelled(CitewellError):
    """Whoever asked has left."""

    status = 499
    code = "cancelled"


class Overflow(Invalid):
    """The prompt and the reply together don't fit the model's context."""

    code = "context_overflow"


@dataclass(frozen=True)
class Served:
    model: str
    context_tokens: int


@dataclass(frozen=True, kw_only=True)
class Completion:
    """`cut_off` means that the reply ran out of tokens. `first_tokens` maps tokens to log probabilities."""

    text: str
    cut_off: bool
    prompt_tokens: int | None
    completion_tokens: int | None
    first_tokens: dict[str, float] = field(default_factory=dict)


class LLM:
    """One server's client, for any number of threads. It connects on first use."""

    def __init__(self, settings: AnsweringSettings) -> None:
        if settings.llm_url is None:
            raise Unavailable("This needs an LLM: set CITEWELL_LLM_URL.", code="no_llm")
        self._settings = settings
        self._url = settings.llm_url.rstrip("/")
        self._key = settings.llm_api_key.get_secret_value() if settings.llm_api_key else "none"
        self._client = openai.AsyncOpenAI(
            base_url=self._url,
            api_key=self._key,
            timeout=openai.Timeout(settings.llm_timeout, connect=CONNECT_SECONDS),
            max_retries=settings.llm_retries,
        )
        self._served: Served | None = None
        self._refused_fields: set[str] = set()
        self._can_tokenize = True
        # A blocking read cannot be interrupted, and a task can: so requests run on a loop of their own.
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, name="llm", daemon=True).start()

    def served(self) -> Served:
        """The model's name and context length."""
        if self._served is None:
            self._served = self._call(self._describe)
        return self._served

    def count(self, messages: Messages) -> int:
        """The prompt's length in tokens: exact from vLLM, and otherwise a high estimate."""
        model = self.served().model
        counted = self._call(lambda: self._tokenize(model, messages)) if self._can_tokenize else None
        return counted or sum(
            len(m["content"].encode()) // BYTES_PER_TOKEN + TOKENS_PER_MESSAGE for m in messages
        )

    def stream(
        self,
        messages: Messages,
        *,
        max_tokens: int,
        user: str = "",
        cancelled: threading.Event | None = None,
        **options: Any,
    ) -> Generator[str | Completion, None, None]:
        """Yield the reply in pieces, then whole. Closing this, or setting `cancelled`, stops the server.

        Only requests of the same `user` share the server's prefix cache. `options` go to the server as given.
        """
        request = {
            "model": self.served().model,
            "messages": messages,
            "max_tokens": max_tokens,
            "temperature": 0,
        }
        return self._relay(lambda emit: self._generate(request | options, user, emit), cancelled)

    def complete(
        self, messages: Messages, *, max_tokens: int, schema: dict[str, Any] | None = None, **options: Any
    ) -> Completion:
        """Wait for a whole reply, as JSON that follows `schema` if one is given. Options are `stream`'s."""
        if schema is not None:
            options["response_format"] = {
                "type": "json_schema",
                "json_schema": {"name": "reply", "schema": schema},
            }
        *_, whole = self.stream(messages, max_tokens=max_tokens, **options)
        assert isinstance(whole, Completion)
        return whole

    def close(self) -> None:
        self._call(self._client.close)
        self._loop.call_soon_threadsafe(self._loop.stop)

    async def _describe(self) -> Served:
        wanted, context = self._settings.llm_model, self._settings.llm_context_tokens
        try:
            offered = {model.id: model for model in (await self._client.models.list()).data}
        except openai.NotFoundError:
            if wanted is None:
                raise
            offered = {}
        name = wanted or next(iter(offered), None)
        if name is None:
            raise self._failure("offers no model. Set CITEWELL_LLM_MODEL.")
        return Served(name, getattr(offered.get(name), "max_model_len", None) or context)

    async def _tokenize(self, model: str, messages: Messages) -> int | None:
        url = self._url.removesuffix("/v1") + "/tokenize"
        try:
            reply = await self._client.post(
                url, cast_to=object, body={"model": model, "messages": messages}, options={"max_retries": 0}
            )
        except openai.APIStatusError as error:
            self._can_tokenize = error.status_code not in (404, 405, 501)
            return None
        return reply.get("count") if isinstance(reply, dict) else None

    async def _generate(self, request: dict[str, Any], user: str, emit: Callable[[str], None]) -> Completion:
        pieces: list[str] = []
        first_tokens: dict[str, float] = {}
        finish, usage = None, None
        async with await self._open(request, user) as chunks:
            async for chunk in chunks:
                usage = chunk.usage or usage
                for choice in chunk.choices or ():
                    finish = choice.finish_reason or finish
                    if choice.logprobs and choice.logprobs.content and not first_tokens:
                        first_tokens = {t.token: t.logprob for t in choice.logprobs.content[0].top_logprobs}
                    if choice.delta and choice.delta.content:
                        pieces.append(choice.delta.content)
                        emit(choice.delta.content)
        if finish not in ("stop", "length", "eos", "eos_token"):
            raise self._failure(f"broke off its reply{f' ({finish})' if finish else ''}.")
        return Completion(
            text="".join(pieces),
            cut_off=finish == "length",
            prompt_tokens=usage.prompt_tokens if usage else None,
            completion_tokens=usage.completion_tokens if usage else None,
            first_tokens=first_tokens,
        )

    async def _open(self, request: dict[str, Any], user: str) -> Any:
        """vLLM's own fields are sent to any server, as it may be behind a proxy, until one refuses them."""
        extras = {
            "cache_salt": hmac.new(self._key.encode(), user.encode(), "sha256").hexdigest(),
            "chat_template_kwargs": {"enable_thinking": False},
        }
        while True:
            sent = {name: value for name, value in extras.items() if name not in self._refused_fields}
            try:
                return await self._client.chat.completions.create(
                    **request, stream=True, stream_options={"include_usage": True}, extra_body=sent
                )
            except (openai.BadRequestError, openai.UnprocessableEntityError) as error:
                refused = {name for name in sent if name in error.message}
                if not refused or _is_overflow(error):
                    raise
                self._refused_fields |= refused

    def _call(self, work: Callable[[], Coroutine[Any, Any, T]]) -> T:
        try:
            return asyncio.run_coroutine_threadsafe(work(), self._loop).result()
        except Exception as error:
            raise self._explain(error) from error

    def _relay(
        self,
        work: Callable[[Callable[[str], None]], Coroutine[Any, Any, Completion]],
        cancelled: threading.Event | None,
    ) -> Generator[str | Completion, None, None]:
        pieces: queue.SimpleQueue[str | None] = queue.SimpleQueue()
        task = asyncio.run_coroutine_threadsafe(work(pieces.put), self._loop)
        task.add_done_callback(lambda _: pieces.put(None))
        try:
            while not (cancelled and cancelled.is_set()):
                with suppress(queue.Empty):
                    piece = pieces.get(timeout=CANCEL_POLL_SECONDS)
                    if piece is None:
                        yield task.result()
                        return
                    yield piece
            raise Cancelled("The request was cancelled.")
        except Exception as error:
            raise self._explain(error) from error
        finally:
            task.cancel()

    def _explain(self, error: Exception) -> CitewellError:
        match error:
            case CitewellError():
                return error
            case openai.APITimeoutError():
                return self._failure("did not answer in time. CITEWELL_LLM_TIMEOUT sets how long to wait.")
            case openai.APIConnectionError():
                return self._failure("cannot be reached. Is it running, and is CITEWELL_LLM_URL right?")
            case openai.AuthenticationError():
                return self._failure("refused the key. Check CITEWELL_LLM_API_KEY.")
            case openai.APIStatusError() if _is_overflow(error):
                return Overflow("The prompt is longer than the generator's context.")
            case openai.NotFoundError():
                return self._failure(
                    "has no such route or model. Check CITEWELL_LLM_URL (ends in /v1) and CITEWELL_LLM_MODEL."
                )
            case openai.APIError():
                return self._failure(f"failed: {error.message[:300]}")
        # A reply that isn't this protocol's, or a connection lost midway, raises whatever its parser does.
        return self._failure(f"sent a broken reply ({type(error).__name__}).")

    def _failure(self, what: str) -> Unavailable:
        address = urlsplit(self._url).netloc.rpartition("@")[2]
        return Unavailable(
            f"The generator (the LLM server at {address}) {what}", code="generator_unavailable"
        )


def _is_overflow(error: openai.APIStatusError) -> bool:
    return error.status_code == 400 and any(
        sign in error.message for sign in ("context length", "context size")
    )
