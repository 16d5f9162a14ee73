import json
import subprocess
from dataclasses import replace

import psutil
import pytest

from citewell.errors import Unavailable
from cli.stack import supervisor as module
from cli.stack.home import Home
from cli.stack.supervisor import Service, Supervisor, children, is_alive
from tests.local_stack import eventually


@pytest.fixture
def place(home):
    Home(home).create()
    return Home(home)


def shell(name, script, **fields):
    return Service(name, ["sh", "-c", script], **fields)


def test_a_child_that_fails_to_start_is_reported_with_its_last_words(place):
    broken = shell("broken", "echo no such table; exit 3", is_ready=lambda: False)
    with pytest.raises(Unavailable, match=r"(?s)broken stopped.*no such table"), Supervisor(place) as owner:
        owner.start(shell("fine", "exec sleep 600"))
        fine = children(place)["fine"]
        owner.start(broken)
    assert not is_alive(fine)


def test_a_child_that_never_gets_ready_is_given_up_on(place):
    with pytest.raises(Unavailable, match="was not ready"), Supervisor(place) as owner:
        owner.start(shell("slow", "exec sleep 600", is_ready=lambda: False, start_seconds=0.2))


def test_a_child_that_ignores_the_signal_is_killed_with_its_descendants(place):
    with Supervisor(place) as owner:
        owner.start(shell("deaf", "trap '' TERM; sleep 600 & wait", stop_seconds=0.2))
        parent = children(place)["deaf"]
        family = [parent, *eventually(parent.children)]
    assert not any(map(is_alive, family))


def test_stages_stop_in_reverse_order(place):
    order = place.path / "order"
    script = shell("", f"trap 'echo $0 >>{order}; exit' TERM; touch {place.path}/$0; sleep 600 & wait")
    with Supervisor(place) as owner:
        for name in ("database", "api"):
            ready = (place.path / name).exists
            owner.start(replace(script, name=name, command=[*script.command, name], is_ready=ready))
    assert order.read_text().split() == ["api", "database"]


def test_a_dead_child_is_restarted_without_what_it_left_behind(place):
    with Supervisor(place) as owner:
        owner.start(shell("worker", "sleep 600 & wait"))
        first = children(place)["worker"]
        [helper] = eventually(first.children)
        first.kill()
        eventually(lambda: owner.tend() or children(place).get("worker", first) != first)
        eventually(lambda: not is_alive(helper))


def test_orphans_are_ended_but_a_stranger_with_a_reused_id_is_not(place):
    with subprocess.Popen(["sleep", "600"]) as orphan, subprocess.Popen(["sleep", "600"]) as stranger:
        born = module._birth(psutil.Process(orphan.pid))
        place.children.write_text(json.dumps({"a": [orphan.pid, born], "b": [stranger.pid, born - 60]}))
        with Supervisor(place):
            fates = orphan.poll(), stranger.poll()
        stranger.kill()
        orphan.kill()
    assert fates == (-9, None)


def test_a_large_log_is_set_aside(place, monkeypatch):
    monkeypatch.setattr(module, "LOG_BYTES", 5)
    log = place.logs / "loud.log"
    with Supervisor(place) as owner:
        owner.start(shell("loud", "echo 123456789; exec sleep 600", is_ready=lambda: log.stat().st_size > 0))
        owner.tend()
    assert (log.read_text(), (place.logs / "loud.log.1").read_text()) == ("", "123456789\n")
