"""What the stages that learn from pixels share."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
import torch
from PIL.Image import Image
from torch import Tensor, nn

from tuli.metrics.likeness import thumbnails
from tuli.painters.base import Painter
from tuli.training.batches import evenly
from tuli.training.part import Material
from tuli.training.stage import Stage
from tuli.vision.store import Rows


def mirrored(squares: Rows, batch: np.ndarray) -> np.ndarray:
    """Numbers past the last photo are the mirror images."""
    flips, photos = np.divmod(batch, len(squares))
    pixels = squares[photos].copy()
    pixels[flips == 1] = pixels[flips == 1, :, ::-1]
    return pixels


def as_pictures(pixels: Tensor, device: torch.device) -> Tensor:
    return pixels.to(device) / 127.5 - 1


class PaintingStage(Stage):
    averaged = 0.05

    def __init__(self, painter: Painter, material: Material, side: int) -> None:
        self.material, self.side, self.settings, self._painter = material, side, painter.settings, painter

    @cached_property
    def pixels(self) -> Rows:
        return self.material.squares(self.side)

    def real(self, batch: np.ndarray) -> Tensor:
        """(batch, 3, side, side) from -1 to 1."""
        return as_pictures(torch.from_numpy(mirrored(self.pixels, batch)).permute(0, 3, 1, 2), self.material.device)

    def renew_statistics(self, paint: Callable[[], object]) -> None:
        """The averaged weights do not share their batch statistics with the live ones."""
        norms = [layer for layer in self.network.modules() if isinstance(layer, nn.BatchNorm2d)]
        for count in range(1, 5):
            for norm in norms:
                norm.momentum = 1 / count
            paint()
        for norm in norms:
            norm.momentum = 0.1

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
