"""`python -m api`: one API process, against the servers that the settings name."""

import argparse
import gc
import sys

import uvicorn

from api.app import create_app
from api.services import open_services
from citewell.errors import CitewellError
from citewell.settings import load_settings
from citewell.telemetry.logs import configure_logs
from citewell.telemetry.tracing import configure_tracing

# How long requests in flight get to finish when the process is told to stop.
GRACE_SECONDS = 5
# Longer than clients and proxies keep an idle connection, so that the server never closes one under them.
KEEP_ALIVE_SECONDS = 75
# A thread that computes keeps the others waiting this long each time that they need the interpreter back,
# which a search does dozens of times. Python's default is ten times as long.
SWITCH_SECONDS = 0.0005


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m api", description="Run one Citewell API process.")
    parser.add_argument("--host", default="127.0.0.1")
    parser.add_argument("--port", type=int, default=8000)
    arguments = parser.parse_args()
    sys.setswitchinterval(SWITCH_SECONDS)
    try:
        settings = load_settings()
        configure_logs(settings)
        configure_tracing(settings, "api")
        with open_services(settings) as services:
            app = create_app(services)
            # What exists by now stays. Each full collection would walk it all, with every request stopped.
            gc.freeze()
            uvicorn.run(
                app,
                host=arguments.host,
                port=arguments.port,
                log_config=None,
                access_log=False,
                timeout_graceful_shutdown=GRACE_SECONDS,
                timeout_keep_alive=KEEP_ALIVE_SECONDS,
            )
    except CitewellError as error:
        sys.exit(error.message)


if __name__ == "__main__":
    main()
