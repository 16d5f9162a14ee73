"""Routes for whoever runs Citewell: health, the audit log and metrics."""

from concurrent.futures import ThreadPoolExecutor
from typing import Annotated

from fastapi import APIRouter, Query, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from api.dependencies import Admin, App
from api.fields import Text
from api.gauges import gauges
from citewell import __version__
from citewell.records.collection_settings import DEFAULT_LLM
from citewell.records.operations import AuditEntry, Health, ServiceHealth
from citewell.store import audit, health

router = APIRouter(tags=["operations"])

# With the broker's second, this keeps the whole reply within five.
GENERATOR_SECONDS = 3


@router.get("/api/admin/health")
def get_health(app: App, _: Admin) -> Health:
    """The queues, the workers, the broker, the generator and failed sources."""
    with app.database.system() as connection:
        queues, workers = health.queues(connection), health.workers(connection)
        failed = [source for source in health.sources(connection) if source.problem]
    llms = _llms(app)
    return Health(
        version=__version__,
        queues=tuple(queues),
        workers=tuple(workers),
        broker=ServiceHealth(name="broker", problem=app.nudger.problem()),
        generator=llms.pop(DEFAULT_LLM, ServiceHealth(name=app.answerer.quoter.name, problem=None)),
        llms=llms,
        failed_sources=tuple(
            ServiceHealth(name=f"{s.collection}/{s.name}", problem=s.problem) for s in failed
        ),
    )


@router.get("/api/admin/audit")
def get_audit_log(
    app: App,
    _: Admin,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
    before: Annotated[
        int | None, Query(ge=0, lt=2**63, description="The last id of the page before.")
    ] = None,
    actor: Text | None = None,
    refused: bool | None = None,
) -> list[AuditEntry]:
    """Changes and refusals, newest first."""
    return audit.newest(app.database, limit=limit, before=before, actor=actor, refused=refused)


@router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
def get_metrics(app: App, _: Admin) -> Response:
    """For Prometheus. A key with the `admin` scope alone is enough."""
    return Response(generate_latest() + generate_latest(gauges(app)), media_type=CONTENT_TYPE_LATEST)


def _llms(app: App) -> dict[str, ServiceHealth]:
    llms = app.answerer.llms
    with ThreadPoolExecutor(max(1, len(llms))) as threads:
        return dict(
            zip(llms, threads.map(lambda llm: llm.health(GENERATOR_SECONDS), llms.values()), strict=True)
        )
