"""`citewell fetch`: every download, ahead of time."""

import os
from contextlib import suppress
from typing import Annotated

import typer

from citewell import programs
from citewell.errors import Invalid
from citewell.settings import load_settings


def register(app: typer.Typer) -> None:
    app.command()(fetch)


def fetch(
    models_only: Annotated[
        bool, typer.Option("--models-only", help="Leave out Postgres, Valkey and Tesseract.")
    ] = False,
) -> None:
    """Download every model and program that these settings need, so that nothing later uses the network."""
    from cli.stack.home import Home
    from cli.stack.lifecycle import download_models
    from cli.stack.postgres import let_postgres_through

    settings = load_settings()
    if not models_only:
        Home(settings.home).create()
        # Even beside an external database: `backup` and `restore` use its tools.
        programs.postgres().bin(settings)
        if os.geteuid() == 0:
            # As a first start would, so that a benchmark's Postgres can run these programs too.
            # A home that is out of reach all the same is left closed, and a start then says why.
            with suppress(Invalid):
                let_postgres_through(settings.home, programs.postgres().prefix(settings))
        if not settings.broker_url:
            programs.VALKEY.bin(settings)
        programs.tesseract(settings)
    download_models(settings)
    typer.echo("Everything is downloaded.")
