"""`citewell tune`."""

from pathlib import Path
from typing import Annotated

import typer

from citewell.client import DEFAULT_COLLECTION, collection_path
from citewell.errors import Conflict
from citewell.records.reindexing import Reindexing
from cli.benchmarking import chosen_cases
from cli.options import CollectionOption, JsonOption, open_client
from cli.output import out, plain, print_json
from cli.reindexing import wait_for_switch
from cli.tuning import described, judged, wait_for_tuning


def tune(
    collection: CollectionOption = DEFAULT_COLLECTION,
    queries: Annotated[
        Path | None,
        typer.Option(
            exists=True,
            help="A file of judged queries, or a folder in BEIR's layout.",
            show_default="the last run's",
        ),
    ] = None,
    split: Annotated[str, typer.Option(help="Which file in a folder's qrels/ to use.")] = "train",
    trial: Annotated[bool, typer.Option("--trial", help="Build the result, and don't switch to it.")] = False,
    rollback: Annotated[bool, typer.Option("--rollback", help="Return to the model before.")] = False,
    cancel: Annotated[bool, typer.Option("--cancel", help="Give up the run that is under way.")] = False,
    status: Annotated[bool, typer.Option("--status", help="Only say how things stand.")] = False,
    wait: Annotated[bool, typer.Option(help="Show progress until the end.")] = True,
    as_json: JsonOption = False,
) -> None:
    """Tune search on a collection's own data, and switch on a significant gain. Ctrl-C loses no work."""
    if rollback + cancel + status + bool(queries or trial) > 1:
        raise typer.BadParameter("--rollback, --cancel and --status are each given alone.")
    given = judged(chosen_cases(queries, split, None)) if queries else None
    with open_client() as client:
        if rollback:
            if not client.tuning(collection).serving:
                raise Conflict(f"{collection!r} is not searched with a tuned model.", code="not_tuned")
            returning = client.request("POST", collection_path(collection, "/reindex/rollback"), Reindexing)
            if wait:
                wait_for_switch(client, returning)
        if cancel:
            state = client.cancel_tuning(collection)
        elif status or rollback:
            state = client.tuning(collection)
        else:
            state = client.tune(collection, given, trial=trial)
            state = wait_for_tuning(client, state) if wait else state
    if as_json:
        print_json(state)
    else:
        out.print(plain(described(state)), soft_wrap=True)


def register(app: typer.Typer) -> None:
    app.command()(tune)
