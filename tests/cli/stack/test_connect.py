import signal
import subprocess
import sys

import pytest

from citewell.errors import Unauthorized
from citewell.settings import Settings
from cli.stack import connect
from cli.stack.environment import environment
from cli.stack.supervisor import responds
from tests.local_stack import Stack, eventually

# A command that uses the stack until its input ends.
COMMAND = """
import sys
from citewell.settings import load_settings
from cli.stack import connect

with connect(load_settings()) as (url, key):
    print(url, flush=True)
    sys.stdin.read()
"""


@pytest.fixture
def idle():
    with Stack() as stack:
        yield stack


@pytest.fixture
def command(idle):
    started = []

    def start():
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        started.append(subprocess.Popen([sys.executable, "-c", COMMAND], env=idle.env, **pipes))
        return started[-1]

    yield start
    for process in started:
        with process:
            process.terminate()


def url_of(process):
    return process.stdout.readline().strip()


def test_two_commands_share_a_stack_that_outlives_the_one_that_started_it(idle, command):
    both = [command(), command()]
    [url] = {url_of(process) for process in both}
    starter_pid = idle.child("api").parent().ppid()
    starter, other = sorted(both, key=lambda process: process.pid != starter_pid)
    assert starter.pid == starter_pid
    starter.communicate()
    assert starter.returncode == 0
    assert responds(f"{url}/readyz")
    other.terminate()
    other.wait()
    assert idle.processes() == []


def test_serve_waits_for_a_temporary_stack_and_later_commands_join_serve(idle, command):
    first = command()
    temporary = url_of(first)
    idle.launch()
    eventually(lambda: "Waiting for the commands" in idle.output)
    later = command()
    assert responds(f"{temporary}/readyz")
    # Even killed, a command gives its stack up.
    first.kill()
    assert url_of(later) == idle.await_ready().url
    later.communicate()
    assert responds(f"{idle.url}/readyz")


def test_ctrl_c_during_the_start_leaves_nothing(idle, command):
    process = command()
    eventually(lambda: idle.child("api"))
    process.send_signal(signal.SIGINT)
    process.wait()
    assert idle.processes() == []


def test_a_failed_start_gives_its_cause_and_leaves_nothing(idle):
    (idle.home / "postgres").mkdir()
    (idle.home / "postgres" / "PG_VERSION").write_text("18\n")
    result = idle.run("search", "anything")
    assert result.returncode == 1
    assert "postgres stopped while starting" in result.stderr
    assert idle.processes() == []


def test_a_running_stack_is_used_with_the_callers_key_if_there_is_one(stack):
    with connect(Settings(home=stack.home)) as found:
        assert found == (stack.url, stack.key)
    with connect(Settings(home=stack.home, api_key="mine")) as found:
        assert found == (stack.url, "mine")


def test_a_named_server_needs_a_key_and_starts_nothing(home):
    with connect(Settings(home=home, url="http://127.0.0.1:1", api_key="k")) as found:
        assert found == ("http://127.0.0.1:1", "k")
    with pytest.raises(Unauthorized), connect(Settings(home=home, url="http://127.0.0.1:1")):
        pass
    assert list(home.iterdir()) == []


def test_children_get_the_same_settings_with_folders_anchored(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "model").mkdir()
    given = Settings(home="h", embedding_model="model", llm_api_key="secret", vllm_gpu_share=0.5, threads=3)
    for name, value in environment(given).items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir("/")
    expected = given.model_dump() | {"embedding_model": str(tmp_path / "model"), "home": tmp_path / "h"}
    assert Settings().model_dump() == expected
