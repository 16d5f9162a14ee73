"""Exports a model to an ONNX graph that is known to agree with PyTorch.

This runs as a child process, so that the memory of PyTorch and of the export goes back to the system.
"""

import json
import shutil
import sys
import tempfile
import warnings
from dataclasses import asdict
from pathlib import Path
from typing import cast

import onnx
import torch

from index.inference import samples
from index.inference.attention import with_fused_attention
from index.inference.int8 import quantize
from index.inference.model import Task, difference, first_line
from index.inference.networks import FLOAT_TOLERANCE, Network, load_network
from index.inference.onnx_runtime import OnnxRuntime

# For a unit vector this is a cosine of 0.99. The default models come in at under half of it.
INT8_TOLERANCE = 0.14
# A graph is traced with no prompt and tested with one, which shows that the length was not frozen.
PROMPT_TOKENS = 3


def export(folder: Path, task: Task, target: Path, *, int8: bool) -> None:
    """Leave `card.json`, `tokenizer.json` and, if the model exports, `model.onnx` in `target`."""
    torch.set_num_threads(1)
    network = load_network(folder, task)
    (target / "tokenizer.json").write_text(network.tokenizer_definition, encoding="utf-8")
    with tempfile.TemporaryDirectory(dir=target) as scratch:
        try:
            graph, runtime, notice = _best_graph(network, Path(scratch), int8=int8)
        except Exception as error:  # Tracing runs the model's own code, which may raise anything.
            runtime, notice = "torch-cpu", f"runs on PyTorch, as it did not export: {first_line(error)}"
        else:
            for file in graph.parent.iterdir():
                file.rename(target / file.name)
    report = {"card": asdict(network.card), "runtime": runtime, "notice": notice}
    (target / "card.json").write_text(json.dumps(report))


def _best_graph(network: Network, scratch: Path, *, int8: bool) -> tuple[Path, str, str | None]:
    tests = network.encoded(samples.TESTS)
    expected = network.run(tests, PROMPT_TOKENS)

    def error_of(graph: Path) -> float:
        return difference(OnnxRuntime(graph, threads=1)(tests, PROMPT_TOKENS), expected)

    # The other models' scores are calibrated, so nothing may change how they round.
    traced, is_embedder = _trace(network, scratch), network.task == "embed"
    full = _save(with_fused_attention(traced) if is_embedder else traced, scratch / "float")
    del traced
    if not (error := error_of(full)) <= FLOAT_TOLERANCE:
        raise ValueError(f"the exported graph's output is off by {error:.1%}")
    if not int8:
        return full, "onnx", None
    small = _save(
        quantize(full, network.encoded(samples.CALIBRATION), by_token=is_embedder),
        scratch / "int8",
    )
    if not (error := error_of(small)) <= INT8_TOLERANCE:
        return full, "onnx", f"runs in 32 bits, as its output in 8 bits is off by {error:.0%}"
    return small, "onnx-int8", None


def _trace(network: Network, scratch: Path) -> onnx.ModelProto:
    [example] = network.encoded(samples.CALIBRATION[:1])
    with tempfile.TemporaryDirectory(dir=scratch) as folder, torch.no_grad():
        path = str(Path(folder) / "traced.onnx")
        torch.onnx.export(
            network,
            (torch.tensor([example.ids]), torch.tensor([example.type_ids]), torch.tensor(0)),
            path,
            dynamo=False,
            opset_version=20,
            input_names=["ids", "types", "prompt"],
            output_names=["output"],
            dynamic_axes={"ids": {1: "tokens"}, "types": {1: "tokens"}},
        )
        return onnx.load(path)


def _save(model: onnx.ModelProto, folder: Path) -> Path:
    """The weights go in a file of their own, since a graph's file holds 2 GB at most."""
    folder.mkdir()
    onnx.save(model, folder / "model.onnx", save_as_external_data=True, location="model.weights")
    # ONNX makes that file private, and one user may export for another.
    shutil.copymode(folder / "model.onnx", folder / "model.weights")
    return folder / "model.onnx"


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    _, weights, task_name, into, precision = sys.argv
    try:
        export(Path(weights), cast(Task, task_name), Path(into), int8=precision == "int8")
    except Exception as failure:
        sys.exit(first_line(failure))
