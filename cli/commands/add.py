"""`citewell add`."""

from pathlib import Path
from typing import Annotated

import typer

from citewell.client import DEFAULT_COLLECTION
from citewell.errors import Invalid
from cli import mirror
from cli.folders import Patterns, list_files
from cli.ingesting import carry_out
from cli.options import CollectionOption, open_client


def add(
    paths: Annotated[list[Path], typer.Argument(exists=True, help="Files and folders.")],
    collection: CollectionOption = DEFAULT_COLLECTION,
) -> None:
    """Upload files and folders, and wait until they can be searched."""
    listing = list_files(paths, Patterns())
    if not listing.files:
        raise Invalid(f"There is no file that Citewell can read in {', '.join(map(str, paths))}.")
    with open_client() as client:
        client.put_collection(collection)
        changes = mirror.plan(listing, client.documents(collection), retry=True)
        if not carry_out(client, collection, listing, changes):
            raise typer.Exit(1)


def register(app: typer.Typer) -> None:
    app.command()(add)
