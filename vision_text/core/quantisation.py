"""Rewrites a network so that its large matrix products run in 8 bits.

Weights get a scale for each output channel, and ONNX Runtime scales the activations on each call.
"""

from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

RUNTIME = "com.microsoft"  # the domain of ONNX Runtime's own operators
NARROWEST = 96  # channels in and out, below which scaling the activations costs more than it saves
PLAIN = {"group": 1, "strides": [1, 1], "pads": [0, 0, 0, 0]}  # a convolution that is only a product
CHANNELS_LAST, CHANNELS_FIRST = (0, 2, 3, 1), (0, 3, 1, 2)


def quantised(path: Path) -> bytes:
    """Takes each wide product that a bias follows: a matrix's, or a 1x1 convolution's."""
    model = onnx.load(path)
    graph = model.graph
    arrays = {each.name: numpy_helper.to_array(each) for each in graph.initializer}
    biases = {node.input[0]: node for node in graph.node if node.op_type == "Add" and node.input[1] in arrays}
    nodes, folded = [], set()
    for node in graph.node:
        bias, weights = biases.get(node.output[0]), _matrix(node, arrays)
        if bias and weights is not None and arrays[bias.input[1]].size == weights.shape[1]:
            output = bias.output[0]
            constants = f"{output}/weights", f"{output}/scales", f"{output}/bias"
            arrays |= dict(zip(constants, (*in_8_bits(weights), arrays[bias.input[1]].ravel()), strict=True))
            nodes += _product(node, *constants, output)
            folded.add(output)
        elif node.output[0] not in folded:
            nodes.append(node)
    used = {name for node in nodes for name in node.input}
    stored = [numpy_helper.from_array(array, name) for name, array in arrays.items() if name in used]
    graph.CopyFrom(helper.make_graph(nodes, graph.name, graph.input, graph.output, stored))
    model.opset_import.append(helper.make_opsetid(RUNTIME, 1))
    return model.SerializeToString()


def in_8_bits(weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Integers, and a scale for each column.

    Without VNNI, x86 adds the products of two rows in 16 bits, which saturate if their weights sum to more than 128.
    Scaling by the largest such sum avoids that, and costs far less than the bit that is usually given up.
    """
    pairs = np.add.reduceat(weights, np.arange(0, len(weights), 2))
    scales = np.abs(np.vstack([weights, pairs])).max(axis=0).clip(1e-12) / 127
    return np.rint(weights / scales).astype(np.int8), scales


def _matrix(node: onnx.NodeProto, arrays: dict[str, np.ndarray]) -> np.ndarray | None:
    """Its weights, with a row for each input channel."""
    if node.op_type not in ("Conv", "MatMul") or (weights := arrays.get(node.input[1])) is None:
        return None
    given = {each.name: helper.get_attribute_value(each) for each in node.attribute}
    is_plain = len(node.input) == 2 and all(given.get(name, value) == value for name, value in PLAIN.items())
    weights = weights[:, :, 0, 0].T if weights.shape[2:] == (1, 1) else weights
    return weights if is_plain and weights.ndim == 2 and min(weights.shape) >= NARROWEST else None


def _product(node: onnx.NodeProto, weights: str, scales: str, bias: str, output: str) -> list[onnx.NodeProto]:
    """ONNX Runtime cancels the transpositions between two convolutions in a row."""

    def multiplied(given: str, result: str) -> onnx.NodeProto:
        return helper.make_node("DynamicQuantizeMatMul", [given, weights, scales, "", bias], [result], domain=RUNTIME)

    if node.op_type == "MatMul":
        return [multiplied(node.input[0], output)]
    return [
        helper.make_node("Transpose", node.input[:1], [f"{output}/in"], perm=CHANNELS_LAST),
        multiplied(f"{output}/in", f"{output}/out"),
        helper.make_node("Transpose", [f"{output}/out"], [output], perm=CHANNELS_FIRST),
    ]
