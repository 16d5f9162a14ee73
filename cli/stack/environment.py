"""Gives a child process this process's code and settings, whatever folder it runs in."""

import json
import os
import sys
from pathlib import Path

from pydantic import SecretStr
from pydantic_core import to_json

from citewell.settings import Settings

CODE_ROOT = Path(__file__).resolve().parents[2]


def python(module: str, *arguments: str) -> list[str]:
    """`-P` keeps the working folder off `sys.path`."""
    return [sys.executable, "-P", "-m", module, *arguments]


def environment(settings: Settings) -> dict[str, str]:
    env = {name: value for name, value in os.environ.items() if not name.upper().startswith("CITEWELL_")}
    for name in {*settings.model_fields_set, "home"}:
        if (value := getattr(settings, name)) is not None:
            env[f"CITEWELL_{name.upper()}"] = _as_variable(name, value)
    # The stack's processes reach each other on loopback, which a company's proxy cannot.
    direct = ",".join(filter(None, [env.get("no_proxy") or env.get("NO_PROXY"), "127.0.0.1"]))
    return env | {"no_proxy": direct, "PYTHONPATH": str(CODE_ROOT), "PYTHONUNBUFFERED": "1"}


def anchored(model: str) -> str:
    """A model's name, or its folder as an absolute path."""
    return str(Path(model).absolute()) if Path(model).is_dir() else model


def _as_variable(name: str, value: object) -> str:
    match value:
        case SecretStr():
            return value.get_secret_value()
        case Path():
            return str(value.absolute())
        case str():
            return anchored(value) if name.endswith("_model") and name != "llm_model" else value
        case dict() if name == "llms":
            servers = {key: dict(server) for key, server in value.items()}
            return json.dumps(servers, default=SecretStr.get_secret_value)
        case _:
            return to_json(value).decode()
