"""`citewell reindex`."""

import time
from pathlib import Path
from typing import Annotated

import typer
from rich.progress import Progress

from citewell import Client
from citewell.client import DEFAULT_COLLECTION, collection_path
from citewell.errors import CitewellError
from citewell.records.reindexing import Reindexing
from cli.options import CollectionOption, JsonOption, open_client
from cli.output import err, out, plain, print_json

POLL_SECONDS = 0.5


def reindex(
    collection: CollectionOption = DEFAULT_COLLECTION,
    model: Annotated[
        str | None, typer.Option(help="A sentence-transformers model's name or folder, or 'multilingual'.")
    ] = None,
    query_prompt: Annotated[str | None, typer.Option(help="Put before queries, such as 'query: '.")] = None,
    passage_prompt: Annotated[str | None, typer.Option(help="Put before passages.")] = None,
    rollback: Annotated[bool, typer.Option("--rollback", help="Return to the previous model.")] = False,
    cancel: Annotated[bool, typer.Option("--cancel", help="Give up the change that is under way.")] = False,
    status: Annotated[bool, typer.Option("--status", help="Only say how things stand.")] = False,
    wait: Annotated[bool, typer.Option(help="Show progress until the switch.")] = True,
    as_json: JsonOption = False,
) -> None:
    """Change a collection's embedder. It goes on serving, and Ctrl-C loses no work."""
    if model and Path(model).expanduser().is_dir():
        model = str(Path(model).expanduser().resolve())
    fields = {"model": model, "query_prompt": query_prompt, "passage_prompt": passage_prompt}
    if rollback + cancel + status + any(value is not None for value in fields.values()) > 1:
        raise typer.BadParameter("give only one of --model, --rollback, --cancel and --status.")
    path = collection_path(collection, "/reindex")
    with open_client() as client:
        if status or cancel:
            state = client.request("GET" if status else "DELETE", path, Reindexing)
        else:
            state = client.request("POST", f"{path}/rollback" if rollback else path, Reindexing, json=fields)
            state = _watch(client, path, state) if wait else state
    if as_json:
        print_json(state)
    else:
        out.print(plain(_described(state)), soft_wrap=True)


def _watch(client: Client, path: str, state: Reindexing) -> Reindexing:
    wanted = state.next_model or state.model
    with Progress(console=err, transient=True, disable=not err.is_terminal) as progress:
        task = progress.add_task("Embedding", total=1)
        while state.next_model and not state.error:
            progress.update(task, completed=state.progress)
            time.sleep(POLL_SECONDS)
            state = client.request("GET", path, Reindexing)
    if state.error:
        raise CitewellError(state.error.message, code=state.error.code)
    if state.model != wanted:
        raise CitewellError(f"The move to {wanted!r} was cancelled.", code="reindex_cancelled")
    return state


def _described(state: Reindexing) -> str:
    lines = [f"{state.collection} is searched with {state.model}."]
    if state.error:
        lines.append(f"The move to {state.next_model} has stopped: {state.error.message}")
    elif state.next_model:
        lines.append(f"It is moving to {state.next_model}: {state.progress:.0%} done.")
    elif state.previous_model:
        lines.append(f"--rollback returns to {state.previous_model}.")
    return "\n".join(lines)


def register(app: typer.Typer) -> None:
    app.command()(reindex)
