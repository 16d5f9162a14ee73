"""How are the stack's processes started, kept alive, and all stopped?"""

import ctypes
import json
import logging
import os
import signal
import socket
import subprocess
import sys
import time
import urllib.request
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from http.client import HTTPException
from pathlib import Path
from typing import Self

import psutil

from citewell.errors import Unavailable
from cli.stack.home import Home, write_private

log = logging.getLogger(__name__)

POLL_SECONDS = 0.1
# A child that keeps dying is retried ever more slowly, up to this pause.
LONGEST_PAUSE_SECONDS = 10.0
# A log is set aside when it passes this size, and one older file is kept.
LOG_BYTES = 20_000_000
_PR_SET_PDEATHSIG = 1


@dataclass(frozen=True)
class Service:
    """How to run one process of the stack."""

    name: str
    command: Sequence[str | Path]
    env: Mapping[str, str] | None = None
    is_ready: Callable[[], bool] = lambda: True
    before_start: Callable[[], None] = lambda: None
    user: int | None = None
    """A user and group id to run as."""
    stop_signal: signal.Signals = signal.SIGTERM
    stop_seconds: float = 5
    """How long it may take to stop. Jobs are leased rows, so killing a busy worker loses nothing."""
    start_seconds: float = 300


@dataclass
class _Child:
    service: Service
    process: subprocess.Popen[bytes]
    born: float
    started: float = field(default_factory=time.monotonic)
    pause: float = 0.0
    restart_at: float | None = None


class Supervisor:
    """Owns a home's processes. The caller makes sure that a home has one supervisor at a time."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._stages: list[list[str]] = []
        self._children: dict[str, _Child] = {}

    def __enter__(self) -> Self:
        self._end_orphans()
        return self

    def __exit__(self, *_: object) -> None:
        while self._stages:
            self.stop_stage()
        self._home.children.unlink(missing_ok=True)

    def start(self, *services: Service) -> None:
        """Start services side by side and wait until all are ready. Stages stop in reverse order."""
        self._stages.append([service.name for service in services])
        for service in services:
            self._spawn(service)
        waiting = [self._children[service.name] for service in services]
        while waiting := [child for child in waiting if not child.service.is_ready()]:
            for service in services:
                if self._children[service.name].process.poll() is not None:
                    raise self._failure(service, "stopped while starting")
            for child in waiting:
                if time.monotonic() - child.started > child.service.start_seconds:
                    raise self._failure(child.service, f"was not ready in {child.service.start_seconds:g} s")
            time.sleep(POLL_SECONDS)

    def tend(self) -> None:
        """Restart what has died. Call this often."""
        now = time.monotonic()
        for name, child in list(self._children.items()):
            self._rotate_log(name)
            if child.process.poll() is None:
                continue
            if child.restart_at is None:
                kill_group(child.process.pid)
                steady = now - child.started > LONGEST_PAUSE_SECONDS
                child.pause = 0.0 if steady else min(2 * child.pause + 0.25, LONGEST_PAUSE_SECONDS)
                child.restart_at = now + child.pause
                status = child.process.returncode
                log.warning("%s ended with status %d; restarting it. See %s", name, status, self._log(name))
            if now >= child.restart_at:
                self._spawn(child.service).pause = child.pause

    def stop_stage(self) -> None:
        """Stop the services that were started last."""
        stage = [self._children.pop(name) for name in self._stages.pop() if name in self._children]
        running = [child for child in stage if child.process.poll() is None]
        asked = time.monotonic()
        descendants = [process for child in running for process in _descendants(child.process.pid)]
        for child in running:
            child.process.send_signal(child.service.stop_signal)
        for child in running:
            with suppress(subprocess.TimeoutExpired):
                child.process.wait(max(0, asked + child.service.stop_seconds - time.monotonic()))
            kill_group(child.process.pid)
            child.process.wait()
        _kill(descendants)

    def _spawn(self, service: Service) -> _Child:
        service.before_start()
        with self._log(service.name).open("ab") as output:
            process = subprocess.Popen(
                service.command,
                env=service.env,
                # Celery puts the working folder on sys.path, where a user's own `api/` would shadow ours.
                cwd=self._home.logs if service.user is None else "/",
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                user=service.user,
                group=service.user,
                extra_groups=None if service.user is None else [],
                umask=0o077,
                # Out of Ctrl-C's reach, so that the stages stop in order.
                start_new_session=True,
                preexec_fn=_signal_when_orphaned(service.stop_signal),
            )
        child = self._children[service.name] = _Child(service, process, _birth(psutil.Process(process.pid)))
        entries = {name: (c.process.pid, c.born) for name, c in self._children.items()}
        # A full disk must not stop a restart.
        with suppress(OSError):
            write_private(self._home.children, json.dumps(entries))
        return child

    def _end_orphans(self) -> None:
        """End what a killed supervisor left."""
        for orphan in children(self._home).values():
            _kill([orphan, *_descendants(orphan.pid)])

    def _log(self, name: str) -> Path:
        return self._home.logs / f"{name}.log"

    def _rotate_log(self, name: str) -> None:
        path = self._log(name)
        with suppress(OSError):
            if path.stat().st_size > LOG_BYTES:
                # Copied, not renamed: the child holds the file open, in append mode.
                path.with_suffix(".log.1").write_bytes(path.read_bytes())
                os.truncate(path, 0)

    def _failure(self, service: Service, what: str) -> Unavailable:
        path = self._log(service.name)
        tail = "\n".join(path.read_text(errors="replace").splitlines()[-8:])
        return Unavailable(f"{service.name} {what}. The end of {path}:\n{tail}", code="start_failed")


def children(home: Home) -> dict[str, psutil.Process]:
    """The live processes of a home's last supervisor. Ids are reused, so the time of birth must match too."""
    found = {}
    with suppress(FileNotFoundError):
        for name, (pid, born) in json.loads(home.children.read_text()).items():
            with suppress(psutil.Error):
                process = psutil.Process(pid)
                if is_alive(process) and abs(_birth(process) - born) < 0.1:
                    found[name] = process
    return found


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def responds(url: str) -> bool:
    """Whether a server of this machine answers 200. No proxy is asked."""
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, timeout=5):
            return True
    except (OSError, HTTPException):
        return False


def is_alive(process: psutil.Process) -> bool:
    """A zombie counts as dead: in a container, nothing may ever collect it."""
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def _birth(process: psutil.Process) -> float:
    # Linux counts it from boot, and the time of boot moves whenever the clock is set.
    return process.create_time() - (psutil.boot_time() if sys.platform == "linux" else 0)


def _descendants(pid: int) -> list[psutil.Process]:
    try:
        return psutil.Process(pid).children(recursive=True)
    except psutil.NoSuchProcess:
        return []


def _kill(processes: Sequence[psutil.Process]) -> None:
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    deadline = time.monotonic() + 5
    while any(map(is_alive, processes)) and time.monotonic() < deadline:
        time.sleep(POLL_SECONDS)


def kill_group(leader: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(leader, signal.SIGKILL)


def _signal_when_orphaned(number: int) -> Callable[[], object] | None:
    """Have Linux stop a child whose supervisor is killed. Elsewhere, the next start does it."""
    if sys.platform != "linux":
        return None
    prctl = ctypes.CDLL(None).prctl
    return lambda: prctl(_PR_SET_PDEATHSIG, int(number))
