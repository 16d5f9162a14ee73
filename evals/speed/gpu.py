"""Vector search alone, on a GPU and on the CPU, and how near the GPU comes to its memory's bandwidth."""

import tempfile
import threading
from collections.abc import Iterable
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from citewell.errors import Unavailable
from evals.speed import recall
from evals.speed.bench import Bench, Figure, Part, milliseconds, timed
from evals.speed.mixing import BATCH, mixtures, real_collection
from evals.speed.searches import CLIENTS
from evals.speed.systems import latencies, throughputs
from index.embedder import Vectors
from index.fusion import DEPTH
from index.selection import Catalog, Ids

if TYPE_CHECKING:
    from index.vectors.device import Device

COPIED_BYTES, COPIES = 1 << 30, 20


def against_cpu(bench: Bench, size: int) -> Part:
    title = f"Vector search of {size:,} chunks on a GPU"
    if bench.settings.vector_backend != "faiss":
        return Part(title, [], note="Not measured: only FAISS searches on a GPU.")
    from index.vectors.device import ChildDevice, may_have_gpu

    if not may_have_gpu():
        return Part(title, [], note="Not measured: it needs a CUDA device and faiss-gpu.")
    real_collection(bench)
    parts = ((b.first + np.arange(len(b.vectors)), b.vectors) for b in mixtures(bench.database, size))
    with tempfile.TemporaryDirectory(dir=bench.settings.home) as folder:
        bandwidth, true = _bandwidth(), recall.truth(bench, size)
        return Part(title, compared(ChildDevice(), bandwidth, Path(folder), parts, true))


def compared(
    device: "Device", bandwidth: float, folder: Path, parts: Iterable[tuple[Ids, Vectors]], true: recall.Truth
) -> list[Figure]:
    """Both search the same segments, made of `parts` as a first build makes them."""
    from index.vectors.faiss_index import MAX_SEGMENT, FaissIndex, build_segment
    from index.vectors.gpu import Gpu

    coming, cpu = iter(parts), FaissIndex(true.vectors.shape[1])
    while segment := build_segment(
        folder,
        (part for _, part in zip(range(MAX_SEGMENT // BATCH), coming, strict=False)),
        threading.Event(),
    ):
        cpu = cpu.swapping((), segment)
    ids = np.sort(np.concatenate([segment.ids for segment in cpu.segments]))
    everything = Catalog.of(ids, np.zeros_like(ids)).everything
    vectors = dict(zip(true.queries, true.vectors, strict=True))

    def nearest(index: FaissIndex, query: str) -> Ids:
        return index.nearest(vectors[query], everything, DEPTH)

    with closing(Gpu(device)) as gpu:
        systems = {"CPU": partial(nearest, cpu), "GPU": partial(nearest, replace(cpu, gpu=gpu))}
        copying, _ = timed(systems["GPU"], true.queries[0])
        runs = latencies(systems, true.queries)
        rates = throughputs({name: (search, CLIENTS) for name, search in systems.items()}, true.queries)
        if gpu.notice:
            raise Unavailable(gpu.notice)
    medians = {name: milliseconds([seconds for seconds, _ in each]) for name, each in runs.items()}
    figures = []
    for name, each in runs.items():
        figures += [
            Figure(f"{name}, median", medians[name], "ms"),
            Figure(f"{name}, {CLIENTS} at once", rates[name], "/s"),
            Figure(f"{name}, recall@10", true.recall(found[: recall.DEPTH] for _, found in each), ""),
        ]
    # One query reads every vector once, in half precision.
    reading = 2 * cpu.dimensions * len(ids) / (medians["GPU"] / 1000)
    return [
        *figures,
        Figure("Speed-up of one search", medians["CPU"] / medians["GPU"], "times"),
        Figure("Copying the vectors to the card", copying, "s"),
        Figure("The card's memory bandwidth", bandwidth / 1e9, "GB/s"),
        Figure("The share of it that one search reaches", reading / bandwidth, ""),
    ]


def _bandwidth() -> float:
    """Bytes a second, read and written together, in copies within the card."""
    import torch

    source = torch.zeros(COPIED_BYTES, dtype=torch.uint8, device="cuda")
    target = source.clone()

    def copy() -> None:
        for _ in range(COPIES):
            target.copy_(source)
        torch.cuda.synchronize()

    copy()
    return 2 * COPIES * COPIED_BYTES / timed(copy)[0]
