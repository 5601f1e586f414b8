"""A frozen pretrained network, with all that decides the features that it gives."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from tuli.errors import TuliError
from tuli.files import read_json
from tuli.vision.hub import fetch, revision_of

DEFAULT = "facebook/dinov2-small"
CHEAPEST = "timm/resnet18.a1_in1k"


@dataclass(frozen=True)
class Backbone:
    name: str
    revision: str
    resolution: int = 224
    grid: int = 6  # patches are averaged down to grid x grid

    @classmethod
    def named(cls, name: str) -> Self:
        """A timm or DINOv2 model on Hugging Face or in a folder, at the resolution that it usually runs at."""
        name = str(Path(name).resolve()) if Path(name).is_dir() else name
        config = read_json(fetch(name) / "config.json")
        if "pretrained_cfg" in config:
            usual = config["pretrained_cfg"]["input_size"][-1]
            return cls(name, revision_of(name), 224 if "dinov2" in config["architecture"] else usual)
        if config.get("model_type") == "dinov2":
            return cls(name, revision_of(name))
        raise TuliError(f"{name} cannot be a backbone. Choose a DINOv2 such as {DEFAULT}, or a timm model: {CHEAPEST}.")

    @property
    def folder(self) -> Path:
        return fetch(self.name, self.revision)

    @property
    def config(self) -> dict[str, Any]:
        return read_json(self.folder / "config.json")

    @property
    def width(self) -> int:
        return self.config.get("hidden_size") or self.config["num_features"]

    def __str__(self) -> str:
        return f"{self.name} at {self.resolution} pixels"
