"""`citewell search`."""

from typing import Annotated

import typer

from cli.citing import print_hits, print_notices
from cli.options import (
    AllOption,
    CollectionsOption,
    FilterOption,
    JsonOption,
    ModeOption,
    RerankOption,
    chosen_collections,
    json_object,
    open_client,
)
from cli.output import out, print_json


def search(
    query: Annotated[str, typer.Argument(help="Words, a question, or a phrase in double quotes.")],
    collections: CollectionsOption = None,
    everything: AllOption = False,
    k: Annotated[int, typer.Option("-k", min=1, max=100, help="How many hits.")] = 10,
    mode: ModeOption = None,
    rerank: RerankOption = None,
    filter: FilterOption = None,
    as_json: JsonOption = False,
) -> None:
    """Print the passages that best match a query."""
    condition = json_object(filter, "--filter")
    among = chosen_collections(collections, everything=everything)
    with open_client() as client:
        results = client.search(among, query, k=k, mode=mode, rerank=rerank, filter=condition)
    if as_json:
        print_json(results)
        return
    print_hits(results.hits, across=not isinstance(among, str))
    if not results.hits:
        out.print("Nothing matches.")
    print_notices(results.notices)


def register(app: typer.Typer) -> None:
    app.command()(search)
