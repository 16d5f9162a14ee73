"""`citewell glossary`."""

from typing import Annotated

import typer
from rich.table import Table

from citewell.client import DEFAULT_COLLECTION
from cli.options import CollectionOption, JsonOption, open_client
from cli.output import err, out, plain, print_json

group = typer.Typer(name="glossary", help="Teach a collection your team's own terms.", no_args_is_help=True)

Term = Annotated[str, typer.Argument(help="What people say, such as pto.")]


@group.command("list")
def list_terms(collection: CollectionOption = DEFAULT_COLLECTION, as_json: JsonOption = False) -> None:
    """List the terms and their meanings."""
    with open_client() as client:
        entries = client.glossary(collection)
    if as_json:
        print_json(entries)
        return
    table = Table("term", "meaning", box=None, pad_edge=False)
    for entry in entries:
        table.add_row(plain(entry.term), plain(entry.meaning))
    out.print(table)


@group.command()
def add(
    term: Term,
    meaning: Annotated[str, typer.Argument(help='What the documents say, such as "paid time off".')],
    collection: CollectionOption = DEFAULT_COLLECTION,
) -> None:
    """Add a term, or change its meaning."""
    with open_client() as client:
        entry = client.put_term(collection, term, meaning)
    err.print(plain(f"“{entry.term}” now means “{entry.meaning}”."))


@group.command()
def remove(term: Term, collection: CollectionOption = DEFAULT_COLLECTION) -> None:
    """Remove a term."""
    with open_client() as client:
        client.delete_term(collection, term)
    err.print("Removed.")


def register(app: typer.Typer) -> None:
    app.add_typer(group)
