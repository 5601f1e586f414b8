"""What a user asked `train` for, checked before any time is spent."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import torch

from tuli.errors import TuliError
from tuli.files import PathLike
from tuli.layers.devices import pick_device
from tuli.model import Model, load
from tuli.model.folder import CONFIG
from tuli.model.kinds import TABLES, Kind, choosable, chosen_settings, class_of
from tuli.model.model import SEEDS
from tuli.painters.base import Painter
from tuli.training.part import Part
from tuli.vision.backbone import Backbone


@dataclass(frozen=True)
class Recipe:
    classes: dict[str, type[Part]]  # by role
    settings: dict[str, dict[str, Any]]  # by role: those that the user chose
    backbone: Backbone | str | None  # a name leaves the resolution to the budget
    hidden_words: tuple[str, ...]
    seed: int
    device: torch.device

    @classmethod
    def of(
        cls,
        kinds: Mapping[str, Kind],
        size: int | None,
        backbone: str | None,
        settings: Mapping[str, Any],
        config: PathLike | None,
        hidden_words: Iterable[str],
        seed: int,
        device: str | None,
    ) -> Self:
        """What is given wins over what `config` has, and that over the defaults."""
        earlier = _model_of(Path(config), kinds) if config else None
        classes, inherited = {}, dict[str, Any]()
        for role in TABLES:
            part = getattr(earlier, role, None)
            usual = "default" if earlier is None else type(part) if part else "none"
            if found := class_of(role, kinds.get(role) or usual):
                classes[role] = found
                if type(part) is found:
                    inherited |= {f"{role}.{key}": getattr(part.settings, key) for key in choosable(found)}
        chosen = chosen_settings(classes, inherited | dict(settings))
        if (drawing := classes.get("painter")) and issubclass(drawing, Painter):
            if size is not None:
                chosen["painter"]["size"] = size
            if chosen["painter"].get("size", drawing.sizes[0]) not in drawing.sizes:
                raise TuliError(f"This painter draws at --size {' or '.join(map(str, drawing.sizes))} only.")
        if not 0 <= seed < SEEDS:
            raise TuliError(f"--seed must be from 0 to {SEEDS - 1}, not {seed}.")
        return cls(
            classes,
            chosen,
            backbone or (earlier.backbone if earlier else None),
            tuple(hidden_words),
            seed,
            pick_device(device),
        )

    @property
    def feature_share(self) -> float:
        """The most of the budget that the backbone may take. Captions gain much from it, and pictures little."""
        if "painter" not in self.classes:
            return 0.5
        return 0.3 if "captioner" in self.classes else 0.1


def _model_of(config: Path, kinds: Mapping[str, Kind]) -> Model:
    own: dict[str, Any] = {role: kind for role, kind in kinds.items() if isinstance(kind, type)}
    return load(config.parent if config.name == CONFIG else config, device="cpu", **own)
