"""How the client speaks HTTP: typed replies, Citewell's own errors, and patience with a busy server."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, Self, TypeVar
from urllib.parse import quote

import httpx2
from pydantic import TypeAdapter

from citewell import errors

T = TypeVar("T")

BUSY_TRIES = 5
# A longer wait, as for tomorrow's budget, is the caller's to decide on.
LONGEST_WAIT_SECONDS = 60
# A company's proxy cannot reach this machine's own server, and must not see its key.
UNPROXIED = {f"all://{host}": None for host in ("127.0.0.1", "localhost", "[::1]")}

_ERRORS: dict[int, type[errors.CitewellError]] = {
    kind.status: kind for kind in errors.CitewellError.__subclasses__()
}


class Transport:
    """`request` and `events` reach any route, including those that `Client` has no method for."""

    def __init__(self, url: str, key: str, *, timeout: float = 600) -> None:
        key = key.strip()  # One that was read from a file ends in a line break.
        if not (key and key.isascii() and key.isprintable()):
            raise errors.Unauthorized("The key is empty, or holds a character that no key has.")
        self.url = url.rstrip("/")
        self._http = httpx2.Client(
            base_url=self.url,
            headers={"Authorization": f"Bearer {key}"},
            timeout=httpx2.Timeout(timeout, connect=10),
            mounts=UNPROXIED,
        )

    def request(self, method: str, path: str, into: type[T], **options: Any) -> T:
        """Send a request with httpx2's `options`, and read its JSON reply as an `into`."""
        return parse(into, self.send(method, path, **options).content)

    def send(self, method: str, path: str, **options: Any) -> httpx2.Response:
        with self._opened(method, path, options) as response:
            response.read()
        return response

    def events(self, path: str, body: dict[str, Any]) -> Iterator[tuple[str, str]]:
        """Post, and yield each server-sent event's name and data. An `error` event is raised."""
        with self._opened("POST", path, {"json": body}) as response:
            # An answer comes as one event, whose size the server's own limits bound.
            for event in httpx2.EventSource(response, max_event_size=None):
                if event.event == "error":
                    raise errors.Unavailable(**json.loads(event.data)["error"])
                yield event.event, event.data

    def close(self) -> None:
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @contextmanager
    def _opened(self, method: str, path: str, options: dict[str, Any]) -> Iterator[httpx2.Response]:
        try:
            for tries_left in reversed(range(BUSY_TRIES)):
                with self._http.stream(method, path, **options) as response:
                    if response.is_success:
                        yield response
                        return
                    response.read()
                error = _error(response)
                if (
                    not (tries_left and isinstance(error, errors.Busy))
                    or error.retry_after > LONGEST_WAIT_SECONDS
                ):
                    raise error
                time.sleep(error.retry_after)
        except httpx2.TransportError as error:
            raise errors.Unavailable(
                f"Citewell at {self.url} cannot be reached: {error}", code="server_unreachable"
            ) from error


def parse(into: type[T], data: str | bytes) -> T:
    value: T = _adapter(into).validate_json(data)  # type: ignore[arg-type]
    return value


def segment(name: str) -> str:
    """A name as one segment of a path."""
    return quote(name, safe="").replace(".", "%2E")


@cache
def _adapter(into: type) -> TypeAdapter[Any]:
    return TypeAdapter(into)


def _error(response: httpx2.Response) -> errors.CitewellError:
    kind = _ERRORS.get(response.status_code, errors.CitewellError)
    try:
        said = response.json()["error"]
        error = kind(said["message"], code=said["code"])
    except (ValueError, KeyError, TypeError):
        error = kind(f"{response.url} answered {response.status_code} {response.reason_phrase}.")
    if isinstance(error, errors.Busy) and (wait := response.headers.get("Retry-After", "")).isdigit():
        error.retry_after = int(wait)
    return error
