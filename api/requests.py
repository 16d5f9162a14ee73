"""Records of every request its id, span, latency, log line and, where it matters, audit entry."""

import logging
import re
import time
import uuid
from typing import Any

from fastapi import Request
from fastapi.concurrency import run_in_threadpool
from opentelemetry.trace import SpanKind
from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from api.fields import storable
from api.rates import RateLimit
from citewell.errors import Unavailable
from citewell.guardrails import mask_credentials
from citewell.store import audit
from citewell.store.access import Caller
from citewell.store.database import Database
from citewell.telemetry import logs, metrics, tracing
from citewell.turns import NOBODY, working_for

logger = logging.getLogger("api.request")

# A 404 is a refusal too, since that is how a hidden thing answers.
REFUSALS = frozenset({401, 403, 404, 409, 413, 429})
# These tell of something that the caller may see: that it has no rating or text, say. Nothing was kept back.
NOT_REFUSALS = frozenset({"feedback_not_found", "trace_expired", "no_text", "page_not_found", "exists"})
# So that a flood cannot fill the disk. The ordinary log still has a line for each.
REFUSALS_AUDITED_PER_MINUTE = 600
MAX_PATH = 500

_EVENT, _CHANGES = "citewell.event", "citewell.changes"
_REQUEST_ID = re.compile(r"[\w.-]{1,64}", re.ASCII)
_METHODS = frozenset({"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"})
_PROBES = frozenset({"/healthz", "/readyz", "/metrics"})


def identify(request: Request, caller: Caller, *, changes: bool = False) -> None:
    """Say who made the request, and whether it is one that changes something."""
    event: audit.Event = request.scope[_EVENT]
    event.actor, event.key_id = caller.name, caller.key_id
    request.scope[_CHANGES] |= changes


def note(request: Request, **details: Any) -> None:
    """Add to the request's audit entry what its path doesn't say, such as who was granted access."""
    request.scope[_EVENT].details.update(details)


async def name_subject(request: Request, database: Database) -> None:
    """Put names to the ids in the path of a request that may delete or rename what they stand for."""
    if request.method in ("DELETE", "PATCH") and (ids := audit.named_ids(request.path_params)):
        request.scope[_EVENT].subject = await run_in_threadpool(audit.subject_of, database, ids)


class Recorder:
    def __init__(self, app: ASGIApp, database: Database) -> None:
        self._app = app
        self._database = database
        self._refusals = RateLimit(REFUSALS_AUDITED_PER_MINUTE)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        headers = Headers(scope=scope)
        event = scope[_EVENT] = _event(scope, headers)
        scope[_CHANGES] = False
        logs.request_id.set(event.request_id)

        async def recording(message: Message) -> None:
            if message["type"] == "http.response.start":
                event.status = message["status"]
                MutableHeaders(scope=message)["X-Request-ID"] = event.request_id
                await self._audit(event, scope)
            await send(message)

        began = time.perf_counter()
        with tracing.span(event.method, parent=headers.get("traceparent"), kind=SpanKind.SERVER) as span:
            try:
                await self._app(scope, receive, recording)
            finally:
                seconds, status = time.perf_counter() - began, event.status or 500
                route = getattr(scope.get("route"), "path", "other")
                span.update_name(f"{event.method} {route}")
                tracing.annotate({"http.route": route, "http.response.status_code": status})
                metrics.REQUEST_SECONDS.labels(event.method, route, status).observe(seconds)
                # The query string is left out: it can hold a sign-in code, or a user's words.
                fields = {"status": status, "seconds": round(seconds, 4), "user": event.actor}
                level = logging.DEBUG if event.path in _PROBES else logging.INFO
                logger.log(level, "%s %s", event.method, event.path, extra={"fields": fields})

    async def _audit(self, event: audit.Event, scope: Scope) -> None:
        """Before the response leaves, so that whoever saw it can find its entry."""
        if event.status in REFUSALS and event.details.get("code") not in NOT_REFUSALS:
            wanted = not self._refusals.wait(event.actor or f"from {event.address}")
        else:
            wanted = scope[_CHANGES] and event.status < 400
        if wanted:
            try:
                with working_for(NOBODY):  # The entry must not wait behind its caller's other statements.
                    await run_in_threadpool(self._record, event, scope.get("path_params", {}))
            except Unavailable:
                logger.error("An audit entry could not be stored", extra={"fields": {"audit": vars(event)}})

    def _record(self, event: audit.Event, parameters: dict[str, Any]) -> None:
        # What a request made is not in its path, and was noted.
        made = event.details | {"key_id": event.details.get("new_key_id")}
        if event.subject is None and (ids := audit.named_ids(made | parameters)):
            event.subject = audit.subject_of(self._database, ids)
        audit.record(self._database, event)


def _event(scope: Scope, headers: Headers) -> audit.Event:
    given = headers.get("X-Request-ID", "")
    return audit.Event(
        request_id=given if _REQUEST_ID.fullmatch(given) else uuid.uuid4().hex,
        address=scope["client"][0] if scope.get("client") else None,
        method=scope["method"] if scope["method"] in _METHODS else "OTHER",
        path=mask_credentials(storable(scope["path"][:MAX_PATH])),
    )
