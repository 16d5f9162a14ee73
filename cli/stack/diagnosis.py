"""Checks what is installed and what can be reached. Nothing here starts or downloads anything."""

import difflib
import os
import platform
import shutil
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from importlib import metadata
from typing import Literal

import psutil
from rich.filesize import decimal

from citewell import Client, programs
from citewell.errors import CitewellError, Invalid, Unavailable
from citewell.records.collection_settings import DEFAULT_LLM
from citewell.settings import Settings, load_settings
from cli.stack import presence
from cli.stack.connection import credentials
from cli.stack.home import Home
from cli.stack.postgres import check_database, check_reachable, data_major
from cli.stack.supervisor import children
from cli.stack.valkey import check_broker
from serving.llm import LLM
from serving.loading import fetch_models, missing_models

# What a first run needs, with Tesseract and some room for documents.
LOW_DISK_BYTES = 4 * 10**9
LOW_MEMORY_BYTES = 4 * 10**9
# Read by `./run` and the tests, and so unknown to the settings.
OTHER_VARIABLES = ("CITEWELL_BUILD", "CITEWELL_PYTHON", "CITEWELL_TORCH_INDEX", "CITEWELL_TEST_")


@dataclass(frozen=True)
class Check:
    name: str
    status: Literal["ok", "warning", "error"]
    detail: str


class _Doubt(Exception):
    """It works, though perhaps not as its owner expects."""


def diagnose() -> Iterator[Check]:
    yield (read := _check("settings", _settings))
    if read.status == "error":
        return
    settings = load_settings()
    yield _check("machine", _machine)
    yield _check("libraries", _libraries)
    running = None
    if not settings.url:
        yield (home := _check("home", partial(_home, settings)))
        running = None if home.status == "error" else presence.running(Home(settings.home))
        yield _check("database", partial(_database, settings, running))
        yield _check("broker", partial(_broker, settings, running))
        yield _check("models", partial(_models, settings))
        yield _check("ocr", partial(_ocr, settings))
    yield (server := _check("server", partial(_server, settings, running)))
    if server.status == "ok" and (settings.url or running):
        yield _check("documents", partial(_documents, settings, running))
        yield _check("answers", partial(_answers, settings, running))
    if settings.llm_url or not (settings.url or running):
        yield _check("generator", partial(_generator, settings, DEFAULT_LLM))
    for name in settings.llms:
        yield _check(f"generator {name}", partial(_generator, settings, name))


def _check(name: str, probe: Callable[[], str]) -> Check:
    try:
        return Check(name, "ok", probe())
    except _Doubt as doubt:
        return Check(name, "warning", str(doubt))
    except (CitewellError, OSError) as error:
        return Check(name, "error", str(error))


def _settings() -> str:
    load_settings()
    known = [f"CITEWELL_{field.upper()}" for field in Settings.model_fields]
    given = sorted(name.upper() for name in os.environ if name.upper().startswith("CITEWELL_"))
    for name in given:
        if name not in known and not name.startswith(OTHER_VARIABLES):
            guess = "".join(f" Did you mean {n}?" for n in difflib.get_close_matches(name, known, 1, 0.85))
            raise _Doubt(f"{name} is not a setting.{guess}")
    return ", ".join(given) or "all defaults"


def _machine() -> str:
    memory = psutil.virtual_memory().total
    facts = (
        f"{platform.system()} {platform.machine()}, Python {platform.python_version()}, "
        f"{os.cpu_count()} cores, {decimal(memory)} of memory"
    )
    if memory < LOW_MEMORY_BYTES:
        raise _Doubt(f"{facts}. The stack can need {decimal(LOW_MEMORY_BYTES)}.")
    return facts


def _libraries() -> str:
    wanted = ("torch", "onnxruntime", "faiss-cpu", "faiss-gpu", "tantivy")
    found = {name: dist.version for name in wanted for dist in metadata.distributions(name=name)}
    facts = ", ".join(f"{name} {version}" for name, version in found.items())
    if {"faiss-cpu", "faiss-gpu"} <= found.keys():
        raise Invalid(f"{facts}. The two FAISS builds overwrite each other: remove both, and install one.")
    if "faiss-gpu" not in found and shutil.which("nvidia-smi"):
        raise _Doubt(f"{facts}. This machine has an NVIDIA driver: CITEWELL_BUILD=gpu ./run would use it.")
    return facts


def _home(settings: Settings) -> str:
    nearest = next(folder for folder in (settings.home, *settings.home.parents) if folder.exists())
    if not (nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)):
        raise Invalid(f"{nearest} is not a folder that you can write to. Set CITEWELL_HOME.")
    if os.geteuid() == 0 and not settings.database_url:
        check_reachable(settings.home, programs.postgres().prefix(settings))
    free = shutil.disk_usage(nearest).free
    if free < LOW_DISK_BYTES:
        raise _Doubt(f"{settings.home} has only {decimal(free)} free.")
    return f"{settings.home}, {decimal(free)} free"


def _database(settings: Settings, running: presence.Running | None) -> str:
    if url := settings.database_url or (running and running.database_url):
        return check_database(url)
    major = data_major(Home(settings.home)) or programs.POSTGRES_MAJOR
    state = _installed(programs.postgres(major), settings)
    if major < programs.POSTGRES_MAJOR:
        raise _Doubt(f"{state}. New homes get {programs.POSTGRES_MAJOR}: see docs/how-to/backups.md.")
    return state


def _broker(settings: Settings, running: presence.Running | None) -> str:
    url = settings.broker_url or (running and running.broker_url)
    return check_broker(url) if url else _installed(programs.VALKEY, settings)


def _ocr(settings: Settings) -> str:
    return shutil.which("tesseract") or _installed(programs.TESSERACT, settings)


def _installed(program: programs.Program, settings: Settings) -> str:
    if not program.is_installed(settings):
        raise _Doubt(
            f"{program.package} {program.major} is downloaded on first need, or by `citewell fetch`."
        )
    return f"{program.package} {program.major} is installed"


def _models(settings: Settings) -> str:
    if missing := missing_models(settings):
        raise _Doubt(f"Downloaded on first need, or by `citewell fetch`: {', '.join(missing)}.")
    if notices := dict.fromkeys(model.notice for model in fetch_models(settings) if model.notice):
        raise _Doubt(f"{'; '.join(notices)}.")
    return "all downloaded"


def _server(settings: Settings, running: presence.Running | None) -> str:
    if not (settings.url or running):
        return "not running; `citewell serve` starts it"
    home = Home(settings.home)
    if running and (dead := sorted({"api", "worker", "beat"} - children(home).keys())):
        raise Unavailable(f"Down, and being restarted: {', '.join(dead)}. See {home.logs}.")
    url, key = credentials(settings, running)
    with Client(url, key, timeout=15) as client:
        client.send("GET", "/readyz")
        return f"ready at {url}, and the key is {client.me().name}'s"


def _documents(settings: Settings, running: presence.Running | None) -> str:
    with Client(*credentials(settings, running), timeout=60) as client:
        outdated = client.outdated()
    if not outdated:
        return "none was read by an older reader"
    largest = sorted(outdated, key=lambda one: -one.documents)[:5]
    listed = ", ".join(f"{one.documents:,} in {one.collection}" for one in largest)
    raise _Doubt(
        f"An older reader read {sum(one.documents for one in outdated):,} of them: "
        f"{listed}{' and more' if outdated[5:] else ''}. `citewell reparse --everywhere` parses them again."
    )


def _answers(settings: Settings, running: presence.Running | None) -> str:
    """A server keeps the settings that it started with, which need not be this terminal's."""
    with Client(*credentials(settings, running), timeout=15) as client:
        served = [llm.name for llm in client.llms()]
    if unknown := [name for name in settings.llm_names if name not in served]:
        variable = "CITEWELL_LLM_URL" if DEFAULT_LLM in unknown else "CITEWELL_LLMS"
        raise _Doubt(f"The server was started without this {variable}. Start it again with that set.")
    return f"the server's LLMs are {', '.join(served)}" if served else "quoted, as the server has no LLM"


def _generator(settings: Settings, name: str) -> str:
    if name not in settings.llm_names:
        return "none set, so answers quote their sources"
    with closing(LLM(settings.model_copy(update={"llm_retries": 0, "llm_timeout": 60}), name)) as llm:
        served = llm.served()
    facts = (
        f"{served.model} replies, under the profile {served.profile}, with {served.context_tokens:,} tokens"
    )
    if served.reasoning_tokens:
        return f"{facts} for prompt and answer, and {served.reasoning_tokens:,} for its reasoning"
    return f"{facts} of context"
