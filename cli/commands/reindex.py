"""`citewell reindex`."""

from typing import Annotated

import typer

from citewell.client import DEFAULT_COLLECTION, collection_path
from citewell.records.reindexing import Reindexing, TrialGeneration
from cli.options import CollectionOption, JsonOption, open_client
from cli.output import out, plain, print_json
from cli.reindexing import model_named, wait_for_switch


def reindex(
    collection: CollectionOption = DEFAULT_COLLECTION,
    model: Annotated[
        str | None,
        typer.Option(help="A sentence-transformers model's name or folder, a preset or 'default'."),
    ] = None,
    query_prompt: Annotated[str | None, typer.Option(help="Put before queries, such as 'query: '.")] = None,
    passage_prompt: Annotated[str | None, typer.Option(help="Put before passages.")] = None,
    rollback: Annotated[bool, typer.Option("--rollback", help="Return to the previous model.")] = False,
    cancel: Annotated[bool, typer.Option("--cancel", help="Give up the change that is under way.")] = False,
    adopt: Annotated[int | None, typer.Option(min=1, help="Switch to the trial with this id.")] = None,
    drop: Annotated[int | None, typer.Option(min=1, help="Delete the trial with this id.")] = None,
    status: Annotated[bool, typer.Option("--status", help="Only say how things stand.")] = False,
    wait: Annotated[bool, typer.Option(help="Show progress until the switch.")] = True,
    as_json: JsonOption = False,
) -> None:
    """Change a collection's embedder. It goes on serving, and Ctrl-C loses no work."""
    fields = {"model": model_named(model), "query_prompt": query_prompt, "passage_prompt": passage_prompt}
    if (
        rollback
        + cancel
        + status
        + bool(adopt)
        + bool(drop)
        + any(value is not None for value in fields.values())
        > 1
    ):
        raise typer.BadParameter(
            "give only one of --model, --rollback, --cancel, --adopt, --drop and --status."
        )
    path = collection_path(collection, "/reindex")
    with open_client() as client:
        if drop:
            client.send("DELETE", f"{path}/trials/{drop}")
        if status or cancel or drop:
            state = client.request("DELETE" if cancel else "GET", path, Reindexing)
        else:
            action = "/rollback" if rollback else f"/trials/{adopt}/adopt" if adopt else ""
            state = client.request("POST", path + action, Reindexing, json=fields)
            state = wait_for_switch(client, state) if wait else state
        trials = client.request("GET", f"{path}/trials", list[TrialGeneration])
    if as_json:
        print_json(state)
    else:
        out.print(plain(_described(state, trials)), soft_wrap=True)


def _described(state: Reindexing, trials: list[TrialGeneration]) -> str:
    lines = [f"{state.collection} is searched with {state.model}."]
    if state.error:
        lines.append(f"The move to {state.next_model} has stopped: {state.error.message}")
    elif state.next_model:
        lines.append(f"It is moving to {state.next_model}: {state.progress:.0%} done.")
    elif state.previous_model:
        lines.append(f"--rollback returns to {state.previous_model}.")
    lines += [f"Trial {trial.id}, of {trial.model}, is {trial.progress:.0%} built." for trial in trials]
    return "\n".join(lines)


def register(app: typer.Typer) -> None:
    app.command()(reindex)
