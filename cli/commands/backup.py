"""`citewell backup` and `citewell restore`."""

from pathlib import Path
from typing import Annotated

import typer
from rich.filesize import decimal

from citewell.settings import load_settings


def register(app: typer.Typer) -> None:
    app.command()(backup)
    app.command()(restore)


def backup(file: Annotated[Path, typer.Argument(dir_okay=False, help="A file that doesn't exist.")]) -> None:
    """Copy all documents, users and answers to one file. The server can keep running."""
    from cli.stack import backups

    backups.back_up(load_settings(), file)
    typer.echo(f"Wrote {file} ({decimal(file.stat().st_size)}).")
    if (key := backups.key_beside(file)).exists():
        typer.echo(f"The key to its credentials is {key}. Store the two apart, and restore them together.")


def restore(
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="A file made by `backup`.")],
) -> None:
    """Load a backup into an empty local stack, or the empty database at CITEWELL_DATABASE_URL."""
    from cli.stack import backups

    documents, users = backups.restore(load_settings(), file)
    typer.echo(f"Restored. Documents: {documents:,}. Users: {users:,}. The next start rebuilds the indexes.")
