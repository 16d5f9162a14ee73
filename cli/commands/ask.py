"""`citewell ask`."""

import hashlib
import os
import socket
from pathlib import Path
from typing import Annotated, Any

import typer

from citewell import Answer, Client, Invalid
from citewell.client import Collections
from citewell.records.collection_settings import NO_LLM
from cli import mirror
from cli.approving import ActionsOption, print_and_decide
from cli.folders import list_files
from cli.ingesting import carry_out
from cli.options import (
    AllOption,
    CollectionsOption,
    FilterOption,
    InstructionsOption,
    JsonOption,
    ModeOption,
    PassagesOption,
    RerankOption,
    chosen_collections,
    json_object,
    open_client,
)
from cli.output import err, print_json
from cli.surveying import ask_each
from ingest.patterns import Patterns


def ask(
    question: Annotated[str, typer.Argument(help="What you want to know.")],
    docs: Annotated[
        Path | None, typer.Option(exists=True, help="Answer from this file or folder, as it is now.")
    ] = None,
    collections: CollectionsOption = None,
    everything: AllOption = False,
    filter: FilterOption = None,
    strict: Annotated[bool, typer.Option("--strict", help="Check against the strict threshold.")] = False,
    flag: Annotated[bool, typer.Option("--flag", help="Show and flag what would be withheld.")] = False,
    mode: ModeOption = None,
    rerank: RerankOption = None,
    passages: PassagesOption = None,
    instructions: InstructionsOption = None,
    no_llm: Annotated[bool, typer.Option("--no-llm", help="Answer with quotes, and ask no LLM.")] = False,
    agent: Annotated[
        bool, typer.Option("--agent", help="Let the LLM search, read and query in steps.")
    ] = False,
    actions: ActionsOption = False,
    schema: Annotated[
        Path | None,
        typer.Option(exists=True, dir_okay=False, help="Answer as an object of this JSON schema."),
    ] = None,
    each: Annotated[bool, typer.Option("--each", help="Ask every matching document in turn.")] = False,
    csv: Annotated[Path | None, typer.Option(dir_okay=False, help="Save the answers of --each here.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Print an answer in which every sentence cites its source and has been checked against it."""
    if not question.strip():
        raise typer.BadParameter("it is empty.", param_hint="QUESTION")
    given = {"mode": mode, "rerank": rerank, "passages": passages, "instructions": instructions}
    overrides = {name: value for name, value in given.items() if value is not None}
    overrides |= {"llm": NO_LLM} if no_llm else {}
    if each and (agent or actions or schema or overrides):
        raise typer.BadParameter(
            "it asks as the collection is set, and with no --agent, --actions or --schema.",
            param_hint="--each",
        )
    if csv and not (each and csv.parent.is_dir()):
        raise typer.BadParameter("it needs --each, and a folder that exists.", param_hint="--csv")
    among = chosen_collections(collections, everything=everything)
    if not isinstance(among, str) and (each or docs):
        raise typer.BadParameter(
            "it cannot be used with --all or several -c.", param_hint="--each" if each else "--docs"
        )
    fields: dict[str, Any] = {
        "filter": json_object(filter, "--filter"),
        "strict": strict,
        "unsupported": "flag" if flag else "withhold",
        **overrides,
    }
    if agent:
        fields["agent"] = True
    if actions:
        fields["actions"] = True
    if schema:
        fields["schema"] = json_object(schema.read_text("utf-8-sig", "replace"), "--schema")
    with open_client() as client:
        among = _mirror(client, docs) if docs else among
        if each:
            ask_each(client, str(among), {"question": question, **fields}, as_json=as_json, csv=csv)
        elif as_json:
            print_json(client.ask(among, question, **fields))
        else:
            events = client.ask_stream(among, question, **fields)
            answer = print_and_decide(client, events, across=not isinstance(among, str))
            if answer.status == "abstained" and not answer.actions:
                _offer_to_send(client, answer, among)


def _offer_to_send(client: Client, answer: Answer, among: Collections) -> None:
    asked = [among] if isinstance(among, str) else [hit.collection for hit in answer.nearest[:1]]
    if any(client.collection(name).role != "owner" for name in asked):
        command = f"citewell rate {answer.id} down --share"
        err.print(f"To send this question to the owner: {command}", style="dim", soft_wrap=True)


def _mirror(client: Client, path: Path) -> str:
    """Mirror the path into a private collection of its own, so that no other is ever deleted from."""
    identity = b"\0".join(map(os.fsencode, (client.me().name, socket.gethostname(), str(path.resolve()))))
    name = f"docs-{hashlib.sha256(identity).hexdigest()[:24]}"
    listing = list_files([path], Patterns())
    client.put_collection(name, unlisted=True, readers=[], writers=[])
    plan = mirror.plan(listing, client.documents(name), covers=lambda _: True, delete=True, retry=True)
    carry_out(client, name, listing, plan)
    # A failed replacement goes on serving its old text, which is no longer what the file says.
    for document in client.documents(name, status=["failed"]):
        if document.serving_version is not None:
            client.delete(document.id)
    if not client.collection(name).counts.ready:
        raise Invalid(f"There is no file that Citewell can read in {path}.")
    return name


def register(app: typer.Typer) -> None:
    app.command()(ask)
