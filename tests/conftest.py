"""Real services for every test: Postgres, Valkey and the whole local stack, on free ports."""

import gc
import json
import os
import tempfile
import uuid
from contextlib import contextmanager

import psutil
import psycopg
import pytest

import citewell
from citewell.settings.stack import StackSettings
from cli import output
from cli.stack.environment import CODE_ROOT, python
from cli.stack.home import Home
from cli.stack.postgres import prepare_postgres
from cli.stack.supervisor import Supervisor
from cli.stack.valkey import prepare_valkey
from index.heap import release_freed_memory
from index.inference import loading
from tests.local_stack import Stack, temporary_home
from tests.scripted_llm import Reply, ScriptedLLM
from tests.webhook import Webhook

# These say where things are on this machine. Any other setting could point a test at real data.
KEPT = ("CITEWELL_TEST_", "CITEWELL_THREADS", "CITEWELL_CACHE_DIR", "CITEWELL_CONDA_", "CITEWELL_PROGRAMS_")
MOST_BYTES_KEPT = 1.2e9


def pytest_configure(config):
    for name in list(os.environ):
        if name.startswith("CITEWELL_") and not name.startswith(KEPT):
            del os.environ[name]
    # Installed once for all homes and all runs.
    os.environ.setdefault("CITEWELL_PROGRAMS_DIR", f"/var/tmp/citewell-test-programs-{os.geteuid()}")
    home = tempfile.TemporaryDirectory(prefix="citewell-test-")
    config.add_cleanup(home.cleanup)
    os.environ["CITEWELL_HOME"] = home.name


@pytest.fixture(scope="session", autouse=True)
def wide_terminal():
    """What a command prints is not wrapped, whatever terminal the tests run in."""
    output.out.width = output.err.width = 200


@pytest.fixture(scope="module", autouse=True)
def unloaded_models():
    """All the models together take 3 GB, which each test process would keep beside those of its stacks."""
    yield
    if loading._load.cache_info().currsize and psutil.Process().memory_info().rss > MOST_BYTES_KEPT:
        loading._load.cache_clear()
        gc.collect()
        release_freed_memory()


@pytest.fixture
def home():
    """An empty folder that can serve as CITEWELL_HOME."""
    with temporary_home() as path:
        yield path


@contextmanager
def supervised():
    with temporary_home() as path:
        Home(path).create()
        with Supervisor(Home(path)) as supervisor:
            yield StackSettings(home=path), supervisor


@pytest.fixture(scope="session")
def postgres():
    """A server with pgvector. `.url(database)` connects as its superuser, and `.bin` holds its tools."""
    with supervised() as (settings, supervisor):
        server = prepare_postgres(settings)
        supervisor.start(server.service("fsync=off", "full_page_writes=off", "max_connections=200"))
        yield server


@pytest.fixture(scope="session")
def new_database(postgres):
    """Makes an empty database and gives its URL, for fixtures that outlive one test."""

    def create():
        name = f"test_{uuid.uuid4().hex}"
        with psycopg.connect(postgres.url(), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name} STRATEGY FILE_COPY")
        return postgres.url(name)

    return create


@pytest.fixture
def database_url(postgres, new_database):
    """An empty database of this test's own."""
    url = new_database()
    yield url
    with psycopg.connect(postgres.url(), autocommit=True) as connection:
        connection.execute(f"DROP DATABASE {url.rpartition('/')[2]} WITH (FORCE)")


@contextmanager
def valkey():
    with supervised() as (settings, supervisor):
        server = prepare_valkey(settings)
        supervisor.start(server.service())
        yield server.url


@pytest.fixture(scope="session")
def broker_url():
    with valkey() as url:
        yield url


@pytest.fixture
def own_broker_url():
    """A broker that no other test reads or writes."""
    with valkey() as url:
        yield url


STARTED = []


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    """A stack that a test's body started ends with that test, so that they don't pile up in memory."""
    before = len(STARTED)
    try:
        return (yield)
    finally:
        while len(STARTED) > before:
            STARTED.pop().close()


@pytest.fixture(scope="session")
def start_stack():
    """Runs `citewell serve` with these variables (`llm_url` or `CITEWELL_LLM_URL`) and gives a Stack."""

    def start(*arguments, **variables):
        STARTED.append(stack := Stack(*arguments, **variables))
        return stack.start()

    yield start
    while STARTED:
        STARTED.pop().close()


@pytest.fixture(scope="session")
def sources_allow(tmp_path_factory):
    """What the shared stacks' sources may use: the tests' own folders and servers."""
    return f"{tmp_path_factory.getbasetemp()},127.0.0.1"


@pytest.fixture(scope="session")
def stack(sources_allow):
    """The local stack with default settings. Tests share it, so each uses collections of its own."""
    with Stack(sources_allow=sources_allow) as shared:
        yield shared.start()


@pytest.fixture(scope="session")
def admin(stack):
    return citewell.Client(stack.url, stack.key)


@pytest.fixture(scope="session")
def llm_stack(sources_allow):
    """A shared stack whose generator is scripted: see `llm`. It gives up on one that is silent for 5 s.

    `.webhook.posts` holds what it has posted about failed eval runs. `.other` is the LLM named `other`.
    Its one stdio tool server is `shop`.
    """
    program, *arguments = python("tests.tool_server")
    commands = {"shop": {"command": program, "args": arguments, "env": {"PYTHONPATH": str(CODE_ROOT)}}}
    with (
        ScriptedLLM() as scripted,
        ScriptedLLM() as other,
        Webhook() as webhook,
        Stack(
            llm_url=scripted.url,
            llms=json.dumps({"other": {"url": other.url, "model": "second", "api_key": "its own key"}}),
            llm_timeout=5,
            eval_webhook_url=webhook.url,
            sources_allow=sources_allow,
            tool_commands=json.dumps(commands),
        ) as shared,
    ):
        shared.llm, shared.other, shared.webhook = scripted, other, webhook
        yield shared.start()


@pytest.fixture(scope="session")
def llm_admin(llm_stack):
    return citewell.Client(llm_stack.url, llm_stack.key)


@pytest.fixture
def llm(llm_stack):
    """The generator of `llm_stack`, with nothing left of other tests. `llm.play(...)` sets its replies."""
    llm_stack.llm.play(Reply("This test gave the generator no script.", status=400))
    yield llm_stack.llm
    llm_stack.llm.resume.set()


@pytest.fixture
def other_llm(llm_stack):
    """The LLM that `llm_stack` has under the name `other`."""
    llm_stack.other.play(Reply("This test gave the other LLM no script.", status=400))
    return llm_stack.other
