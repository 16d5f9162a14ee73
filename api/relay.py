"""How slow, blocking work reaches a client: from a thread of its own, which stops when the client leaves."""

import asyncio
import contextvars
import json
import logging
import threading
from collections.abc import AsyncIterator, Callable, Generator
from contextlib import closing, suppress
from typing import Generic, TypeVar

from fastapi import Request
from fastapi.responses import StreamingResponse
from pydantic_core import to_jsonable_python

from citewell.errors import Busy, CitewellError

T = TypeVar("T")
Work = Callable[[threading.Event], Generator[T, None, None]]

# Proxies commonly close a connection that has been silent for 30 or 60 seconds.
KEEP_ALIVE_SECONDS = 15
_log = logging.getLogger(__name__)


def take_slot(slots: threading.Semaphore) -> None:
    if not slots.acquire(blocking=False):
        raise Busy("Too many questions are being answered. Try again in a moment.")


class Relay(Generic[T]):
    """The items of `work(cancelled)`, for the event loop. Make one only once the request's body is read."""

    def __init__(self, request: Request, slots: threading.Semaphore, work: Work[T]) -> None:
        take_slot(slots)
        self._loop = asyncio.get_running_loop()
        self._items: asyncio.Queue[T | Exception] = asyncio.Queue()
        self._cancelled = threading.Event()
        self._watcher = asyncio.create_task(self._watch(request))
        # The context carries the request's id and trace into the thread.
        run = contextvars.copy_context().run
        threading.Thread(target=run, args=(self._work, work, slots), name="relay", daemon=True).start()

    def __aiter__(self) -> AsyncIterator[T]:
        return self

    async def __anext__(self) -> T:
        item = await self._items.get()
        if isinstance(item, Exception):
            self._watcher.cancel()
            raise item
        return item

    def cancel(self) -> None:
        self._cancelled.set()
        self._watcher.cancel()

    async def _watch(self, request: Request) -> None:
        # The server cancels no handler, and a stream learns of a lost client only when it next writes.
        while (await request.receive())["type"] != "http.disconnect":
            pass
        self._cancelled.set()

    def _work(self, work: Work[T], slots: threading.Semaphore) -> None:
        last: Exception = StopAsyncIteration()
        try:
            with closing(work(self._cancelled)) as items:
                for item in items:
                    self._send(item)
        except Exception as error:
            last = error
        slots.release()
        self._send(last)

    def _send(self, item: T | Exception) -> None:
        with suppress(RuntimeError):  # The loop has closed, as the server is stopping.
            self._loop.call_soon_threadsafe(self._items.put_nowait, item)


async def event_stream(relay: Relay[T], name: Callable[[T], str]) -> StreamingResponse:
    """Each item is an event of that name, and a failure is an `error` event."""
    return await text_stream(
        relay,
        lambda item: _event(name(item), item),
        lambda error: _event("error", {"error": {"code": error.code, "message": error.message}}),
    )


async def text_stream(
    relay: Relay[T], frame: Callable[[T], str], failure: Callable[[CitewellError], str]
) -> StreamingResponse:
    """A failure before the first item keeps its HTTP status, and a later one ends the stream."""
    first = await anext(relay)

    async def events() -> AsyncIterator[str]:
        try:
            yield frame(first)
            while True:
                try:
                    item = await asyncio.wait_for(anext(relay), KEEP_ALIVE_SECONDS)
                    yield frame(item)
                except TimeoutError:
                    yield ": working\n\n"
        except StopAsyncIteration:
            pass
        except CitewellError as error:
            yield failure(error)
        except Exception:
            _log.exception("A stream failed")
            yield failure(CitewellError("Something went wrong on the server. Its log has the cause."))
        finally:
            relay.cancel()

    headers = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
    return StreamingResponse(events(), media_type="text/event-stream", headers=headers)


def _event(name: str, data: object) -> str:
    # ASCII, because some clients split lines at U+2028 and its like.
    return f"event: {name}\ndata: {json.dumps(to_jsonable_python(data))}\n\n"
