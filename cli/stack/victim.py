"""How is a scratch stack killed, whole or in part, and how is it known to be back?"""

import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import Self

import psutil

from citewell import Client
from citewell.errors import CitewellError
from citewell.settings import Settings
from cli.stack.connection import local_stack
from cli.stack.home import Home
from cli.stack.supervisor import POLL_SECONDS, children, is_alive, responds

RECOVERY_SECONDS = 600


class Victim:
    """A target is `stack`, or one of its processes: `postgres`, `valkey`, `api`, `worker` or `beat`."""

    def __init__(self, settings: Settings) -> None:
        self.home = Home(settings.home)
        self._settings = settings
        self._held = ExitStack()
        self._settled = threading.Event()
        self._client: Client | None = None

    def __enter__(self) -> Self:
        self._start()
        return self

    def __exit__(self, *_: object) -> None:
        self._client = None
        self._settled.set()
        self._held.close()

    def client(self) -> Client:
        """An administrator's. A new stack has a new port, so while there is none, this waits."""
        self._settled.wait()
        if self._client is None:
            raise CitewellError("The stack has been stopped.")
        return self._client

    def database_url(self) -> str:
        return self.running.database_url

    def processes(self) -> list[psutil.Process]:
        """The supervisor, and all that it started."""
        supervisor = psutil.Process(self.running.pid)
        return [supervisor, *supervisor.children(recursive=True)]

    def kill(self, target: str) -> None:
        if target == "stack":
            self._settled.clear()
            # Frozen and killed last, so that it neither restarts its children nor lets them stop in order.
            psutil.Process(self.running.pid).suspend()
            doomed = self.processes()[::-1]
        else:
            doomed = [children(self.home)[target]]
        for process in doomed:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self._await(lambda: not any(map(is_alive, doomed)), f"The {target} outlived SIGKILL")

    def recover(self, target: str) -> None:
        """Start a killed stack again, as its owner would. A single process is the supervisor's to restart."""
        if target == "stack":
            self._held.close()
            self._start()
        else:
            self._await(
                lambda: target in children(self.home) and responds(f"{self.running.url}/readyz"),
                f"The {target} did not come back",
            )

    def _start(self) -> None:
        self.running = self._held.enter_context(local_stack(self._settings))
        self._client = Client(self.running.url, self.running.key)
        self._settled.set()

    def _await(self, condition: Callable[[], bool], failure: str) -> None:
        deadline = time.monotonic() + RECOVERY_SECONDS
        while not condition():
            if time.monotonic() > deadline:
                raise CitewellError(f"{failure} in {RECOVERY_SECONDS} s. See {self.home.logs}.")
            time.sleep(POLL_SECONDS)
