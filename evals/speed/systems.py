"""Times systems that search, in turns, so that a busy moment of the machine slows them all."""

import json
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from http.client import HTTPConnection
from typing import Any
from urllib.parse import urlsplit

from citewell.client import collection_path
from citewell.errors import CitewellError
from evals.speed.bench import Bench, timed

Search = Callable[[str], Any]

# Enough queries to a turn that a system's own data is in the CPU's caches for most of them.
TURN = 25
ROUNDS = 3


@contextmanager
def over_http(bench: Bench, collection: str, key: str, **fields: object) -> Iterator[Search]:
    """Gives the reply's JSON, over a connection for each thread. Nothing is tried again, not even a 429.

    The standard library's client takes the least of the cores that it shares with the server.
    """
    path, own = collection_path(collection, "/search"), threading.local()
    headers = {"Authorization": f"Bearer {key}", "Content-Type": "application/json"}

    def search(query: str) -> Any:
        if not hasattr(own, "connection"):
            own.connection = opened.enter_context(closing(HTTPConnection(urlsplit(bench.admin.url).netloc)))
        own.connection.request("POST", path, json.dumps({"query": query, **fields}).encode(), headers)
        response = own.connection.getresponse()
        reply = json.loads(response.read())
        if response.status != 200:
            raise CitewellError(f"A search failed: {reply['error']['message']}")
        return reply

    with ExitStack() as opened:
        yield search


def latencies(systems: Mapping[str, Search], queries: Sequence[str]) -> dict[str, list[tuple[float, Any]]]:
    """The seconds and the result of each query, for each system."""
    runs: dict[str, list[tuple[float, Any]]] = {name: [] for name in systems}
    for start in range(0, len(queries), TURN):
        for name, search in systems.items():
            runs[name] += [timed(search, query) for query in queries[start : start + TURN]]
    return runs


def throughputs(systems: Mapping[str, tuple[Search, int]], queries: Sequence[str]) -> dict[str, float]:
    """Searches a second, for each system with that many clients, which ask again as soon as they can."""
    seconds = dict.fromkeys(systems, 0.0)
    with ExitStack() as stack:
        pools = {name: stack.enter_context(ThreadPoolExecutor(count)) for name, (_, count) in systems.items()}
        for name, (search, clients) in systems.items():
            list(pools[name].map(search, queries[: 2 * clients]))
        for _ in range(ROUNDS):
            for name, (search, _) in systems.items():
                seconds[name] += timed(_drain, pools[name], search, queries)[0]
    return {name: ROUNDS * len(queries) / total for name, total in seconds.items()}


def _drain(pool: ThreadPoolExecutor, search: Search, queries: Sequence[str]) -> None:
    for _ in pool.map(search, queries):
        pass
