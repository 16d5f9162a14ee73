"""`citewell documents`, and `citewell reparse`."""

from typing import Annotated

import typer
from rich.table import Table

from citewell import Client, Document, NotFound
from citewell.client import DEFAULT_COLLECTION
from cli.ingesting import report, wait_for
from cli.options import CollectionOption, FilterOption, JsonOption, json_object, open_client
from cli.output import err, out, plain, print_json

group = typer.Typer(
    name="documents", help="List, rename, restore, retry and delete documents.", no_args_is_help=True
)

Name = Annotated[str, typer.Argument(help="The document's name.")]


@group.command("list")
def list_documents(
    collection: CollectionOption = DEFAULT_COLLECTION,
    failed: Annotated[bool, typer.Option("--failed", help="Only those that failed, with the cause.")] = False,
    filter: FilterOption = None,
    as_json: JsonOption = False,
) -> None:
    """List a collection's documents."""
    condition = json_object(filter, "--filter")
    with open_client() as client:
        documents = list(client.documents(collection, status=["failed"] if failed else [], filter=condition))
    if as_json:
        print_json(documents)
        return
    table = Table("name", "version", "status", "notes", box=None, pad_edge=False)
    table.columns[0].overflow = "fold"
    for document in documents:
        notes = document.error.message if document.error else " ".join(document.warnings)
        table.add_row(plain(document.name), str(document.version), document.status, plain(notes))
    out.print(table if documents else "There are none.")


@group.command()
def retry(collection: CollectionOption = DEFAULT_COLLECTION) -> None:
    """Try each failed document again, and wait."""
    with open_client() as client:
        failed = list(client.documents(collection, status=["failed"]))
        _finish(client, collection, [client.retry(document.id) for document in failed], "Retried")


@group.command()
def rename(
    name: Name,
    new_name: Annotated[str, typer.Argument(help="What to call it.")],
    collection: CollectionOption = DEFAULT_COLLECTION,
) -> None:
    """Rename a document. It keeps its id, readers and versions."""
    with open_client() as client:
        client.edit(_named(client, collection, name).id, name=new_name)
    err.print(plain(f"Renamed {name} to {new_name}."))


@group.command()
def versions(
    name: Name, collection: CollectionOption = DEFAULT_COLLECTION, as_json: JsonOption = False
) -> None:
    """List the versions of a document that you may read."""
    with open_client() as client:
        found = client.versions(_named(client, collection, name).id)
    if as_json:
        print_json(found)
        return
    table = Table("version", "uploaded", "by", "bytes", "", box=None, pad_edge=False)
    for each in found:
        state = "serving" if each.serving else "" if each.has_text else "not read"
        uploaded = f"{each.created_at.astimezone():%Y-%m-%d %H:%M}"
        table.add_row(str(each.version), uploaded, plain(each.uploader), f"{each.size:,}", state)
    out.print(table)


@group.command()
def restore(
    name: Name,
    version: Annotated[int, typer.Argument(min=1, help="The version, from `documents versions`.")],
    collection: CollectionOption = DEFAULT_COLLECTION,
    widen: Annotated[bool, typer.Option("--widen", help="Even if that opens it to later readers.")] = False,
) -> None:
    """Make an earlier version the next one, and wait."""
    with open_client() as client:
        restored = client.restore(_named(client, collection, name).id, version, widen=widen)
        _finish(client, collection, [restored], "Restored")


@group.command()
def delete(
    names: Annotated[list[str], typer.Argument(help="The documents' names.")],
    collection: CollectionOption = DEFAULT_COLLECTION,
) -> None:
    """Delete documents, with all their versions."""
    with open_client() as client:
        ids = {document.name: document.id for document in client.documents(collection)}
        if unknown := [name for name in names if name not in ids]:
            raise NotFound(f"There is no document {unknown[0]!r} in {collection!r}. Nothing was deleted.")
        for name in dict.fromkeys(names):
            client.delete(ids[name])
            err.print(plain(f"Deleted {name}."))


def reparse(
    collection: CollectionOption = DEFAULT_COLLECTION,
    everything: Annotated[bool, typer.Option("--all", help="Those that today's parser read, too.")] = False,
    everywhere: Annotated[
        bool, typer.Option("--everywhere", help="In every collection that you may write to.")
    ] = False,
) -> None:
    """Parse stored files again where a newer parser has come. Old citations keep their old version."""
    with open_client() as client:
        if not everywhere:
            _finish(client, collection, client.reparse(collection, everything=everything), "Parsed again")
            return
        writable = [one.name for one in client.collections(unlisted=True) if one.role != "reader"]
        queued = {name: client.reparse(name, everything=everything) for name in writable}
        _report(
            [one for name, documents in queued.items() for one in wait_for(client, name, documents)],
            "Parsed again",
        )


def _named(client: Client, collection: str, name: str) -> Document:
    for document in client.documents(collection, filter={"type": "eq", "key": "$name", "value": name}):
        return document
    raise NotFound(f"There is no document {name!r} in {collection!r}.")


def _finish(client: Client, collection: str, queued: list[Document], verb: str) -> None:
    _report(wait_for(client, collection, queued), verb)


def _report(documents: list[Document], verb: str) -> None:
    report(documents)
    failures = sum(document.status == "failed" for document in documents)
    err.print(f"{verb}: {len(documents) - failures} ready, {failures} failed.")
    if failures:
        raise typer.Exit(1)


def register(app: typer.Typer) -> None:
    app.add_typer(group)
    app.command()(reparse)
