"""Hybrid search over HTTP as an ordinary reader, beside the peers: alone, in a crowd, and narrowed."""

import time
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from citewell.errors import Unavailable
from evals.speed import lance_db, llama_index, recall
from evals.speed.bench import POLL_SECONDS, Bench, Figure, Part, milliseconds, stages
from evals.speed.mixing import FEW, MOST, ONE_SHELF, mixed_collection
from evals.speed.systems import Search, latencies, over_http, throughputs

LANCEDB, LLAMA_INDEX = "LanceDB", "LlamaIndex"
CLIENTS = 32
# LanceDB's threads share an interpreter, so it is also tried with fewer, and its better figure counts.
FEWER_CLIENTS = 8
WARMING_QUERIES = 25
# An API process that builds an index keeps a core busy, and one that only polls uses a hundredth of it.
IDLE_PERCENT = 5
IDLE_SECONDS = 1
BUILD_SECONDS = 4 * 3600


def alone(bench: Bench, size: int, *, peers: Collection[str]) -> Part:
    collection, true = settled(bench, size), recall.truth(bench, size)
    found = recall.of_citewell(bench, collection, true, bench.reader_key)
    lance = lance_db.tuned(bench, size, true, found) if LANCEDB in peers else None
    with over_http(bench, collection, bench.reader_key) as search:
        systems: dict[str, Search] = {"http": search, "client": partial(bench.reader.search, collection)}
        runs = latencies(systems | ({LANCEDB: lance.search} if lance else {}), bench.queries)
    ours = _milliseconds(runs["http"])
    figures = [
        Figure("Median", ours, "ms"),
        Figure("95th percentile", _milliseconds(runs["http"], 95), "ms"),
        Figure("Median, through citewell.Client", _milliseconds(runs["client"]), "ms"),
        Figure("Vector recall@10", found, ""),
    ]
    if lance:
        figures += _beside(LANCEDB, _milliseconds(runs[LANCEDB]), {"": ours})
        figures.append(Figure("LanceDB's vector recall@10", lance.recall, ""))
    if LLAMA_INDEX in peers:
        figures += _beside(LLAMA_INDEX, milliseconds(llama_index.latencies(bench, size)), {"": ours})
    steps = stages(reply["timings"] for _, reply in runs["http"])
    note = f"Served by {runs['http'][-1][1]['backend']}. {lance.note if lance else ''}".strip()
    return Part(f"Hybrid search, {size:,} chunks", figures, steps, note)


def crowded(bench: Bench, size: int, *, peers: Collection[str]) -> Part:
    collection, api = settled(bench, size), bench.api()
    with over_http(bench, collection, bench.reader_key) as search:
        systems = {"One client": (search, 1), f"{CLIENTS} clients": (search, CLIENTS)}
        theirs = {}
        if LANCEDB in peers:
            true = recall.truth(bench, size)
            found = recall.of_citewell(bench, collection, true, bench.reader_key)
            lance = lance_db.tuned(bench, size, true, found).search
            theirs = {f"LanceDB, {count} clients": (lance, count) for count in (FEWER_CLIENTS, CLIENTS)}
        rates = throughputs(systems | theirs, bench.queries)
        api.cpu_percent()
        throughputs({"again": (search, CLIENTS)}, bench.queries)
        cores = api.cpu_percent() / 100
    figures = [Figure(name, rate, "/s") for name, rate in rates.items()]
    if theirs:
        best = max(rates[name] for name in theirs)
        figures.append(Figure("Speed-up over LanceDB", rates[f"{CLIENTS} clients"] / best, "times"))
    figures.append(Figure("Cores that the API process kept busy", cores, ""))
    return Part(f"Searches at once, {size:,} chunks", figures)


def narrowed(bench: Bench, size: int, *, peers: Collection[str]) -> Part:
    """The filter and the access rule leave the same hundredth of the documents."""
    collection, true = settled(bench, size), recall.truth(bench, size, one_shelf=True)
    few, most = bench.new_key(FEW), bench.new_key(MOST)
    recalls = {
        "filter": recall.of_citewell(bench, collection, true, bench.reader_key, filter=ONE_SHELF),
        "access rule": recall.of_citewell(bench, collection, true, few),
    }
    lance = None
    if LANCEDB in peers:
        lance = lance_db.tuned(bench, size, true, min(recalls.values()), one_shelf=True)
    with (
        over_http(bench, collection, bench.reader_key, filter=ONE_SHELF) as filtered,
        over_http(bench, collection, few) as ruled,
        over_http(bench, collection, most) as hiding,
    ):
        systems = {"filter": filtered, "access rule": ruled, "hiding": hiding}
        runs = latencies(systems | ({LANCEDB: lance.search} if lance else {}), bench.queries)
    medians = {name: _milliseconds(each) for name, each in runs.items()}
    figures = [Figure(f"Median, {name}", medians[name], "ms") for name in recalls]
    figures += [Figure(f"Vector recall@10, {name}", found, "") for name, found in recalls.items()]
    figures.append(Figure("Median, with only 1% hidden", medians["hiding"], "ms"))
    if lance:
        figures += _beside(LANCEDB, medians[LANCEDB], {f", {name}": medians[name] for name in recalls})
        figures.append(Figure("LanceDB's vector recall@10", lance.recall, ""))
    steps = stages(reply["timings"] for _, reply in runs["access rule"])
    return Part(f"Hybrid search of 1% of {size:,} chunks", figures, steps, lance.note if lance else "")


def settled(bench: Bench, size: int) -> str:
    """The collection, once its indexes are built."""
    collection = mixed_collection(bench, size)
    bench.say("Waiting for the indexes.")
    await_search(bench, collection)
    api = bench.api()
    while api.cpu_percent(IDLE_SECONDS) > IDLE_PERCENT:
        pass
    for query in bench.queries[-WARMING_QUERIES:]:
        bench.reader.search(collection, query)
    return collection


def await_search(bench: Bench, collection: str) -> None:
    """Until the backend that the settings name serves it. A search of no document costs a stand-in little."""
    deadline = time.monotonic() + BUILD_SECONDS
    while time.monotonic() < deadline:
        with suppress(Unavailable):
            results = bench.reader.search(collection, "ready", document_ids=[])
            if not any("still loading" in notice for notice in results.notices):
                return
        time.sleep(POLL_SECONDS)
    raise Unavailable(f"{collection} still cannot be searched. See the logs in {bench.settings.home}.")


def _milliseconds(runs: Sequence[tuple[float, Any]], percentile: float = 50) -> float:
    return milliseconds([seconds for seconds, _ in runs], percentile)


def _beside(peer: str, theirs: float, ours: Mapping[str, float]) -> list[Figure]:
    speed_ups = [Figure(f"Speed-up over {peer}{case}", theirs / own, "times") for case, own in ours.items()]
    return [Figure(f"{peer}, median", theirs, "ms"), *speed_ups]
