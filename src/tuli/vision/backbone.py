"""A frozen pretrained network, with all that decides the features that it gives."""

import re
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from tuli.errors import TuliError
from tuli.files import read_json
from tuli.vision.hub import fetch, revision_of
from tuli.vision.plain import VGG_MAP_WIDTH, is_clip, is_vgg

DEFAULT = "timm/vit_base_patch32_clip_224.openai"
DINOV2 = "facebook/dinov2-small"
CHEAPEST = "timm/resnet18.a1_in1k"
VGG = "timm/vgg16.tv_in1k"
STRIDE = 32  # of the default backbone and of the cheapest
LARGEST_RESOLUTION, LARGEST_GRID = 2048, 64


@dataclass(frozen=True)
class Backbone:
    name: str
    revision: str
    resolution: int = 224
    grid: int = 6  # patches are averaged down to grid x grid
    copy: Path | None = field(default=None, compare=False)  # the folder of its files, unless Hugging Face has them

    def __post_init__(self) -> None:
        # These come from strangers' models too, and name a file in the cache.
        sizes = (self.resolution, LARGEST_RESOLUTION), (self.grid, LARGEST_GRID)
        if not re.fullmatch("[0-9a-f]{40}", self.revision) or not all(n in range(1, most + 1) for n, most in sizes):
            raise ValueError("its backbone's revision, resolution or grid is not a possible one")

    @classmethod
    def named(cls, name: str) -> Self:
        """A timm or DINOv2 model on Hugging Face or in a folder, at the resolution that it usually runs at."""
        config = read_json(fetch(name) / "config.json")
        if "pretrained_cfg" not in config and config.get("model_type") != "dinov2":
            raise TuliError(f"{name} cannot be a backbone. Choose a DINOv2 such as {DINOV2}, or a timm model.")
        is_dinov2 = "dinov2" in config.get("architecture", "dinov2")
        resolution = 224 if is_dinov2 else config["pretrained_cfg"]["input_size"][-1]
        copy = Path(name).resolve() if Path(name).is_dir() else None
        grid = 7 if is_vgg(config) or is_clip(config) else 6
        return cls(copy.name if copy else name, revision_of(name), resolution, grid, copy)

    def at(self, resolution: int) -> Self:
        """With no more cells than the network has patches at that resolution."""
        grid = min(self.grid, resolution // STRIDE) if self.name in (DEFAULT, CHEAPEST) else self.grid
        return replace(self, resolution=resolution, grid=grid)

    def as_dict(self) -> dict[str, Any]:
        return {"name": self.name, "revision": self.revision, "resolution": self.resolution, "grid": self.grid}

    @property
    def folder(self) -> Path:
        return fetch(str(self.copy)) if self.copy else fetch(self.name, self.revision)

    @cached_property
    def identity(self) -> str:
        """Files in a folder are known by their content, whichever revision they claim to be."""
        return revision_of(str(self.folder)) if self.copy or Path(self.name).is_dir() else self.revision

    @cached_property
    def config(self) -> dict[str, Any]:
        return read_json(self.folder / "config.json")

    @property
    def width(self) -> int:
        """Of each token."""
        return VGG_MAP_WIDTH if is_vgg(self.config) else self.config.get("hidden_size") or self.config["num_features"]

    @property
    def dense_width(self) -> int:
        """Of the dense layers that follow the last map, which only VGG has."""
        return self.config["num_features"] if is_vgg(self.config) else 0

    @property
    def whole_width(self) -> int:
        return self.dense_width or self.width

    def __str__(self) -> str:
        return f"{self.name} at {self.resolution} pixels"
