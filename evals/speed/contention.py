"""Search while documents are taken in: into another collection, and into the one that is searched."""

import itertools
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from citewell.store.changes import record_change
from evals.speed.bench import Bench, Figure, Part, milliseconds, stages, timed
from evals.speed.searches import settled
from evals.speed.systems import over_http
from evals.speed.uploads import small_records


def elsewhere(bench: Bench, size: int, documents: int) -> Part:
    with (
        over_http(bench, settled(bench, size), bench.reader_key) as search,
        bench.empty_collection() as bulk,
        bench.empty_collection() as other,
    ):
        idle = [timed(search, query)[0] for query in bench.queries]
        bench.admin.upload_records(bulk, itertools.islice(small_records(bench.corpus), documents))
        busy = [timed(search, query)[0] for query in bench.queries]
        small, _ = timed(
            lambda: bench.admin.wait(bench.admin.upload(other, bench.corpus[-1].text.encode(), name="a.txt"))
        )
        left = bench.admin.collection(bulk).counts.unfinished
    figures = [
        *_slow_down(idle, busy),
        Figure("A small upload, to ready", small, "s"),
        Figure("Bulk documents still waiting then", left, ""),
    ]
    note = "" if left else "The ingest ended first, so these figures are too good. Raise --small."
    return Part(f"Search of {size:,} chunks during a bulk ingest", figures, note=note)


def while_loading(bench: Bench, size: int, documents: int) -> Part:
    """One client searches without a pause, from the upload's start until its last document is ready."""
    collection = settled(bench, size)

    def load() -> None:
        bench.admin.upload_records(collection, itertools.islice(small_records(bench.corpus), documents))
        bench.await_ready(collection)

    with (
        _without_additions(bench, collection),
        over_http(bench, collection, bench.reader_key) as search,
        ThreadPoolExecutor(1) as pool,
    ):
        idle = [timed(search, query)[0] for query in bench.queries]
        loading, queries = pool.submit(timed, load), itertools.cycle(bench.queries)
        runs = [timed(search, next(queries))]
        while not loading.done():
            runs.append(timed(search, next(queries)))
        seconds, _ = loading.result()
    busy = [elapsed for elapsed, _ in runs]
    figures = [
        *_slow_down(idle, busy),
        Figure("Median, during the ingest", milliseconds(busy), "ms"),
        Figure("99th percentile, during the ingest", milliseconds(busy, 99), "ms"),
        Figure("Documents, meanwhile", documents / seconds, "/s"),
    ]
    steps = stages(reply["timings"] for _, reply in runs)
    return Part(f"Search of {size:,} chunks while {documents:,} documents join them", figures, steps)


def _slow_down(idle: list[float], busy: list[float]) -> list[Figure]:
    return [
        Figure("95th percentile, idle", milliseconds(idle, 95), "ms"),
        Figure("95th percentile, during the ingest", milliseconds(busy, 95), "ms"),
        Figure("Slow-down", milliseconds(busy, 95) / milliseconds(idle, 95), "times"),
    ]


@contextmanager
def _without_additions(bench: Bench, collection: str) -> Iterator[None]:
    """Leaves a kept home's collection as it was. One request for each document would take minutes."""
    try:
        yield
    finally:
        with bench.database.system() as connection:
            rows = connection.execute(
                """DELETE FROM documents d USING collections c
                   WHERE c.id = d.collection_id AND c.name = %s AND NOT d.metadata ? 'shelf'
                   RETURNING c.id, d.key""",
                (collection,),
            ).fetchall()
            if rows:
                record_change(connection, rows[0].id, [row.key for row in rows])
