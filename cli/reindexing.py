"""Waiting for a collection to switch to another embedder."""

from pathlib import Path

from citewell import Client
from citewell.client import collection_path
from citewell.errors import CitewellError
from citewell.records.reindexing import Reindexing
from cli.evaluating import follow


def wait_for_switch(client: Client, started: Reindexing) -> Reindexing:
    state = started

    def poll() -> tuple[int, int] | None:
        nonlocal state
        state = client.request("GET", collection_path(started.collection, "/reindex"), Reindexing)
        return (int(100 * state.progress), 100) if state.next_model and not state.error else None

    follow("Reindexing", poll)
    if state.error:
        raise CitewellError(state.error.message, code=state.error.code)
    if started.next_model not in (None, state.model):
        raise CitewellError(f"The move to {started.next_model!r} was cancelled.", code="reindex_cancelled")
    return state


def model_named(given: str | None) -> str | None:
    """A folder is made absolute, since the server has a working folder of its own."""
    return str(folder.resolve()) if given and (folder := Path(given).expanduser()).is_dir() else given
