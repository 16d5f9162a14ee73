"""Which of a graph's matrix products run in 8 bits, and how, so that its output barely moves.

Stock dynamic quantisation gives each activation one scale, which a few huge channels then use up.
Here those channels are first evened out against the weights (SmoothQuant, Xiao et al. 2023), and the
layers whose outliers move from token to token get a scale for each token, or for each block of each token.
"""

from collections import Counter
from collections.abc import Container, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnx
from numpy.typing import ArrayLike
from onnx import helper, numpy_helper
from tokenizers import Encoding

from index.inference.attention import DOMAIN
from index.inference.model import Output
from index.inference.onnx_runtime import feed, open_session

BLOCK = 128
SMALLEST_VOCABULARY = 10_000  # Tables of positions are shorter, and not worth halving.
# Without VNNI, x86 sums pairs of products in 16 bits: 255 * 63 * 2 fits, and 255 * 127 * 2 saturates.
WEIGHT_LIMIT = 63


class _Activation(NamedTuple):
    """The largest magnitude of each channel, and the rows that the last sample gave."""

    peaks: Output
    rows: Output


def quantize(source: Path, samples: Sequence[Encoding], *, by_token: bool = False) -> onnx.ModelProto:
    """The graph with each product by a constant matrix rewritten, and its word table in 16 bits.

    Products with scales `by_token` take 40% of the time of those with scales by block. Finer weights make up
    for the coarser scales in an embedder. The models whose scores are calibrated keep the blocks.
    """
    model = onnx.load(source, load_external_data=False)
    graph = model.graph
    constants = {tensor.name: tensor for tensor in graph.initializer}
    products = {
        node.name: node.input[0]
        for node in graph.node
        if node.op_type == "MatMul" and node.input[1] in constants and len(constants[node.input[1]].dims) == 2
    }
    seen = _activations(source, sorted(set(products.values())), samples) if products else {}
    onnx.load_external_data_for_model(model, str(source.parent))
    nodes, added = [], []
    for node in _with_biases(graph, products, constants) if by_token else graph.node:
        if node.name in products:
            weights = numpy_helper.to_array(constants[node.input[1]])
            replacement, tensors = _rewrite(node, weights, seen[node.input[0]], by_token=by_token)
            nodes += replacement
            added += tensors
        elif node.op_type == "Gather" and _is_word_table(constants.get(node.input[0])):
            table, rows_found = f"{node.name}/table", f"{node.name}/rows"
            added.append(
                numpy_helper.from_array(
                    numpy_helper.to_array(constants[node.input[0]]).astype(np.float16), table
                )
            )
            nodes.append(helper.make_node("Gather", [table, node.input[1]], [rows_found]))
            nodes.append(helper.make_node("Cast", [rows_found], node.output, to=onnx.TensorProto.FLOAT))
        else:
            nodes.append(node)
    used = {name for node in nodes for name in node.input}
    kept = [tensor for tensor in graph.initializer if tensor.name in used]
    # A new model, filled piece by piece: Protobuf cannot copy a message of over 2 GB.
    small = onnx.ModelProto(ir_version=model.ir_version, opset_import=model.opset_import)
    if all(each.domain != DOMAIN for each in small.opset_import):
        small.opset_import.append(helper.make_opsetid(DOMAIN, 1))
    small.graph.CopyFrom(helper.make_graph(nodes, graph.name, graph.input, graph.output))
    small.graph.initializer.extend(kept + added)
    return small


def _with_biases(
    graph: onnx.GraphProto, products: Container[str], constants: dict[str, onnx.TensorProto]
) -> list[onnx.NodeProto]:
    """The nodes, with each product's bias as its third input. Adding it apart is a pass over the output."""
    uses = Counter(name for node in graph.node for name in node.input)
    makers = {node.output[0]: node for node in graph.node if node.name in products}
    nodes = []
    for node in graph.node:
        bias, product = node.input if node.op_type == "Add" else ("", "")
        maker = makers.get(product) if bias in constants and uses[product] == 1 else None
        if maker and constants[bias].dims == constants[maker.input[1]].dims[1:]:
            maker.input.append(bias)
            maker.output[0] = node.output[0]
        else:
            nodes.append(node)
    return nodes


def _is_word_table(tensor: onnx.TensorProto | None) -> bool:
    return tensor is not None and len(tensor.dims) == 2 and tensor.dims[0] >= SMALLEST_VOCABULARY


def _activations(source: Path, names: list[str], samples: Sequence[Encoding]) -> dict[str, _Activation]:
    model = onnx.load(source, load_external_data=False)
    model.graph.output.extend(helper.make_empty_tensor_value_info(name) for name in names)
    opened = source.with_stem("activations")  # Beside the weights, which it shares.
    onnx.save(model, opened)
    session = open_session(opened, threads=1)
    opened.unlink()
    seen: dict[str, _Activation] = {}
    for sample in samples:
        for name, tensor in zip(names, session.run(names, feed(session, sample)), strict=True):
            rows = tensor.reshape(-1, tensor.shape[-1])
            peaks = np.abs(rows).max(axis=0)
            seen[name] = _Activation(np.maximum(peaks, seen[name].peaks) if name in seen else peaks, rows)
    return seen


def _rewrite(
    node: onnx.NodeProto, weights: Output, seen: _Activation, *, by_token: bool
) -> tuple[list[onnx.NodeProto], list[onnx.TensorProto]]:
    inputs, outputs = weights.shape
    # A channel that the samples left quiet may be loud on other text, so none is amplified past the median.
    loudness = np.maximum(seen.peaks, max(float(np.median(seen.peaks)), 1e-6))
    smoothing = np.sqrt(loudness / np.maximum(np.abs(weights).max(axis=1), 1e-6))
    weights = weights * smoothing[:, None]
    bias, single_row = node.input[2] if node.input[2:] else "", len(seen.rows) == 1
    steps = _Steps(node.name)
    x = steps.add("Mul", node.input[0], (1 / smoothing).astype(np.float32))
    if (single_row or (inputs > outputs and not by_token)) and inputs % BLOCK == 0:
        blocks = weights.T.reshape(outputs, -1, BLOCK)
        scale = np.maximum(np.abs(blocks).max(axis=2), 1e-12).astype(np.float32) / 127
        rounded = (np.round(blocks / scale[..., None]) + 128).astype(np.uint8)
        shape = {"K": inputs, "N": outputs, "bits": 8, "block_size": BLOCK, "accuracy_level": 4}
        y = steps.add("MatMulNBits", x, rounded, scale, domain=DOMAIN, **shape)
    else:
        widest = _widest_pair(weights) / 2 if by_token else np.abs(weights).max(axis=0)
        scale = np.maximum(widest, 1e-12).astype(np.float32) / WEIGHT_LIMIT
        rounded = np.round(weights / scale).astype(np.int8)
        if inputs > outputs and by_token and not single_row:
            y = _product_by_token(steps, x, rounded, scale, seen.rows / smoothing)
        else:
            y, bias = steps.add("DynamicQuantizeMatMul", x, rounded, scale, "", bias, domain=DOMAIN), ""
    if bias:
        steps.add("Add", y, bias)
    steps.nodes[-1].output[0] = node.output[0]
    return steps.nodes, steps.constants


def _widest_pair(weights: Output) -> Output:
    """For each output, the most that two neighbouring weights can sum to, given inputs from 0 to 1."""
    pairs = np.pad(weights, ((0, len(weights) % 2), (0, 0))).reshape(-1, 2, weights.shape[1])
    widest: Output = np.maximum(pairs.clip(min=0).sum(axis=1), -pairs.clip(max=0).sum(axis=1)).max(axis=0)
    return widest


class _Steps:
    """The nodes and constants that take the place of one node."""

    def __init__(self, name: str) -> None:
        self._name = name
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []

    def add(self, operator: str, *inputs: str | ArrayLike, **attributes: Any) -> str:
        """An input is a tensor's name, or a constant. Gives the name of the output."""
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        output = f"{self._name}/step{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def _constant(self, value: ArrayLike) -> str:
        name = f"{self._name}/constant{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name


def _product_by_token(steps: _Steps, x: str, rounded: ArrayLike, scale: ArrayLike, rows: Output) -> str:
    """All tokens must share one zero point, so it is put where the samples' own mostly lie."""
    below, above = np.maximum(-rows.min(axis=1), 0), np.maximum(rows.max(axis=1), 1e-12)
    zero = np.uint8(np.clip(255 * np.median(below / (below + above)), 1, 254))
    last = np.array([-1], np.int64)
    step = steps.add(
        "Max",
        steps.add("Div", steps.add("ReduceMax", x, last), np.float32(255 - zero)),
        steps.add("Div", steps.add("ReduceMin", x, last), -np.float32(zero)),
        np.float32(1e-12),
    )
    flat = steps.add("Reshape", step, last)
    zeros = steps.add("Expand", zero, steps.add("Shape", flat))
    integers = steps.add("QuantizeLinear", x, flat, zeros, axis=-2)
    product = steps.add("MatMulIntegerToFloat", integers, rounded, np.float32(1), scale, zero, domain=DOMAIN)
    return steps.add("Mul", product, step)
