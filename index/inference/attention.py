"""Replaces each plain attention in an exported graph with ONNX Runtime's one operator for it.

As traced, a layer spends some thirty steps on splitting its heads and joining them again.
"""

from collections.abc import Sequence

import onnx
from onnx import helper, numpy_helper

DOMAIN = "com.microsoft"


class _Graph:
    def __init__(self, graph: onnx.GraphProto) -> None:
        self.makers = {name: node for node in graph.node for name in node.output}

    def back(self, name: str, operators: Sequence[str]) -> list[onnx.NodeProto] | None:
        """The nodes that lead to a tensor by their first inputs, if they are of just these kinds."""
        nodes = []
        for operator in operators:
            node = self.makers.get(name)
            if node is None or node.op_type != operator:
                return None
            nodes.append(node)
            name = node.input[0]
        return nodes

    def number(self, name: str) -> float | None:
        node = self.makers.get(name)
        values = numpy_helper.to_array(node.attribute[0].t) if node and node.op_type == "Constant" else None
        return float(values.item()) if values is not None and values.size == 1 else None


def with_fused_attention(model: onnx.ModelProto) -> onnx.ModelProto:
    """Changes the model. Attention with a mask, a bias or rotated positions has other steps, and stays."""
    graph, steps = model.graph, _Graph(model.graph)
    widths = {tensor.name: tensor.dims[-1] for tensor in graph.initializer if len(tensor.dims) == 1}
    for node in graph.node:
        if node.op_type == "Reshape" and (fused := _fused(node, steps, widths)):
            node.CopyFrom(fused)
    needed, kept = {output.name for output in graph.output}, []
    for node in reversed(graph.node):
        if not needed.isdisjoint(node.output):
            needed.update(node.input)
            kept.append(node)
    graph.ClearField("node")
    graph.node.extend(reversed(kept))
    model.opset_import.append(helper.make_opsetid(DOMAIN, 1))
    return model


def _fused(last: onnx.NodeProto, steps: _Graph, widths: dict[str, int]) -> onnx.NodeProto | None:
    joining = steps.back(last.input[0], ["Transpose", "Reshape", "MatMul", "Softmax", "MatMul"])
    if not joining:
        return None
    scaled = ["Mul", "Transpose", "Reshape", "Add"]
    query, key = (steps.back(name, scaled) for name in joining[-1].input)
    value = steps.back(joining[2].input[1], scaled[1:])
    if not (query and key and value):
        return None
    shape = steps.back(query[2].input[1], ["Concat"])
    head = steps.number(shape[0].input[-1]) if shape else None
    width, factors = widths.get(query[3].input[0]), [steps.number(each[0].input[1]) for each in (query, key)]
    if not (head and width and factors[0] and factors[1]):
        return None
    return helper.make_node(
        "MultiHeadAttention",
        [each[-1].output[0] for each in (query, key, value)],
        last.output,
        domain=DOMAIN,
        num_heads=round(width / head),
        scale=factors[0] * factors[1],
    )
