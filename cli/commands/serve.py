"""`citewell serve`: the whole stack, in the foreground."""

from typing import Annotated

import typer

from citewell import Client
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
    """This output often goes to a log. So it never holds the key, only a link that soon expires."""
    home = Home(settings.home)
    rows = {
        "Web app": running.url + _sign_in_path(running),
        "API docs": f"{running.url}/docs",
        "Admin key": f"in {'CITEWELL_ADMIN_KEY' if settings.admin_key else home.admin_key}",
        "Logs": str(home.logs),
    }
    lines = (f"  {name:<11}{value}" for name, value in rows.items())
    return "\n".join([f"Citewell is ready at {running.url}", *lines, "Ctrl-C stops it."])


def _sign_in_path(running: Running) -> str:
    with Client(running.url, running.key) as client:
        link = client.send("POST", "/api/session/links").json()
    return f"{link['path']}\n{'':13}(signs you in once, within {link['expires_in'] // 60} minutes)"
