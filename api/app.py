"""The FastAPI application."""

from fastapi import FastAPI

from api import errors, routes
from api.limits import BodyLimit
from api.requests import Recorder
from api.services import Services
from citewell import __version__
from citewell.discovery import modules_of


def create_app(services: Services) -> FastAPI:
    app = FastAPI(
        title="Citewell",
        version=__version__,
        summary="Answers from your documents, every sentence checked against the span it cites.",
        description="Offsets count Unicode code points, and `end` is exclusive.",
        responses=errors.RESPONSES,
        docs_url=None,
        redoc_url=None,
        # Its own spans would carry query strings and exceptions' messages, which can hold users' words.
        telemetry={"tracing": False, "metrics": False, "logs": False},
    )
    app.state.services = services
    app.add_middleware(BodyLimit)
    app.add_middleware(Recorder, database=services.database)
    errors.install(app)
    for module in modules_of(routes):
        app.include_router(module.router)
    return app
