"""What the stages that learn from pixels share."""

from functools import cached_property

import numpy as np
import torch
from PIL.Image import Image
from torch import Tensor

from tuli.metrics.likeness import thumbnails
from tuli.painters.base import Painter
from tuli.training.batches import evenly
from tuli.training.part import Material
from tuli.training.stage import Stage
from tuli.vision.store import Rows


class PaintingStage(Stage):
    averaged = 0.05

    def __init__(self, painter: Painter, material: Material, side: int) -> None:
        self.material, self.side, self.settings, self._painter = material, side, painter.settings, painter

    @cached_property
    def pixels(self) -> Rows:
        return self.material.squares(self.side)

    def real(self, batch: np.ndarray) -> Tensor:
        """(batch, 3, side, side) from -1 to 1. Numbers past the last photo are the mirror images."""
        mirrored, photos = np.divmod(batch, len(self.pixels))
        pixels = self.pixels[photos].copy()
        pixels[mirrored == 1] = pixels[mirrored == 1, :, ::-1]
        return torch.from_numpy(pixels).to(self.material.device).permute(0, 3, 1, 2) / 127.5 - 1

    def rate(self, done: float) -> float:
        return min(1, 0.1 + 2 * (1 - done))

    def preview(self) -> list[tuple[str, Image]]:
        return self._painter.preview(self.material)

    def validate(self) -> dict[str, float]:
        """How much the pictures differ from one another, against how much photos do."""
        if len(self.pixels) < 8:
            return {}
        drawn, real = [picture for _, picture in self.preview()], self.pixels[evenly(len(self.pixels), 32)]
        ours, theirs = (thumbnails(each).std(0).mean().item() for each in (drawn, real))
        return {"variety": ours / max(theirs, 1e-3)}
