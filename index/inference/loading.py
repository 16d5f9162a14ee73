"""Turns a name into a running model: downloaded once, exported once, and loaded once in each process."""

import functools
import hashlib
import json
import logging
import os
import re
import shutil
import subprocess
import sys
import threading
from collections import defaultdict
from dataclasses import asdict, dataclass
from pathlib import Path

from filelock import FileLock

from citewell.errors import Unavailable
from citewell.settings.inference import InferenceSettings
from index.cores import usable_cores
from index.heap import release_freed_memory
from index.inference import cuda
from index.inference.model import Model, Task, first_line, plain_tokenizer
from index.inference.weights import Weights, download_weights, local_weights

log = logging.getLogger(__name__)

# Raise a task's number when a change to the export should redo the cached ones.
EXPORT_FORMATS: dict[Task, int] = {"embed": 3, "classify": 1, "extract": 1, "first_token": 1}
PACKAGES = Path(__file__).parents[2]

_loading: defaultdict[tuple[str, Task], threading.Lock] = defaultdict(threading.Lock)


@dataclass(frozen=True, kw_only=True)
class Prepared:
    """A model that is ready on disk. `notice` says why it runs more slowly than was asked for."""

    name: str
    weights: Weights
    runtime: str
    notice: str | None = None
    export: Path | None = None


def load_model(name: str, task: Task, settings: InferenceSettings, *, int8: bool = False) -> Model:
    """Give this process's one copy of the model. `int8` is a wish, granted where the output holds."""
    with _loading[name, task]:
        return _load(
            name, task, int8, settings.cache_dir, settings.runtime, settings.threads or usable_cores()
        )


def prepare_model(name: str, task: Task, settings: InferenceSettings, *, int8: bool = False) -> Prepared:
    """Download and export the model, unless that was done before, without loading it."""
    return _prepare(name, task, int8, settings.cache_dir, settings.runtime)


def is_prepared(name: str, task: Task, settings: InferenceSettings, *, int8: bool = False) -> bool:
    """Would loading the model need neither a download nor an export?"""
    home = _home(name, settings.cache_dir)
    weights = local_weights(name, home)
    if weights is None:
        return False
    return bool(_torch_runtime(settings.runtime)) or _export_folder(home, weights, task, int8).is_dir()


def revision_on_disk(name: str, settings: InferenceSettings) -> str | None:
    """The revision that a new process would load. For a folder, this reads all of its files."""
    weights = local_weights(name, _home(name, settings.cache_dir))
    return weights.revision if weights else None


@functools.cache
def _load(name: str, task: Task, int8: bool, cache_dir: Path, runtime: str, threads: int) -> Model:
    prepared = _prepare(name, task, int8, cache_dir, runtime)
    export = prepared.export
    model = _on_onnx(prepared, export, task, threads) if export else _on_torch(prepared, task, threads)
    if model.notice:
        log.warning(model.notice)
    release_freed_memory()  # Loading makes passing copies of the weights.
    return model


def _on_onnx(prepared: Prepared, export: Path, task: Task, threads: int) -> Model:
    from index.inference.onnx_runtime import OnnxRuntime

    stated = json.loads((export / "card.json").read_text())["card"]
    return Model(
        name=prepared.name,
        revision=prepared.weights.revision,
        runtime=prepared.runtime,
        notice=prepared.notice,
        tokenizer=plain_tokenizer((export / "tokenizer.json").read_text(encoding="utf-8")),
        # An embedder gets either a short query or many passages, and each is quickest on one thread.
        forward=OnnxRuntime(export / "model.onnx", threads, split=task != "embed"),
        **stated | {"labels": tuple(stated["labels"])},
    )


def _on_torch(prepared: Prepared, task: Task, threads: int) -> Model:
    from index.inference.networks import load_network
    from index.inference.torch_runtime import TorchRuntime, on_cuda

    try:
        network = load_network(prepared.weights.folder, task)
    except Exception as error:  # The libraries raise many types for files that they cannot use.
        raise _unusable(prepared.name, task, first_line(error)) from error
    runtime = (
        on_cuda(network, threads) if prepared.runtime == "torch-cuda" else TorchRuntime(network, threads)
    )
    return Model(
        name=prepared.name,
        revision=prepared.weights.revision,
        runtime=runtime.name,
        notice=f"{prepared.name} {runtime.notice}" if runtime.notice else prepared.notice,
        tokenizer=plain_tokenizer(network.tokenizer_definition),
        forward=runtime,
        **asdict(network.card),
    )


def _prepare(name: str, task: Task, int8: bool, cache_dir: Path, runtime: str) -> Prepared:
    home = _home(name, cache_dir)
    home.mkdir(parents=True, exist_ok=True)
    with FileLock(home / "lock"):
        weights = local_weights(name, home) or download_weights(name, home)
    no_gpu = None if runtime == "onnx" else cuda.probe().notice
    if on_torch := _torch_runtime(runtime):
        return Prepared(name=name, weights=weights, runtime=on_torch, notice=no_gpu)
    export = _export_folder(home, weights, task, int8)
    if not export.is_dir():
        with FileLock(home / "export.lock"):
            if not export.is_dir():
                _export(name, weights, task, "int8" if int8 else "float", export)
    report = json.loads((export / "card.json").read_text())
    return Prepared(
        name=name,
        weights=weights,
        runtime=report["runtime"],
        notice="; ".join(filter(None, [no_gpu, report["notice"] and f"{name} {report['notice']}"])) or None,
        export=export if report["runtime"].startswith("onnx") else None,
    )


def _home(name: str, cache_dir: Path) -> Path:
    slug = re.sub(r"[^\w.-]+", "-", name)[-60:].strip(".-")
    return cache_dir / "models" / f"{slug}-{hashlib.sha256(name.encode()).hexdigest()[:8]}"


def _export_folder(home: Path, weights: Weights, task: Task, int8: bool) -> Path:
    return home / f"{weights.revision[:12]}-{task}-{'int8' if int8 else 'float'}-{EXPORT_FORMATS[task]}"


def _torch_runtime(setting: str) -> str | None:
    if setting != "onnx" and cuda.probe().works:
        return "torch-cuda"
    return "torch-cpu" if setting == "torch" else None


def _export(name: str, weights: Weights, task: Task, precision: str, target: Path) -> None:
    print(f"Tuning {name} for this CPU (once; up to a minute)", file=sys.stderr, flush=True)
    for abandoned in target.parent.glob("partial-*"):
        shutil.rmtree(abandoned, ignore_errors=True)
    partial = target.with_name(f"partial-{os.getpid()}")
    partial.mkdir()
    # -P keeps the working folder off the path, where a user's own index/ would shadow ours.
    command = [sys.executable, "-P", "-m", "index.inference.export", weights.folder, task, partial, precision]
    environment = os.environ | {"PYTHONPATH": str(PACKAGES), "CUDA_VISIBLE_DEVICES": ""}
    child = subprocess.run(
        list(map(str, command)), env=environment, capture_output=True, text=True, check=False
    )
    if child.returncode:
        shutil.rmtree(partial)
        cause = child.stderr.strip().rpartition("\n")[2]
        raise _unusable(
            name, task, cause if child.returncode > 0 else "its export was killed; is memory short?"
        )
    partial.rename(target)


def _unusable(name: str, task: Task, cause: str) -> Unavailable:
    return Unavailable(f"The model {name!r} cannot be loaded to {task}: {cause}", code="model_unavailable")
