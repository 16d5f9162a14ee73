"""Sets up the generated shop for `eval grounding --shop`."""

import os
from pathlib import Path

import typer

from citewell import Client
from citewell.settings import load_settings


def prepare_shop(*, is_alone: bool) -> Path:
    """Write its folder. A stack that this command goes on to start may read the database in it."""
    from evals.shop.setup import write_shop

    if not is_alone:
        raise typer.BadParameter("it brings its own questions and collection.", param_hint="--shop")
    write_shop(folder := _folder())
    os.environ["CITEWELL_SOURCES_ALLOW"] = f"{load_settings().sources_allow},{folder}"
    return folder


def attach_shop(client: Client, collection: str) -> None:
    from evals.shop import setup

    setup.attach_shop(client, collection, _folder())


def _folder() -> Path:
    return load_settings().cache_dir.absolute() / "sets" / "shop"
