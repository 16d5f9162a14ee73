"""`citewell collections`."""

from dataclasses import asdict
from typing import Annotated, Any

import typer
from rich.table import Table

from citewell import Collection
from citewell.client import collection_path
from citewell.records.documents import Contents
from citewell.records.search import Mode
from cli.options import (
    InstructionsOption,
    JsonOption,
    PassagesOption,
    RerankOption,
    comma_separated,
    open_client,
)
from cli.output import err, out, plain, print_json, print_listing

group = typer.Typer(name="collections", help="List, share, set and delete collections.", no_args_is_help=True)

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
    if not collections:
        out.print("There are none. `citewell add PATH` makes the first.")
        return
    table = Table(
        "name",
        "owner",
        "ready",
        "waiting",
        "failed",
        "readers",
        "writers",
        "in --all",
        box=None,
        pad_edge=False,
    )
    for c in collections:
        cells = c.name, c.owner, c.counts.ready, c.counts.unfinished, c.counts.failed
        shares = ", ".join(c.readers), ", ".join(c.writers), _standing(c)
        table.add_row(*(plain(str(cell)) for cell in (*cells, *shares)))
    print_listing(table)


@group.command("set")
def set_collection(
    name: Name,
    readers: Annotated[
        str | None, typer.Option(help="Such as user:NAME,group:NAME or everyone. Empty for nobody.")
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
    fields: dict[str, Any] = {**lists, **names}
    with open_client() as client:
        made = client.put_collection(name, **fields)
    err.print(plain(f"{made.name} is shared with {', '.join(made.readers + made.writers) or 'nobody'}."))
    for warning in made.warnings:
        err.print(plain(f"Warning: {warning}", "yellow"))


@group.command()
def settings(
    name: Name,
    mode: Annotated[Mode | None, typer.Option(help="Which indexes to ask, for questions too.")] = None,
    rerank: RerankOption = None,
    passages: PassagesOption = None,
    strict: Annotated[bool | None, typer.Option(help="Check answers against the strict threshold.")] = None,
    llm: Annotated[str | None, typer.Option(help="Which LLM answers, or `none` for quotes.")] = None,
    instructions: InstructionsOption = None,
    reset: Annotated[
        list[str] | None,
        typer.Option(metavar="SETTING", help="Restore a setting's default. Repeat it for several."),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Show how a collection is searched and answered from, or change that. What you leave out is kept."""
    given = {
        "mode": mode,
        "rerank": rerank,
        "passages": passages,
        "strict": strict,
        "llm": llm,
        "instructions": instructions,
    }
    if not set(reset or ()) <= given.keys():
        raise typer.BadParameter(f"choose from {', '.join(given)}.", param_hint="--reset")
    changes = dict.fromkeys(reset or ()) | {key: value for key, value in given.items() if value is not None}
    with open_client() as client:
        found = client.collection(name)
        if changes:
            found = client.put_collection(name, settings=changes)
    if as_json:
        print_json(found.settings)
        return
    for key, value in asdict(found.settings).items():
        shown = (
            "the server's default"
            if value is None
            else str(value).lower()
            if isinstance(value, bool)
            else value
        )
        out.print(plain(f"{key}: {shown}"), soft_wrap=True)


@group.command()
def accept(name: Name) -> None:
    """Take a collection that was shared with you into what `--all`, the web app and MCP ask."""
    with open_client() as client:
        found = client.accept_collection(name)
    if found.in_default_scope:
        err.print(plain(f"{name}, which {found.owner} owns, is now among the collections that you ask."))
    else:
        err.print(plain(f"{name} is unlisted, so it is still asked only by name."))


@group.command()
def decline(name: Name) -> None:
    """Leave a collection out of what `--all`, the web app and MCP ask. `-c` still reaches it."""
    with open_client() as client:
        client.accept_collection(name, accepted=False)
    err.print(plain(f"{name} is now asked only when you name it."))


@group.command()
def endorse(
    name: Name, undo: Annotated[bool, typer.Option("--undo", help="Take the endorsement back.")] = False
) -> None:
    """As an administrator, list a collection for all of its readers, so that none has to accept it."""
    with open_client() as client:
        client.endorse_collection(name, endorsed=not undo)
    err.print(plain(f"{name} is {'no longer' if undo else 'now'} endorsed for all who can read it."))


@group.command()
def delete(name: Name, yes: Annotated[bool, typer.Option("--yes", help="Don't ask first.")] = False) -> None:
    """Delete a collection, with its documents and stored answers."""
    with open_client() as client:
        held = client.request("GET", collection_path(name, "/contents"), Contents)
        hidden = f", {held.hidden:,} of them hidden from you" if held.hidden else ""
        question = f"Delete {name} and its {held.documents:,} documents{hidden}?"
        if yes or typer.confirm(question, abort=True, err=True):
            client.delete_collection(name)
    err.print(plain(f"Deleted {name}."))


def _standing(collection: Collection) -> str:
    return "yes" if collection.in_default_scope else "once accepted" if collection.awaits_acceptance else "no"


def register(app: typer.Typer) -> None:
    app.add_typer(group)
