"""`citewell serve`: the whole stack, in the foreground."""

from typing import Annotated

import typer

from citewell.settings import Settings, load_settings
from cli.stack.connection import sole_owner
from cli.stack.home import Home
from cli.stack.presence import Running


def register(app: typer.Typer) -> None:
    app.command()(serve)


def serve(
    port: Annotated[int, typer.Option(min=0, max=65535, help="The API's port; 0 takes a free one.")] = 8000,
    host: Annotated[str, typer.Option(help="The address that the API listens on.")] = "127.0.0.1",
    vllm: Annotated[
        str | None, typer.Option(metavar="MODEL", help="Also run vLLM with this model, and answer with it.")
    ] = None,
) -> None:
    """Run Postgres, Valkey, the worker and the API until Ctrl-C or SIGTERM."""
    from cli.stack import lifecycle
    from cli.stack.vllm import with_vllm

    settings, generator = load_settings(), None
    if vllm:
        settings, generator = with_vllm(settings, vllm)
    home = Home(settings.home)
    with lifecycle.until_signalled(), sole_owner(home):
        port = lifecycle.claim_port(host, port)
        lifecycle.prepare(settings)
        wait = f" vLLM can take minutes: see {home.logs / 'vllm.log'}" if vllm else ""
        typer.echo(f"Starting...{wait}", err=True)
        lifecycle.run_stack(
            settings,
            host=host,
            port=port,
            temporary=False,
            generator=generator,
            on_ready=lambda running: typer.echo(_welcome(settings, running)),
        )
    typer.echo("Stopped.", err=True)


def _welcome(settings: Settings, running: Running) -> str:
    """Says where the key is, and never the key: this output often goes to a log."""
    home = Home(settings.home)
    return (
        f"Citewell is ready at {running.url}\n"
        f"  API docs   {running.url}/docs\n"
        f"  Admin key  {'in CITEWELL_ADMIN_KEY' if settings.admin_key else f'in {home.admin_key}'}\n"
        f"  Logs       {home.logs}\n"
        "Ctrl-C stops it."
    )
