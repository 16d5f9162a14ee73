"""The FastAPI application."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import anyio
from fastapi import Depends, FastAPI

from api import errors, routes, slashes
from api.dependencies import check_key
from api.limits import BodyLimit
from api.requests import Recorder
from api.routes import search
from api.services import MAX_REQUESTS, Services
from citewell import __version__
from citewell.discovery import modules_of


@asynccontextmanager
async def _with_threads(app: FastAPI) -> AsyncIterator[None]:
    """A thread for each request in hand, and some for checking keys, so that none queues for a thread.

    That queue would be first come, first served. They wait where users take turns instead.
    """
    anyio.to_thread.current_default_thread_limiter().total_tokens = MAX_REQUESTS + 32
    yield


def create_app(services: Services) -> FastAPI:
    app = FastAPI(
        title="Citewell",
        version=__version__,
        summary="Answers from your documents, every sentence checked against the span it cites.",
        description="Offsets count Unicode code points, and `end` is exclusive.",
        responses=errors.RESPONSES,
        dependencies=[Depends(slashes.restore)],
        lifespan=_with_threads,
        docs_url=None,
        redoc_url=None,
        # Its own spans would carry query strings and exceptions' messages, which can hold users' words.
        telemetry={"tracing": False, "metrics": False, "logs": False},
    )
    app.state.services = services
    app.add_middleware(slashes.KeepSlashes)
    app.add_middleware(BodyLimit, check_key=check_key)
    app.add_middleware(Recorder, database=services.database)
    errors.install(app)
    # Routes are tried in turn, and passing all the others would take a twentieth of a search's time.
    for module in sorted(modules_of(routes), key=lambda each: each is not search):
        app.include_router(module.router)
    return app
