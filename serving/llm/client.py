"""Talks to an OpenAI-compatible server from any thread, and hangs up on it when the caller leaves."""

import asyncio
import concurrent.futures
import json
import queue
import threading
import time
from collections import deque
from collections.abc import Coroutine, Generator
from contextlib import suppress
from dataclasses import replace
from typing import Any, TypeVar

from citewell.errors import Cancelled, CitewellError, Unavailable
from citewell.guardrails import mask_credentials
from citewell.records.collection_settings import DEFAULT_LLM
from citewell.records.operations import ServiceHealth
from citewell.settings.answering import AnsweringSettings
from citewell.telemetry import tracing
from citewell.turns import stop_if_cancelled
from serving.llm.charging import charged, estimated_tokens
from serving.llm.profiles import PROFILES
from serving.llm.replies import Completion, Messages, Served

T = TypeVar("T")

CANCEL_POLL_SECONDS = 0.05
PAUSE_SECONDS = 0.5  # Longer than a token takes, even on a CPU.
# A server can answer the short probe and still fail every real prompt, as when it runs out of memory.
FAILURES_IN_A_ROW = 3
FAILURES_REMEMBERED_SECONDS = 60

_WRAPPER = "reply"


class LLM:
    """One server's client, for any number of threads. It connects on first use."""

    def __init__(self, settings: AnsweringSettings, name: str = DEFAULT_LLM) -> None:
        # `openai` takes a second or two to import.
        from serving.llm.discovery import Discovery
        from serving.llm.requests import Requests

        settings = settings.with_llm(name)
        self._name = settings.llm_model or "LLM"
        self._masks = settings.mask_credentials
        self._requests = Requests(settings, name)
        self._discovery = Discovery(settings, self._requests)
        self._failures: deque[tuple[float, str]] = deque(maxlen=FAILURES_IN_A_ROW)
        self._heard_at = 0.0
        # A blocking read cannot be interrupted, and a task can: so requests run on a loop of their own.
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, name="llm", daemon=True).start()

    def served(self) -> Served:
        """The model that is served now. Finding that out, at first and after a change, generates a token."""
        served = self._call(self._discovery.served())
        self._name = served.model
        return served

    def health(self, seconds: float) -> ServiceHealth:
        """Whether the model begins a reply within this time, and the latest real ones did not all fail."""
        try:
            name = self._call(self._check(seconds))
        except CitewellError as error:
            self._failures.clear()  # This explains them, and they must not outlast it.
            return ServiceHealth(name=self._name, problem=error.message)
        lately = time.monotonic() - FAILURES_REMEMBERED_SECONDS
        failures = [message for when, message in self._failures.copy() if when > lately]
        if len(failures) == FAILURES_IN_A_ROW:
            return ServiceHealth(
                name=name, problem=f"The last {len(failures)} replies failed. {failures[-1]}"
            )
        return ServiceHealth(name=name, problem=None)

    def count(self, messages: Messages) -> int:
        """The prompt's length in tokens: exact from vLLM, and otherwise a high estimate."""
        counted = self._call(self._requests.tokenize(self.served(), self._masked(messages)))
        return counted or estimated_tokens(messages)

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

        An empty piece marks a pause. Reasoning is left out, and `max_tokens` does not count it.
        Only requests of the same `user` share the server's prefix cache. `options` go to the server.
        """
        served, messages = self.served(), self._masked(messages)
        reply = self._stream(served, messages, max_tokens, user, cancelled, options)
        yield from charged(reply, messages, max_tokens + served.reasoning_tokens)

    def _stream(
        self,
        served: Served,
        messages: Messages,
        max_tokens: int,
        user: str,
        cancelled: threading.Event | None,
        options: dict[str, Any],
    ) -> Generator[str | Completion, None, None]:
        pieces: queue.SimpleQueue[str | None] = queue.SimpleQueue()
        reply = self._requests.generate(served, messages, max_tokens, user, options, pieces.put)
        task = asyncio.run_coroutine_threadsafe(self._noted(reply), self._loop)
        task.add_done_callback(lambda _: pieces.put(None))
        heard = time.monotonic()
        try:
            while not (cancelled and cancelled.is_set()):
                stop_if_cancelled()
                with suppress(queue.Empty):
                    piece = pieces.get(timeout=CANCEL_POLL_SECONDS)
                    if piece is None:
                        yield task.result()
                        return
                    yield piece
                    heard = self._heard_at = time.monotonic()
                if time.monotonic() - heard > PAUSE_SECONDS:
                    yield ""
                    heard = time.monotonic()
            raise Cancelled("The request was cancelled.")
        finally:
            task.cancel()

    def complete(
        self, messages: Messages, *, max_tokens: int, schema: dict[str, Any] | None = None, **options: Any
    ) -> Completion:
        """Wait for a whole reply, as JSON that follows `schema` if one is given. Options are `stream`'s."""
        served = self.served()
        is_wrapped = "anyOf" in (schema or {}) and not PROFILES[served.profile].takes_union_schema
        if is_wrapped:
            schema = {"type": "object", "properties": {_WRAPPER: schema}, "required": [_WRAPPER]}
        if schema is not None:
            options["response_format"] = {
                "type": "json_schema",
                "json_schema": {"name": "reply", "schema": schema},
            }
        with tracing.span("complete"):
            *_, whole = self.stream(messages, max_tokens=max_tokens, **options)
            assert isinstance(whole, Completion)
            tracing.annotate_usage(served.model, whole.prompt_tokens, whole.completion_tokens)
        if is_wrapped:
            # Such a server takes the schema as advice, so the reply may come bare.
            with suppress(ValueError, KeyError, TypeError):
                return replace(whole, text=json.dumps(json.loads(whole.text)[_WRAPPER], ensure_ascii=False))
        return whole

    def close(self) -> None:
        asyncio.run_coroutine_threadsafe(self._requests.close(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)

    def _masked(self, messages: Messages) -> Messages:
        if not self._masks:
            return messages
        return [message | {"content": mask_credentials(message["content"])} for message in messages]

    def _call(self, work: Coroutine[Any, Any, T]) -> T:
        task = asyncio.run_coroutine_threadsafe(self._explained(work), self._loop)
        try:
            while not concurrent.futures.wait([task], CANCEL_POLL_SECONDS).done:
                stop_if_cancelled()
            return task.result()
        finally:
            task.cancel()

    async def _check(self, seconds: float) -> str:
        began = time.monotonic()
        try:
            return await asyncio.wait_for(self._discovery.check(), seconds)
        except TimeoutError:
            if self._heard_at > began:  # It is busy with someone's answer.
                return self._name
            raise self._requests.failure(f"did not begin a reply within {seconds:g} seconds.") from None

    async def _noted(self, reply: Coroutine[Any, Any, Completion]) -> Completion:
        try:
            whole = await self._explained(reply)
        except Unavailable as error:
            self._failures.append((time.monotonic(), error.message))
            raise
        self._failures.clear()
        return whole

    async def _explained(self, work: Coroutine[Any, Any, T]) -> T:
        try:
            return await work
        except CitewellError:
            raise
        except Exception as error:
            explained = self._requests.explain(error)
            # The server may have been given another model, or replaced by another kind.
            if isinstance(explained, Unavailable) and getattr(error, "status_code", 400) in (400, 404, 422):
                self._discovery.forget()
            raise explained from error
