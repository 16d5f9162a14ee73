"""The options that several commands share, and the connection that they all use."""

import csv
import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any

import typer

from citewell import Client
from citewell.client import DEFAULT_COLLECTION, Collections
from citewell.records.search import Mode
from citewell.settings import load_settings
from citewell.validation import exact_float

CollectionOption = Annotated[str, typer.Option("--collection", "-c", help="The collection to use.")]
CollectionsOption = Annotated[
    list[str] | None,
    typer.Option(
        "--collection",
        "-c",
        help="A collection to use. Repeat it for several.",
        show_default=DEFAULT_COLLECTION,
    ),
]
AllOption = Annotated[
    bool, typer.Option("--all", help="Use your own collections, and the shares that you have accepted.")
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON value and nothing else.")]
ModeOption = Annotated[
    Mode | None, typer.Option(help="Which indexes to ask.", show_default="the collection's")
]
RerankOption = Annotated[bool | None, typer.Option(help="Order the best hits with a cross-encoder.")]
PassagesOption = Annotated[int | None, typer.Option(min=1, help="The most passages to draft an answer from.")]
InstructionsOption = Annotated[str | None, typer.Option(help="The tone and language that an LLM writes in.")]
FilterOption = Annotated[
    str | None,
    typer.Option(
        "--filter", help='Only documents that match, such as {"type":"eq","key":"year","value":2026}.'
    ),
]


def comma_separated(text: str) -> list[str]:
    """An entry that holds a comma is put in double quotes."""
    rows = csv.reader(text.splitlines(), skipinitialspace=True)
    return [entry.strip() for row in rows for entry in row if entry.strip()]


def chosen_collections(named: list[str] | None, *, everything: bool) -> Collections:
    """What `-c` and `--all` say, as the client takes it."""
    if everything and named:
        raise typer.BadParameter("it cannot be used with -c.", param_hint="--all")
    if everything:
        return None
    names = list(dict.fromkeys(named or [DEFAULT_COLLECTION]))
    return names if names[1:] else names[0]


def json_object(text: str | None, option: str) -> dict[str, Any] | None:
    if text is None:
        return None
    try:
        value = json.loads(text, parse_float=exact_float)
    except ValueError as error:
        raise typer.BadParameter(f"this is not JSON ({error}).", param_hint=option) from None
    if not isinstance(value, dict):
        raise typer.BadParameter("this must be a JSON object.", param_hint=option)
    return value


@contextmanager
def open_client() -> Iterator[Client]:
    """The server at CITEWELL_URL, else the running local stack, else one started for this command."""
    from cli.stack import connect

    with connect(load_settings()) as (url, key), Client(url, key) as client:
        yield client
