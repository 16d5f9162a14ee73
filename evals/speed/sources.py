"""Times a source's second pass over unchanged files, and measures its worker's memory meanwhile."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import psutil

from citewell import Client
from citewell.errors import Unavailable

FILES_PER_FOLDER = 100
SAMPLE_SECONDS = 0.05
POLL_SECONDS = 0.5
REPORT_SECONDS = 10


@dataclass(frozen=True)
class SecondPass:
    """`growth_mb` is the worker's peak resident memory during the pass, less that before it.

    `first_seconds` is how long the first pass took, until each file could be searched.
    """

    files: int
    first_seconds: float
    seconds: float
    peak_mb: float
    growth_mb: float
    new_versions: int


def second_pass(
    client: Client, worker: psutil.Process, folder: Path, files: int, report: Callable[[str], None]
) -> SecondPass:
    for number in range(files):
        path = folder / f"{number // FILES_PER_FOLDER}" / f"{number}.txt"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"Locker {number} opens at nine.")
    name = client.put_collection(f"source-{files}").name
    first_seconds = _first_pass(client, name, folder, report)

    before = peak = worker.memory_info().rss
    started = time.monotonic()
    client.sync_source(name, "files")
    while (source := client.source(name, "files")).status == "syncing":
        peak = max(peak, worker.memory_info().rss)
        time.sleep(SAMPLE_SECONDS)
    seconds = time.monotonic() - started
    if source.error or source.counts.documents != files:
        raise Unavailable(f"The source has {source.counts.documents:,} of {files:,} files: {source.error}")
    new_versions = sum(document.version - 1 for document in client.documents(name))
    return SecondPass(files, first_seconds, seconds, peak / 2**20, (peak - before) / 2**20, new_versions)


def _first_pass(client: Client, name: str, folder: Path, report: Callable[[str], None]) -> float:
    started = reported = time.monotonic()
    client.put_source(name, "files", kind="folder", location=str(folder))
    while True:
        source, counts = client.source(name, "files"), client.collection(name).counts
        now, is_done = time.monotonic(), source.status != "syncing" and not counts.unfinished
        if is_done or now - reported >= REPORT_SECONDS:
            reported, stored = now, f"{source.counts.documents:,} of {source.counts.listed:,} files stored"
            report(f"First pass, {now - started:.0f} s: {stored}, {counts.ready:,} ready.")
        if is_done:
            return now - started
        time.sleep(POLL_SECONDS)
