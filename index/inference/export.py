"""How a model becomes an ONNX graph that is known to agree with PyTorch.

This runs as a child process, so that the memory of PyTorch and of the export goes back to the system.
"""

import json
import sys
import tempfile
import warnings
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import cast

import numpy as np
import onnx
import torch
from tokenizers import Encoding

from index.inference import samples
from index.inference.int8 import quantize
from index.inference.model import Output, Task, plain_tokenizer
from index.inference.networks import Network, TorchRuntime
from index.inference.onnx_runtime import OnnxRuntime

# Largest accepted error, relative to the size of PyTorch's output. Rounding alone stays under 1e-5.
FLOAT_TOLERANCE = 1e-3
# For a unit vector this is a cosine of 0.99. The default models come in at under half of it.
INT8_TOLERANCE = 0.14


def export(folder: Path, task: Task, target: Path, *, int8: bool) -> None:
    """Leave `card.json`, `tokenizer.json` and, if the model exports, `model.onnx` in `target`."""
    network = Network(folder, task)
    (target / "tokenizer.json").write_text(network.tokenizer_definition, encoding="utf-8")
    try:
        runtime, notice = _export_graph(network, target / "model.onnx", int8=int8)
    except Exception as error:  # Tracing runs the model's own code, which may raise anything.
        (target / "model.onnx").unlink(missing_ok=True)
        runtime, notice = "torch-cpu", f"runs on PyTorch, as it did not export to ONNX: {_cause(error)}"
    report = {"card": asdict(network.card), "runtime": runtime, "notice": notice}
    (target / "card.json").write_text(json.dumps(report))


def _export_graph(network: Network, path: Path, *, int8: bool) -> tuple[str, str | None]:
    tokenizer = plain_tokenizer(network.tokenizer_definition)
    tokenizer.enable_truncation(network.card.max_tokens)
    tests = [tokenizer.encode(*pair) for pair in samples.TESTS]
    calibration = [tokenizer.encode(*pair) for pair in samples.CALIBRATION]
    expected = TorchRuntime(network, threads=1)(tests)
    model = _trace(network, calibration[0], path.parent)
    path.write_bytes(model.SerializeToString())
    if not (error := _error(path, tests, expected)) <= FLOAT_TOLERANCE:
        raise ValueError(f"the exported graph's output is off by {error:.1%}")
    if not int8:
        return "onnx", None
    quantize(model, calibration)
    small = path.with_suffix(".int8")
    small.write_bytes(model.SerializeToString())
    if not (error := _error(small, tests, expected)) <= INT8_TOLERANCE:
        small.unlink()
        return "onnx", f"runs in 32 bits, as its output in 8 bits is off by {error:.0%}"
    small.replace(path)
    return "onnx-int8", None


def _trace(network: Network, example: Encoding, scratch: Path) -> onnx.ModelProto:
    with tempfile.TemporaryDirectory(dir=scratch) as folder, torch.no_grad():
        path = str(Path(folder) / "traced.onnx")
        torch.onnx.export(
            network,
            (torch.tensor([example.ids]), torch.tensor([example.type_ids])),
            path,
            dynamo=False,
            opset_version=20,
            input_names=["ids", "types"],
            output_names=["output"],
            dynamic_axes={"ids": {1: "tokens"}, "types": {1: "tokens"}},
        )
        return onnx.load(path)


def _error(graph: Path, tests: Sequence[Encoding], expected: Sequence[Output]) -> float:
    got = np.concatenate([output.ravel() for output in OnnxRuntime(graph, threads=1)(tests)])
    wanted = np.concatenate([output.ravel() for output in expected])
    return float(np.linalg.norm(got - wanted) / np.linalg.norm(wanted))


def _cause(error: Exception) -> str:
    return str(error).strip().partition("\n")[0] or type(error).__name__


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    _, weights, task_name, into, precision = sys.argv
    try:
        export(Path(weights), cast(Task, task_name), Path(into), int8=precision == "int8")
    except Exception as failure:
        sys.exit(_cause(failure))
