"""What a collection's indexes cost a fresh API process: memory, disk, and time to load."""

import time

import psutil

from evals.speed.bench import Bench, Figure, Part, timed
from evals.speed.mixing import FEW, MOST, ONE_SHELF, REAL
from evals.speed.searches import await_search, settled
from evals.speed.systems import over_http


def of_indexes(bench: Bench, size: int) -> Part:
    """The models are loaded by searches of a small collection first, so that they are not counted."""
    collection, began, old = settled(bench, size), time.perf_counter(), bench.api()
    old.terminate()
    old.wait()
    await_search(bench, REAL)
    started, api = time.perf_counter() - began, bench.api()
    for query in bench.queries[:50]:
        bench.reader.search(REAL, query)
    own_before, _ = _gigabytes(api)
    loading, _ = timed(await_search, bench, collection)
    kinds = [(bench.reader_key, None), (bench.reader_key, ONE_SHELF)]
    kinds += [(bench.new_key(group), None) for group in (MOST, FEW)]
    resident = 0.0
    for number, (key, narrowing) in enumerate(kinds):
        with over_http(bench, collection, key, filter=narrowing) as search:
            for query in bench.queries[number :: len(kinds)]:
                search(query)
                resident = max(resident, _gigabytes(api)[1])
    own, _ = _gigabytes(api)
    files = [path for path in (bench.settings.home / "indexes").rglob("*") if path.is_file()]
    figures = [
        Figure("Index memory for each million chunks", (own - own_before) * 1e6 / size, "GB"),
        Figure("API process, its own memory", own, "GB"),
        Figure("API process at most, with the files that it maps", resident, "GB"),
        Figure("All indexes on disk", sum(path.stat().st_size for path in files) / 1e9, "GB"),
        Figure("Restart to first search", started + loading, "s"),
    ]
    note = "Below a million chunks, fixed costs make the first figure too high." if size < 1_000_000 else ""
    return Part(f"Memory for {size:,} chunks", figures, note=note)


def _gigabytes(process: psutil.Process) -> tuple[float, float]:
    """What the kernel cannot take back, and all that is resident. Only Linux tells the two apart."""
    memory = process.memory_info()
    return (memory.rss - getattr(memory, "shared", 0)) / 1e9, memory.rss / 1e9
