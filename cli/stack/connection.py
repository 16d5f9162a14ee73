"""Finds the server that a command talks to, and starts and stops a local one if there is none."""

import fcntl
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

import psutil

from citewell.errors import Conflict, Unauthorized, Unavailable
from citewell.settings import Settings
from cli.stack import presence
from cli.stack.environment import environment, python
from cli.stack.home import Home
from cli.stack.supervisor import POLL_SECONDS, is_alive


@contextmanager
def connect(settings: Settings) -> Iterator[tuple[str, str]]:
    """A URL and a key: CITEWELL_URL's, else the running local stack's, else one's started for the block."""
    if settings.url:
        yield credentials(settings, None)
    else:
        with local_stack(settings) as running:
            yield credentials(settings, running)


def credentials(settings: Settings, running: presence.Running | None) -> tuple[str, str]:
    """The URL and key for the local stack, or with None, for CITEWELL_URL. CITEWELL_API_KEY always wins."""
    if running:
        return running.url, settings.api_key.get_secret_value() if settings.api_key else running.key
    key = settings.api_key or settings.admin_key
    if not (settings.url and key):
        raise Unauthorized("CITEWELL_URL is set, so CITEWELL_API_KEY must be too.")
    return settings.url, key.get_secret_value()


@contextmanager
def local_stack(settings: Settings) -> Iterator[presence.Running]:
    """Use the home's stack, starting it if need be. Its last user waits until all of it has stopped."""
    home = Home(settings.home)
    home.create()
    with exit_on_sigterm(), ExitStack() as on_leaving, presence.open_lock(home, "users") as users:
        with _gate(home), presence.open_lock(home, "owner") as owner:
            fcntl.flock(users, fcntl.LOCK_SH)
            running = _await_stack(home, owner)
            if running is None:
                supervisor = _start(settings, owner)
                on_leaving.callback(supervisor.poll)
                on_leaving.callback(_await_stop, home, supervisor.pid)
                running = _await_start(home, supervisor)
            elif running.temporary:
                on_leaving.callback(_await_stop, home, running.pid)
        yield running


@contextmanager
def sole_owner(home: Home) -> Iterator[None]:
    """Have a home to oneself, once the commands that are using a temporary stack have finished.

    Commands that come later wait at the gate meanwhile, so they cannot keep that stack up for ever.
    """
    home.create()
    with presence.open_lock(home, "owner") as owner:
        with _gate(home):
            if running := _await_stack(home, owner):
                if not running.temporary:
                    raise Conflict(
                        f"{home.path} is already being served at {running.url}, by process {running.pid}.",
                        code="already_serving",
                    )
                _say("Waiting for the commands that are using this home to finish...")
                fcntl.flock(owner, fcntl.LOCK_EX)
                presence.withdraw(home)
        yield


@contextmanager
def exit_on_sigterm() -> Iterator[None]:
    """Let SIGTERM unwind a command as Ctrl-C does, so that what it started is gone by the time it exits."""
    with ExitStack() as restore:
        if threading.current_thread() is threading.main_thread():
            previous = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
            restore.callback(signal.signal, signal.SIGTERM, previous)
        yield


@contextmanager
def _gate(home: Home) -> Iterator[None]:
    with presence.open_lock(home, "gate") as gate:
        if not presence.try_lock(gate):
            _say("Waiting for another command to start the local stack...")
            fcntl.flock(gate, fcntl.LOCK_EX)
        yield


def _await_stack(home: Home, owner: presence.Lock) -> presence.Running | None:
    """Wait out a stack that is starting or stopping. None means that the home is now ours."""
    patience = time.monotonic() + 3
    while not presence.try_to_own(home, owner):
        if running := presence.announced(home):
            return running
        if time.monotonic() > patience:
            _say("Waiting for the local stack, which another command is starting or stopping...")
            patience = float("inf")
        time.sleep(POLL_SECONDS)
    return None


def _start(settings: Settings, owner: presence.Lock) -> subprocess.Popen[bytes]:
    from cli.stack.lifecycle import prepare  # a command that finds a stack has no use for the drivers

    prepare(settings)
    _say("Starting the local stack for this command. `citewell serve` keeps it up between commands.")
    with (Home(settings.home).logs / "stack.log").open("wb") as log:
        return subprocess.Popen(
            python("cli.stack.temporary"),
            env=environment(settings),
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            pass_fds=[owner.fileno()],
            start_new_session=True,
        )


def _await_start(home: Home, supervisor: subprocess.Popen[bytes]) -> presence.Running:
    while (running := presence.announced(home)) is None:
        if supervisor.poll() is not None:
            cause = (home.logs / "stack.log").read_text(errors="replace").strip()
            raise Unavailable(f"The local stack did not start: {cause}", code="start_failed")
        time.sleep(POLL_SECONDS)
    return running


def _await_stop(home: Home, pid: int) -> None:
    with suppress(psutil.NoSuchProcess):
        supervisor = psutil.Process(pid)
        while is_alive(supervisor) and not presence.has_users(home):
            time.sleep(POLL_SECONDS)


def _say(message: str) -> None:
    print(message, file=sys.stderr)
