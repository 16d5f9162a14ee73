"""`citewell databases`."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.table import Table

from citewell.client import DEFAULT_COLLECTION
from cli.destination import DestinationOption, open_destination
from cli.options import CollectionOption, JsonOption, comma_separated, open_client
from cli.output import complain, err, out, plain, print_json, print_listing

group = typer.Typer(name="databases", help="Let the agent query Postgres or SQLite.", no_args_is_help=True)

Name = Annotated[str, typer.Argument(help="The database's name, as the tools know it.")]
_WHO = "user:NAME, group:NAME or everyone, with commas."


@group.command()
def add(
    name: Name,
    url: Annotated[
        str | None, typer.Argument(help="A URL, a SQLite file, or - to read a URL from standard input.")
    ] = None,
    collection: DestinationOption = None,
    tables: Annotated[str | None, typer.Option(help="Only these, with commas.", show_default="all")] = None,
    readers: Annotated[str | None, typer.Option(help=_WHO, show_default="administrators")] = None,
    columns: Annotated[
        list[str] | None, typer.Option(metavar="TABLE=A,B", help="Only these columns of the table.")
    ] = None,
    rule: Annotated[
        list[str] | None, typer.Option(metavar="TABLE=SQL", help="Such as 'orders=customer = :user'.")
    ] = None,
    exempt: Annotated[str | None, typer.Option(help=f"Whom no rule binds: {_WHO}")] = None,
    note: Annotated[
        list[str] | None, typer.Option(metavar="NAME=TEXT", help="What a table or table.column means.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Attach or change a database. What is not mentioned is kept, and `TABLE=` takes an entry away."""
    lists = {"tables": tables, "readers": readers, "exempt": exempt}
    fields: dict[str, object] = {
        key: comma_separated(text) for key, text in lists.items() if text is not None
    }
    if url:
        url = sys.stdin.readline().strip() if url == "-" else url
        fields["url"] = (
            f"sqlite:///{Path(url).absolute()}" if "://" not in url and Path(url).is_file() else url
        )
    changes: dict[str, dict[str, Any]] = {
        "columns": {key: comma_separated(text) for key, text in _pairs(columns, "--columns").items()},
        "row_rules": _pairs(rule, "--rule"),
        "notes": _pairs(note, "--note"),
    }
    with open_client() as client:
        destination = open_destination(client, collection)
        before = [each for each in client.databases() if (each.collection, each.name) == (destination, name)]
        for key, changed in changes.items():
            if changed:
                kept = getattr(before[0], key) if before else {}
                fields[key] = {entry: value for entry, value in (kept | changed).items() if value}
        attached = client.put_database(destination, name, **fields)
    if as_json:
        print_json(attached)
    else:
        command = f"citewell ask --agent -c {destination}"
        out.print(plain(f"{name} is attached to {destination}. Ask it with `{command}`."), soft_wrap=True)
    if attached.readers == ():
        err.print("Only administrators may query it, until it is given --readers.")


@group.command("list")
def list_databases(as_json: JsonOption = False) -> None:
    """List the databases of all collections."""
    with open_client() as client:
        databases = client.databases()
    if as_json:
        print_json(databases)
        return
    table = Table("collection", "name", "location", "tables", "readers", box=None, pad_edge=False)
    for each in databases:
        tables = "all" if each.tables is None else ", ".join(each.tables)
        readers = "the collection's" if each.readers is None else ", ".join(each.readers) or "administrators"
        table.add_row(*map(plain, (each.collection, each.name, each.location, tables, readers)))
    print_listing(table)


@group.command()
def test(name: Name, collection: CollectionOption = DEFAULT_COLLECTION, as_json: JsonOption = False) -> None:
    """Connect to a database, try its row rules, and print the tables and columns that may be read."""
    with open_client() as client:
        result = client.test_database(collection, name)
    if as_json:
        print_json(result)
    else:
        for table, columns in result.tables.items():
            out.print(plain(f"{table}: {', '.join(columns)}"))
    if result.error:
        complain(result.error.message)
        raise typer.Exit(1)


@group.command()
def delete(name: Name, collection: CollectionOption = DEFAULT_COLLECTION) -> None:
    """Detach a database, and purge its rows from stored answers. Nothing changes in the database itself."""
    with open_client() as client:
        client.delete_database(collection, name)
    err.print("Detached.")


def _pairs(given: list[str] | None, option: str) -> dict[str, str]:
    parts = [each.partition("=") for each in given or ()]
    if not all(name.strip() and sign for name, sign, _ in parts):
        raise typer.BadParameter("write it as NAME=VALUE.", param_hint=option)
    return {name.strip(): value.strip() for name, _, value in parts}


def register(app: typer.Typer) -> None:
    app.add_typer(group)
