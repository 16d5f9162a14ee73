"""`citewell collections`."""

from typing import Annotated

import typer
from rich.table import Table

from cli.options import JsonOption, comma_separated, open_client
from cli.output import err, out, plain, print_json

group = typer.Typer(name="collections", help="List, share and delete collections.", no_args_is_help=True)

Name = Annotated[str, typer.Argument(help="The collection.")]


@group.command("list")
def list_collections(
    everything: Annotated[bool, typer.Option("--all", help="Those of benchmarks and --docs, too.")] = False,
    as_json: JsonOption = False,
) -> None:
    """List the collections that you can read."""
    with open_client() as client:
        collections = client.collections(unlisted=everything)
    if as_json:
        print_json(collections)
        return
    table = Table(
        "name", "owner", "ready", "waiting", "failed", "readers", "writers", box=None, pad_edge=False
    )
    for c in collections:
        cells = c.name, c.owner, c.counts.ready, c.counts.unfinished, c.counts.failed
        table.add_row(*(plain(str(cell)) for cell in (*cells, ", ".join(c.readers), ", ".join(c.writers))))
    out.print(table if collections else "There are none. `citewell add PATH` makes the first.")


@group.command("set")
def set_collection(
    name: Name,
    readers: Annotated[
        str | None, typer.Option(help="Such as user:NAME,group:NAME. Empty for nobody.")
    ] = None,
    writers: Annotated[
        str | None, typer.Option(help="Who may add, edit and delete, in the same form.")
    ] = None,
    language: Annotated[str | None, typer.Option(help="The language that keyword search stems.")] = None,
    model: Annotated[str | None, typer.Option(help="The embedder of a new collection.")] = None,
    owner: Annotated[str | None, typer.Option(help="The user to hand it over to.")] = None,
) -> None:
    """Make a collection, or change it. What you leave out is kept."""
    lists = {
        field: comma_separated(text)
        for field, text in (("readers", readers), ("writers", writers))
        if text is not None
    }
    names = {
        field: text or None
        for field, text in (("language", language), ("model", model), ("owner", owner))
        if text is not None
    }
    with open_client() as client:
        made = client.put_collection(name, **lists, **names)
    err.print(plain(f"{made.name} is shared with {', '.join(made.readers + made.writers) or 'nobody'}."))


@group.command()
def delete(name: Name, yes: Annotated[bool, typer.Option("--yes", help="Don't ask first.")] = False) -> None:
    """Delete a collection, with its documents and stored answers."""
    with open_client() as client:
        counts = client.collection(name).counts
        total = counts.ready + counts.failed + counts.unfinished
        if yes or typer.confirm(f"Delete {name} and its {total} documents?", abort=True, err=True):
            client.delete_collection(name)
    err.print(plain(f"Deleted {name}."))


def register(app: typer.Typer) -> None:
    app.add_typer(group)
