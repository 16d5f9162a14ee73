"""A stack for a benchmark to load, restart and kill, apart from the user's data and servers."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import psutil

from citewell.errors import Unavailable
from citewell.settings import Settings
from cli.stack.connection import local_stack
from cli.stack.home import Home
from cli.stack.postgres import can_run
from cli.stack.presence import Running
from cli.stack.supervisor import children

# Those that lead to the user's own servers, or would hold a benchmark back.
_APART = {
    "url": None,
    "api_key": None,
    "admin_key": None,
    "database_url": None,
    "broker_url": None,
    "requests_per_minute": 1_000_000,
}


@dataclass(frozen=True)
class Scratch:
    settings: Settings
    running: Running

    def process(self, name: str) -> psutil.Process:
        """The process of `postgres`, `valkey`, `api`, `worker` or `beat`."""
        if found := children(Home(self.settings.home)).get(name):
            return found
        raise Unavailable(f"The stack's {name} is not running. See {Home(self.settings.home).logs}.")


@contextmanager
def scratch_settings(settings: Settings, home: Path | None = None) -> Iterator[Settings]:
    """The same models and programs in another home. Unless it is given, it is deleted afterwards."""
    with ExitStack() as cleanup:
        if home is None:
            # Not in /tmp, which is often memory.
            home = Path(tempfile.mkdtemp(prefix="citewell-bench-", dir="/var/tmp"))
            cleanup.callback(shutil.rmtree, home, ignore_errors=True)
        programs = settings.programs_dir or settings.home / "programs"
        if not (programs.exists() and can_run(programs)):
            programs = home.absolute() / "programs"
        yield settings.model_copy(update=_APART | {"home": home.absolute(), "programs_dir": programs})


@contextmanager
def scratch_stack(settings: Settings, home: Path | None = None) -> Iterator[Scratch]:
    with scratch_settings(settings, home) as apart, local_stack(apart) as running:
        yield Scratch(apart, running)
