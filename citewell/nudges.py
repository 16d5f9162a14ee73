"""Tells the workers that a job is waiting, without importing them."""

import logging
import ssl
from urllib.parse import urlsplit

from celery import Celery
from kombu.exceptions import OperationalError

logger = logging.getLogger(__name__)

QUEUES = ("parse", "embed", "eval")


def queue_for(kind: str) -> str:
    """Jobs that need the embedder share a queue, so that it can go to the machine with the GPU."""
    if kind in ("embed", "reindex", "rename", "tune"):
        return "embed"
    return "parse" if kind == "parse" else "eval"


def task_name(kind: str) -> str:
    return f"citewell.{kind}"


def tls_options(broker_url: str) -> dict[str, object] | None:
    """Celery's `broker_use_ssl`, without which it accepts any certificate. Options in the URL replace it."""
    is_tls = urlsplit(broker_url).scheme == "rediss"
    return {"ssl_cert_reqs": ssl.CERT_REQUIRED, "ssl_check_hostname": True} if is_tls else None


class Nudger:
    """A nudge names a kind of job and nothing else, so losing or repeating one does no harm."""

    def __init__(self, broker_url: str) -> None:
        self._celery = Celery(broker=broker_url, set_as_current=False)
        self._celery.conf.broker_use_ssl = tls_options(broker_url)
        # An upload must not wait for a broker that is down.
        self._celery.conf.broker_transport_options = {
            "max_retries": 0,
            "socket_timeout": 1,
            "socket_connect_timeout": 1,
        }

    def nudge(self, kind: str) -> None:
        try:
            self._celery.send_task(task_name(kind), queue=queue_for(kind), retry=False, ignore_result=True)
        except OperationalError as error:
            logger.warning("The broker is down, so %s jobs wait for the sweeper: %s", kind, error)

    def problem(self) -> str | None:
        """Why the broker cannot be reached, if it cannot."""
        try:
            with self._celery.connection_for_write() as connection:
                connection.ensure_connection(max_retries=0)
        except OperationalError as error:
            return str(error)
        return None

    def close(self) -> None:
        self._celery.close()
