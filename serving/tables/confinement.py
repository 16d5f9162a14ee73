"""Runs the engine's process, so that a crash, a hang or a flood of memory costs only that call."""

import json
import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

from citewell.errors import Cancelled, Invalid
from citewell.turns import Turns

_WATCH_SECONDS = 0.05
# The child gets no keys or addresses of services.
_ENVIRONMENT = {"PYTHONPATH": str(Path(__file__).parents[2]), "OPENBLAS_NUM_THREADS": "1", "TZ": "UTC"}
_AT_CORES = Turns.at_cores(os.cpu_count() or 1)


def run_child(
    request: dict[str, Any],
    content: bytes = b"",
    *,
    megabytes: int,
    cancelled: threading.Event,
    turns: Turns = _AT_CORES,
) -> tuple[Any, list[bytes]]:
    """The child's result and further lines. Raises `TimeoutError`, `MemoryError`, or `Invalid`."""
    command = [sys.executable, "-P", "-m", "serving.tables.child"]
    ended, too_large = threading.Event(), threading.Event()

    def watch(child: subprocess.Popen[bytes]) -> None:
        # DuckDB's own limit leaves out much, such as one huge string, and macOS enforces no cap.
        with suppress(psutil.Error):
            process = psutil.Process(child.pid)
            while not ended.wait(_WATCH_SECONDS):
                if process.memory_info().rss > megabytes << 20:
                    too_large.set()
                if too_large.is_set() or cancelled.is_set():
                    child.kill()

    with (
        turns.take(),
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=_ENVIRONMENT) as child,
    ):
        threading.Thread(target=watch, args=(child,), name="sql-watch", daemon=True).start()
        try:
            output, _ = child.communicate(json.dumps(request).encode() + b"\n" + content)
        finally:
            ended.set()
    if cancelled.is_set():
        raise Cancelled("The request was cancelled.")
    if child.returncode == -signal.SIGALRM:
        raise TimeoutError
    if too_large.is_set():
        raise MemoryError
    if child.returncode:
        raise Invalid(f"The SQL engine crashed on this (status {child.returncode}).")
    first, *lines = output.splitlines()
    reply = json.loads(first)
    if "out_of_memory" in reply:
        raise MemoryError
    if "error" in reply:
        raise Invalid(reply["error"], code=reply["code"])
    return reply["result"], lines
