"""A vision Transformer as an int8 graph for ONNX Runtime.

The graph is put together straight from the weights, out of the runtime's fused operators. That takes a tenth of the
time of exporting and quantising, and one graph serves every resolution.
"""

from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from tuli.vision.vit import Layer, Pair, Vit

# Without VNNI a CPU sums pairs of products in 16 bits, which weights of the full 8 bits would overflow.
LARGEST_WEIGHT = 64
FUSED = "com.microsoft"


def from_patches(vit: Vit) -> bytes:
    """It takes `patches` (1, 1 + patches, pixels), whose first row is blank, and `offsets`."""
    tokens = _tokens(graph := _Graph(), vit, "patches", "offsets")
    return graph.serialised({"patches": TensorProto.FLOAT, "offsets": TensorProto.FLOAT}, tokens)


def from_pixels(vit: Vit, side: int) -> bytes:
    """The graph for one resolution, which takes uint8 `pixels` (1, side, side, 3) and cuts the patches itself."""
    graph, patch, across = _Graph(), vit.patch, side // vit.patch
    x = graph.add("Slice", "pixels", np.array([0, 0]), np.array([across * patch] * 2), np.array([1, 2]))
    x = graph.add("Reshape", graph.add("Cast", x, to=TensorProto.FLOAT), np.array([across, patch, across, patch, 3]))
    x = graph.add("Reshape", graph.add("Transpose", x, perm=[0, 2, 1, 3, 4]), np.array([1, across**2, -1]))
    patches = graph.add("Pad", x, np.array([0, 1, 0, 0, 0, 0]))
    return graph.serialised({"pixels": TensorProto.UINT8}, _tokens(graph, vit, patches, vit.offsets(across)))


class _Graph:
    def __init__(self) -> None:
        self.nodes: list[Any] = []
        self.constants: list[TensorProto] = []

    def add(self, operator: str, *inputs: str | np.ndarray, outputs: int = 1, **attributes: Any) -> Any:
        """Adds a node over earlier results and constants, and gives the name of its result, or a list of them."""
        names = [self._constant(value) if isinstance(value, np.ndarray) else value for value in inputs]
        results = [f"{operator}{len(self.nodes)}.{number}" for number in range(outputs)]
        self.nodes.append(helper.make_node(operator, names, results, **attributes))
        return results if outputs > 1 else results[0]

    def linear(self, x: str, weight: np.ndarray, bias: np.ndarray) -> str:
        scale = np.abs(weight).max(1).clip(1e-12) / LARGEST_WEIGHT
        rounded = np.rint(weight / scale[:, None]).astype(np.int8).T
        return self.add("DynamicQuantizeMatMul", x, rounded, scale, "", bias, domain=FUSED)

    def serialised(self, inputs: dict[str, Any], output: str) -> bytes:
        *given, result = (
            helper.make_tensor_value_info(name, kind, None)
            for name, kind in (inputs | {output: TensorProto.FLOAT}).items()
        )
        model = helper.make_model(
            helper.make_graph(self.nodes, "backbone", given, [result], self.constants),
            opset_imports=[helper.make_opsetid("", 18), helper.make_opsetid(FUSED, 1)],
            ir_version=9,
        )
        return model.SerializeToString()

    def _constant(self, value: np.ndarray) -> str:
        self.constants.append(numpy_helper.from_array(value, f"constant{len(self.constants)}"))
        return self.constants[-1].name


def _tokens(graph: _Graph, vit: Vit, patches: str, offsets: Any) -> str:
    def norm(x: str, weights: Pair) -> str:
        return graph.add("LayerNormalization", x, *weights, epsilon=vit.epsilon)

    def rows(x: str, start: int, end: int = 2**30) -> str:
        return graph.add("Slice", x, np.array([start]), np.array([end]), np.array([1]))

    def through(layer: Layer, x: str, *, first_only: bool = False) -> str:
        joined = graph.linear(norm(x, layer.before_attention), *layer.qkv)
        query, key, value = graph.add("Split", joined, outputs=3, num_outputs=3, axis=-1)
        if first_only:
            x, query = rows(x, 0, 1), rows(query, 0, 1)
        attended = graph.add("MultiHeadAttention", query, key, value, num_heads=vit.heads, domain=FUSED)
        x = graph.add("Add", x, graph.linear(attended, *layer.out))
        hidden = graph.linear(norm(x, layer.before_mlp), *layer.up)
        hidden = graph.add("QuickGelu" if vit.is_clip else "Gelu", hidden, domain=FUSED)
        return graph.add("Add", x, graph.linear(hidden, *layer.down))

    # The pixels stay in float32: rounding this one layer costs more than rounding all the others.
    x = graph.add("Add", graph.add("MatMul", patches, vit.projection), offsets)
    x, (*layers, last) = norm(x, vit.first_norm) if vit.is_clip else x, vit.layers()
    for layer in layers:
        x = through(layer, x)
    if not vit.is_clip:
        return norm(through(last, x), vit.last_norm)
    # CLIP was trained through its class token alone, so its patches are taken as its last layer reads them.
    whole = norm(through(last, x, first_only=True), vit.last_norm)
    return graph.add("Concat", whole, rows(norm(x, last.before_attention), 1), axis=1)
