"""`citewell serve` in a temporary home, run as a user would run it."""

import os
import shutil
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psutil

from cli.stack import presence
from cli.stack.environment import CODE_ROOT, python
from cli.stack.home import Home
from cli.stack.supervisor import children, is_alive


@contextmanager
def temporary_home():
    """Not under `tmp_path`, which Postgres cannot enter when the tests run as root."""
    path = Path(tempfile.mkdtemp(prefix="citewell-test-"))
    try:
        yield path
    finally:
        shutil.rmtree(path, ignore_errors=True)


def eventually(probe, seconds=180):
    """The first true value that `probe` gives."""
    deadline = time.monotonic() + seconds
    while not (value := probe()):
        assert time.monotonic() < deadline, f"still false after {seconds} s"
        time.sleep(0.1)
    return value


class Stack:
    """Once started it has `url`, `key`, `database_url` and `broker_url`. `env` leads commands to it."""

    def __init__(self, *arguments, **variables):
        self._arguments = arguments
        self._cleanup = ExitStack()
        self.process = None
        named = {name if name.isupper() else f"CITEWELL_{name.upper()}": v for name, v in variables.items()}
        self.home = Path(named.get("CITEWELL_HOME") or self._cleanup.enter_context(temporary_home()))
        named |= {"CITEWELL_HOME": self.home, "PYTHONPATH": CODE_ROOT}
        self.env = os.environ | {name: str(value) for name, value in named.items()}
        self._output = self._cleanup.enter_context(tempfile.TemporaryFile("a+"))  # noqa: SIM115

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def launch(self):
        """Start `serve` without waiting for it."""
        command = python("cli", "serve", "--port", "0", *self._arguments)
        self.process = subprocess.Popen(command, env=self.env, stdout=self._output, stderr=self._output)

    def start(self):
        self.launch()
        return self.await_ready()

    def await_ready(self):
        def announced():
            assert self.process.poll() is None, self.output
            running = presence.announced(Home(self.home))
            return running and running.pid == self.process.pid and running

        running = eventually(announced, seconds=590)
        self.url, self.key = running.url, running.key
        self.database_url, self.broker_url = running.database_url, running.broker_url
        return self

    def stop(self):
        """SIGTERM, keeping the home for another `start`."""
        if self.process:
            self.process.terminate()
            self.process.wait(120)

    def close(self):
        with self._cleanup:
            self.stop()

    @property
    def output(self):
        self._output.seek(0)
        return self._output.read()

    def run(self, *arguments, **options):
        """Run a `citewell` command to its end."""
        command = python("cli", *map(str, arguments))
        return subprocess.run(command, env=self.env, capture_output=True, text=True, **options)

    def processes(self):
        """Every live process that belongs to this home, found without the supervisor's help."""
        found = []
        for process in psutil.process_iter(["cmdline", "environ", "cwd"]):
            facts = process.info
            places = [*(facts["cmdline"] or ()), facts["cwd"], (facts["environ"] or {}).get("CITEWELL_HOME")]
            if any(str(self.home) in (place or "") for place in places) and is_alive(process):
                found.append(process)
        return found

    def child(self, name):
        """The process of `postgres`, `valkey`, `api`, `worker`, `beat` or `vllm`, if it is alive."""
        return children(Home(self.home)).get(name)
