"""DINOv2 in int8 for ONNX Runtime: the fast path on a CPU.

The graph is put together straight from the weights, out of the runtime's fused operators. That takes a fraction of
a second where exporting and quantising take ten, and one graph serves every resolution.
"""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import torch
import torch.nn.functional as F
from onnx import TensorProto, helper, numpy_helper
from safetensors.numpy import load_file

from tuli.files import read_json
from tuli.vision.plain import IMAGENET

MEAN, DEVIATION = (np.array(IMAGENET[key], np.float32) for key in ("mean", "std"))
# Without VNNI a CPU sums pairs of products in 16 bits, which weights of the full 8 bits would overflow.
LARGEST_WEIGHT = 64
FUSED = "com.microsoft"


def supports(config: dict[str, Any]) -> bool:
    return config.get("model_type") == "dinov2" and not config.get("use_swiglu_ffn")


class Int8Dinov2:
    """Takes one photo at a time on one core, so that its features never depend on other photos."""

    def __init__(self, folder: Path) -> None:
        config, weights = read_json(folder / "config.json"), load_file(folder / "model.safetensors")
        self.patch = config["patch_size"]
        self._offsets = cache(_Offsets(weights))
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        tokens = _tokens(graph := _Graph(), config, weights, "patches", "offsets")
        model = graph.serialised({"patches": TensorProto.FLOAT, "offsets": TensorProto.FLOAT}, tokens)
        self._session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])

    def __call__(self, pixels: np.ndarray) -> np.ndarray:
        """uint8 (side, side, 3) -> (1 + patches, width), the class token first."""
        across = len(pixels) // self.patch
        cut = pixels[: across * self.patch, : across * self.patch].reshape(across, self.patch, across, self.patch, 3)
        patches = np.zeros((1, 1 + across**2, 3 * self.patch**2), np.float32)
        patches[0, 1:] = cut.swapaxes(1, 2).reshape(across**2, -1)
        return self._session.run(None, {"patches": patches, "offsets": self._offsets(across)})[0][0]


def from_pixels(folder: Path, side: int) -> bytes:
    """The graph for one resolution, which takes uint8 `pixels` (1, side, side, 3) and cuts the patches itself."""
    config, weights = read_json(folder / "config.json"), load_file(folder / "model.safetensors")
    graph, patch = _Graph(), config["patch_size"]
    across = side // patch
    x = graph.add("Slice", "pixels", np.array([0, 0]), np.array([across * patch] * 2), np.array([1, 2]))
    x = graph.add("Reshape", graph.add("Cast", x, to=TensorProto.FLOAT), np.array([across, patch, across, patch, 3]))
    x = graph.add("Reshape", graph.add("Transpose", x, perm=[0, 2, 1, 3, 4]), np.array([1, across**2, -1]))
    patches = graph.add("Pad", x, np.array([0, 1, 0, 0, 0, 0]))
    tokens = _tokens(graph, config, weights, patches, _Offsets(weights)(across))
    return graph.serialised({"pixels": TensorProto.UINT8}, tokens)


class _Offsets:
    """All that is added to the projected pixels: class token, positions, bias and the pixels' mean."""

    def __init__(self, weights: dict[str, np.ndarray]) -> None:
        kernel = weights["embeddings.patch_embeddings.projection.weight"]
        self.bias = weights["embeddings.patch_embeddings.projection.bias"] - kernel.sum((2, 3)) @ (MEAN / DEVIATION)
        self.first = weights["embeddings.cls_token"][0] + weights["embeddings.position_embeddings"][0, :1]
        self.positions = torch.tensor(weights["embeddings.position_embeddings"][0, 1:])

    def __call__(self, across: int) -> np.ndarray:
        trained = round(len(self.positions) ** 0.5)
        grid = F.interpolate(self.positions.T.reshape(1, -1, trained, trained), across, mode="bicubic")
        return np.concatenate([self.first, grid[0].flatten(1).T.numpy() + self.bias])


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
            helper.make_graph(self.nodes, "dinov2", given, [result], self.constants),
            opset_imports=[helper.make_opsetid("", 18), helper.make_opsetid(FUSED, 1)],
            ir_version=9,
        )
        return model.SerializeToString()

    def _constant(self, value: np.ndarray) -> str:
        self.constants.append(numpy_helper.from_array(value, f"constant{len(self.constants)}"))
        return self.constants[-1].name


def _tokens(graph: _Graph, config: dict[str, Any], weights: dict[str, np.ndarray], patches: str, offsets: Any) -> str:
    def pair(name: str) -> tuple[np.ndarray, np.ndarray]:
        return weights[f"{name}.weight"], weights[f"{name}.bias"]

    def norm(x: str, name: str) -> str:
        return graph.add("LayerNormalization", x, *pair(name), epsilon=config["layer_norm_eps"])

    def residual(x: str, branch: str, name: str, layer_scale: str) -> str:
        (weight, bias), gain = pair(name), weights[f"{layer_scale}.lambda1"]
        return graph.add("Add", x, graph.linear(branch, weight * gain[:, None], bias * gain))

    kernel = weights["embeddings.patch_embeddings.projection.weight"] / (255 * DEVIATION[:, None, None])
    x = graph.add("MatMul", patches, kernel.transpose(2, 3, 1, 0).reshape(-1, len(kernel)))
    x = graph.add("Add", x, offsets)
    for layer in (f"encoder.layer.{number}" for number in range(config["num_hidden_layers"])):
        each = [pair(f"{layer}.attention.attention.{name}") for name in ("query", "key", "value")]
        joined = graph.linear(norm(x, f"{layer}.norm1"), *map(np.concatenate, zip(*each, strict=True)))
        qkv = graph.add("Split", joined, outputs=3, num_outputs=3, axis=-1)
        attended = graph.add("MultiHeadAttention", *qkv, num_heads=config["num_attention_heads"], domain=FUSED)
        x = residual(x, attended, f"{layer}.attention.output.dense", f"{layer}.layer_scale1")
        hidden = graph.add("Gelu", graph.linear(norm(x, f"{layer}.norm2"), *pair(f"{layer}.mlp.fc1")), domain=FUSED)
        x = residual(x, hidden, f"{layer}.mlp.fc2", f"{layer}.layer_scale2")
    return norm(x, "layernorm")
