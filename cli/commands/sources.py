"""`citewell sources`."""

import time
from pathlib import Path
from typing import Annotated

import typer
from rich.table import Table

from citewell import Client
from citewell.client import DEFAULT_COLLECTION, SOURCE_POLL_SECONDS
from citewell.records.sources import Kind, Source
from cli.destination import DestinationOption, open_destination
from cli.options import CollectionOption, JsonOption, comma_separated, json_object, open_client
from cli.output import complain, err, out, plain, print_json, print_listing

group = typer.Typer(
    name="sources", help="Follow a folder, repository, website, drive or wiki.", no_args_is_help=True
)

_STATES = {"idle": "is synced", "syncing": "is syncing", "failed": "has failed"}

Name = Annotated[str, typer.Argument(help="The source's name, which its documents' names begin with.")]
WaitOption = Annotated[bool, typer.Option(help="Wait until its documents can be searched.")]
Patterns = Annotated[list[str] | None, typer.Option(help="A pattern as in .gitignore. It can be repeated.")]


@group.command()
def add(
    name: Name,
    kind: Annotated[Kind, typer.Argument()],
    location: Annotated[str, typer.Argument(help="A folder on the server, or a URL.")],
    collection: DestinationOption = None,
    readers: Annotated[
        str | None,
        typer.Option(help="user:NAME, group:NAME or everyone, with commas.", show_default="administrators"),
    ] = None,
    credentials: Annotated[
        typer.FileText | None, typer.Option(help="A file with a JSON object, or - for standard input.")
    ] = None,
    every: Annotated[
        int | None, typer.Option(min=1, help="Minutes between syncs.", show_default="60")
    ] = None,
    include: Patterns = None,
    exclude: Patterns = None,
    branch: Annotated[str | None, typer.Option(help="For git.")] = None,
    link: Annotated[str | None, typer.Option(help="The URL under which people open these files.")] = None,
    wait: WaitOption = True,
    as_json: JsonOption = False,
) -> None:
    """Make or change a source, and sync it. No permissions are mirrored but Confluence's on pages."""
    fields = {
        "readers": None if readers is None else comma_separated(readers),
        "credentials": json_object(credentials.read() if credentials else None, "--credentials"),
        "every_minutes": every,
        "include": include or None,
        "exclude": exclude or None,
        "branch": branch,
        "link": link,
    }
    given = {key: value for key, value in fields.items() if value is not None}
    location = str(Path(location).absolute()) if kind == "folder" else location
    with open_client() as client:
        destination = open_destination(client, collection)
        source = client.put_source(destination, name, kind=kind, location=location, **given)
        if source.readers == ():
            err.print("Only administrators see its documents, until it is given --readers.")
        elif not ((shared := client.collection(destination)).readers or shared.writers):
            err.print(
                plain(f"Its readers see nothing until {destination!r} is shared, with `collections set`.")
            )
        if kind == "confluence":
            err.print("Page restrictions are mirrored. The space's own permissions are not.")
        _report(_finished(client, source) if wait else source, as_json=as_json)


@group.command("list")
def list_sources(as_json: JsonOption = False) -> None:
    """List the sources of all collections."""
    with open_client() as client:
        sources = client.sources()
    if as_json:
        print_json(sources)
        return
    table = Table("collection", "name", "kind", "status", "documents", "last sync", box=None, pad_edge=False)
    for source in sources:
        last = f"{source.last_sync.astimezone():%Y-%m-%d %H:%M}" if source.last_sync else "never"
        names = plain(source.collection), plain(source.name)
        table.add_row(*names, source.kind, source.status, f"{source.counts.documents:,}", last)
    print_listing(table)
    for source in sources:
        if source.error:
            complain(f"{source.name}: {source.error.message}")


@group.command()
def sync(
    name: Name,
    collection: CollectionOption = DEFAULT_COLLECTION,
    allow_mass_delete: Annotated[
        bool, typer.Option("--allow-mass-delete", help="Delete what has gone, however much that is.")
    ] = False,
    wait: WaitOption = True,
    as_json: JsonOption = False,
) -> None:
    """Sync a source now."""
    with open_client() as client:
        source = client.sync_source(collection, name, allow_mass_delete=allow_mass_delete)
        _report(_finished(client, source) if wait else source, as_json=as_json)


@group.command()
def test(name: Name, collection: CollectionOption = DEFAULT_COLLECTION, as_json: JsonOption = False) -> None:
    """Connect to a source and print a few of its names, storing nothing."""
    with open_client() as client:
        result = client.test_source(collection, name)
    if as_json:
        print_json(result)
    elif result.names:
        out.print(plain("\n".join(result.names)))
    if result.error:
        complain(result.error.message)
        raise typer.Exit(1)


@group.command()
def delete(
    name: Name,
    collection: CollectionOption = DEFAULT_COLLECTION,
    keep_documents: Annotated[bool, typer.Option("--keep-documents", help="Leave them as they are.")] = False,
) -> None:
    """Delete a source and its documents. Nothing changes at the origin."""
    with open_client() as client:
        client.delete_source(collection, name, keep_documents=keep_documents)
    err.print("Deleted.")


def _finished(client: Client, source: Source) -> Source:
    with err.status("Listing") as status:
        while (source := client.source(source.collection, source.name)).status == "syncing":
            status.update(f"Listed: {source.counts.listed:,}. To fetch: {source.counts.pending:,}.")
            time.sleep(SOURCE_POLL_SECONDS)
        while left := client.collection(source.collection).counts.unfinished:
            status.update(f"To read: {left:,}.")
            time.sleep(SOURCE_POLL_SECONDS)
    return client.source(source.collection, source.name)


def _report(source: Source, *, as_json: bool) -> None:
    if as_json:
        print_json(source)
    else:
        counts = f"Documents: {source.counts.documents:,}. Failed: {source.counts.failed:,}."
        out.print(plain(f"{source.name} {_STATES[source.status]}. {counts}"))
    for problem in source.problems:
        err.print(plain(f"{problem.name}: {problem.message}", "yellow"))
    if source.status == "failed" and source.error:
        complain(source.error.message)
        raise typer.Exit(1)


def register(app: typer.Typer) -> None:
    app.add_typer(group)
