"""The weights of a vision Transformer in one form, whether they were published as DINOv2's or as CLIP's."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from safetensors import safe_open

from tuli.files import read_json
from tuli.vision.hub import IMAGE_TOWER, weights_in
from tuli.vision.plain import IMAGENET, is_clip

Pair = tuple[np.ndarray, np.ndarray]  # a weight and its bias


class Layer(NamedTuple):
    before_attention: Pair
    qkv: Pair
    out: Pair
    before_mlp: Pair
    up: Pair
    down: Pair


def supports(folder: Path) -> bool:
    if is_clip(config := read_json(folder / "config.json")):
        names = safe_open(weights_in(folder), "np").keys()
        return f"{IMAGE_TOWER}class_embedding" in names  # timm saves its own copies under other names
    return config.get("model_type") == "dinov2" and not config.get("use_swiglu_ffn")


class Vit:
    """The layers are read only when they are asked for."""

    layers: Callable[[], Iterator[Layer]]

    def __init__(self, folder: Path) -> None:
        self._config, self._file = read_json(folder / "config.json"), safe_open(weights_in(folder), "np")
        self.is_clip = is_clip(self._config)
        if self.is_clip:
            kernel, bias, first = self._get("conv1.weight"), np.zeros(1, np.float32), self._get("class_embedding")
            positions, self.layers = self._get("positional_embedding"), self._clip_layers
            self.first_norm, self.last_norm = self._pair("ln_pre"), self._pair("ln_post")
            self.heads, self.epsilon = len(kernel) // 64, 1e-5
        else:
            kernel, bias = self._pair("embeddings.patch_embeddings.projection")
            first, positions = self._get("embeddings.cls_token")[0], self._get("embeddings.position_embeddings")[0]
            self.last_norm, self.layers = self._pair("layernorm"), self._dinov2_layers
            self.heads, self.epsilon = self._config["num_attention_heads"], self._config["layer_norm_eps"]
        statistics = self._config.get("pretrained_cfg", IMAGENET)
        mean, self._deviation = (np.array(statistics[key], np.float32) for key in ("mean", "std"))
        self.patch, self._kernel = kernel.shape[2], kernel
        self._bias = bias - kernel.sum((2, 3)) @ (mean / self._deviation)
        self._first, self._positions = first + positions[:1], torch.from_numpy(positions[1:])

    @property
    def projection(self) -> np.ndarray:
        """From a patch's raw pixels, row by row."""
        kernel = self._kernel / (255 * self._deviation[:, None, None])
        return kernel.transpose(2, 3, 1, 0).reshape(-1, len(kernel))

    def offsets(self, across: int) -> np.ndarray:
        """All that is added to the projected pixels: class token, positions, bias and the pixels' mean."""
        trained = round(len(self._positions) ** 0.5)
        grid = F.interpolate(self._positions.T.reshape(1, -1, trained, trained), across, mode="bicubic")
        return np.concatenate([self._first, grid[0].flatten(1).T.numpy() + self._bias])

    def _clip_layers(self) -> Iterator[Layer]:
        names = self._file.keys()
        for number in range(sum(name.startswith(IMAGE_TOWER) and name.endswith("ln_1.bias") for name in names)):
            layer = f"transformer.resblocks.{number}"
            qkv = self._get(f"{layer}.attn.in_proj_weight"), self._get(f"{layer}.attn.in_proj_bias")
            rest = (self._pair(f"{layer}.{name}") for name in ("attn.out_proj", "ln_2", "mlp.c_fc", "mlp.c_proj"))
            yield Layer(self._pair(f"{layer}.ln_1"), qkv, *rest)

    def _dinov2_layers(self) -> Iterator[Layer]:
        def scaled(name: str, layer_scale: str) -> Pair:
            (weight, bias), gain = self._pair(name), self._get(f"{layer_scale}.lambda1")
            return weight * gain[:, None], bias * gain

        for layer in (f"encoder.layer.{number}" for number in range(self._config["num_hidden_layers"])):
            each = [self._pair(f"{layer}.attention.attention.{name}") for name in ("query", "key", "value")]
            weight, bias = map(np.concatenate, zip(*each, strict=True))
            yield Layer(
                self._pair(f"{layer}.norm1"),
                (weight, bias),
                scaled(f"{layer}.attention.output.dense", f"{layer}.layer_scale1"),
                self._pair(f"{layer}.norm2"),
                self._pair(f"{layer}.mlp.fc1"),
                scaled(f"{layer}.mlp.fc2", f"{layer}.layer_scale2"),
            )

    def _pair(self, name: str) -> Pair:
        return self._get(f"{name}.weight"), self._get(f"{name}.bias")

    def _get(self, name: str) -> np.ndarray:
        return self._file.get_tensor(IMAGE_TOWER * self.is_clip + name).astype(np.float32, copy=False)
