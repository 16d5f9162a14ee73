"""`python -m workers worker` and `python -m workers beat`, against the servers that the settings name."""

import argparse
import sys

from citewell.errors import CitewellError
from citewell.nudges import QUEUES
from citewell.settings import load_settings
from citewell.telemetry.logs import configure_logs
from citewell.telemetry.tracing import configure_tracing
from workers.app import run_beat, run_worker


def _queues(text: str) -> list[str]:
    queues = text.split(",")
    if unknown := set(queues) - set(QUEUES):
        raise argparse.ArgumentTypeError(
            f"there is no queue {min(unknown)!r}; choose from {','.join(QUEUES)}"
        )
    return queues


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m workers", description="Run a Celery worker, or beat.")
    parser.add_argument("role", choices=["worker", "beat"])
    parser.add_argument("--queues", type=_queues, default=QUEUES, help="the worker's queues, with commas")
    arguments = parser.parse_args()
    try:
        settings = load_settings()
        configure_logs(settings)
        configure_tracing(settings, arguments.role)
        if arguments.role == "worker":
            run_worker(settings, arguments.queues)
        else:
            run_beat(settings)
    except CitewellError as error:
        sys.exit(error.message)


if __name__ == "__main__":
    main()
