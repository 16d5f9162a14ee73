"""HTTP for sources: through the guard's proxy, and as slowly as the server asks."""

import math
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

import httpx2

from citewell import __version__
from citewell.errors import Busy
from ingest.sources.guard import Guard
from ingest.sources.origin import bad_item, outage
from ingest.sources.proxy import Proxy

AGENT = "Citewell"
TRIES = 5
SILENT_SECONDS = 60
# A longer wait ends the run, which frees its worker, and the next run is put off instead.
LONGEST_WAIT_SECONDS = 60
LONGEST_BACK_OFF_SECONDS = 86_400
REPLY_SECONDS = 900


class Http:
    def __init__(self, guard: Guard, headers: Mapping[str, str] | None = None) -> None:
        self._proxy = Proxy(guard)
        self._client = httpx2.Client(
            proxy=self._proxy.url,
            headers={"User-Agent": f"{AGENT}/{__version__}", **(headers or {})},
            timeout=SILENT_SECONDS,
            limits=httpx2.Limits(max_keepalive_connections=4),
        )

    @contextmanager
    def get(
        self, url: str, headers: Mapping[str, str] | None = None, *, follow: bool = True
    ) -> Iterator[httpx2.Response]:
        """A reply whose body is yet to be read. A redirect to another host drops `Authorization`."""
        try:
            for attempt in range(1, TRIES + 1):
                with self._client.stream("GET", url, headers=headers, follow_redirects=follow) as reply:
                    if (wait := _asked_wait(reply, attempt)) is None:
                        yield reply
                        return
                if wait > LONGEST_WAIT_SECONDS or attempt == TRIES:
                    message = f"{reply.url.host} asks for fewer requests, and a pause of {wait:,} s."
                    raise Busy(message, code="source_busy", retry_after=wait)
                time.sleep(wait)
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            # Its own words may quote a header.
            cause = error if isinstance(error, httpx2.ConnectError) else type(error).__name__
            raise self._proxy.take_problem() or bad_item(f"The request failed: {cause}.") from None

    def close(self) -> None:
        self._client.close()
        self._proxy.close()


def body_of(reply: httpx2.Response) -> Iterator[bytes]:
    """A reply that is no success raises at once, before any of it is read."""
    if not reply.is_success:
        hint = " It wants a login, or refuses the credentials." * (reply.status_code == 401)
        raise bad_item(f"{reply.url.host} answered {reply.status_code} for {reply.url.path}.{hint}")
    return _in_time(reply)


def _in_time(reply: httpx2.Response) -> Iterator[bytes]:
    deadline = time.monotonic() + REPLY_SECONDS
    for part in reply.iter_bytes():
        if time.monotonic() > deadline:
            raise outage(f"{reply.url.host} took more than {REPLY_SECONDS} s to send {reply.url.path}.")
        yield part


def http_date(text: str | None) -> datetime | None:
    try:
        moment = parsedate_to_datetime(text or "")
    except ValueError:
        return None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def _asked_wait(reply: httpx2.Response, attempt: int) -> int | None:
    said = reply.headers.get("Retry-After", "").strip()
    if reply.status_code != 429 and not (reply.status_code == 503 and said):
        return None
    if moment := http_date(said):
        seconds = math.ceil((moment - datetime.now(UTC)).total_seconds())
    else:
        seconds = int(said[:9]) if said.isdecimal() else 2 ** (attempt - 1)
    return min(max(seconds, 0), LONGEST_BACK_OFF_SECONDS)
