"""The generators of both stages."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from tuli.painters.base import Noise
from tuli.painters.gan.blocks import (
    Augmentation,
    Enlarge,
    Residual,
    Seed,
    convolution,
    halving,
    initialise,
    joined,
    normed,
)
from tuli.painters.gan.painter import PROJECTED, GanSettings

SKETCH = 64  # the side of stage I's pictures


@dataclass
class StackSettings(GanSettings):
    size: int = 256
    residual_blocks: int = 4


class StageOne(nn.Module):
    def __init__(self, settings: StackSettings) -> None:
        super().__init__()
        self.noise = settings.noise
        self.augmentation = Augmentation(settings.text_width, settings.condition)
        self.layers = nn.Sequential(
            Seed(settings.condition + settings.noise, 8 * settings.width), *_enlarging(8 * settings.width, 4)
        )
        initialise(self)

    def forward(self, texts: Tensor, noise: Noise) -> tuple[Tensor, Tensor]:
        condition, divergence = self.augmentation(texts[:, 0], noise)
        return self.layers(torch.cat([condition, noise(self.noise)], 1)).tanh(), divergence


class StageTwo(nn.Module):
    """Encodes the sketch to a quarter of its side, joins the text, and enlarges that. It takes no new z."""

    def __init__(self, settings: StackSettings) -> None:
        super().__init__()
        width = max(settings.width // 2, 1) if settings.preset == "budget" else settings.width
        top, self.adds_to_sketch = 4 * width, settings.critic == PROJECTED
        self.augmentation = Augmentation(settings.text_width, settings.condition)
        first = nn.Sequential(convolution(3, width), nn.ReLU())
        self.encode = nn.ModuleList([first, normed(halving(width, 2 * width)), normed(halving(2 * width, top))])
        residuals = (
            Residual(normed(convolution(top, top)), normed(convolution(top, top), None))
            for _ in range(settings.residual_blocks)
        )
        self.rework = nn.Sequential(normed(convolution(top + settings.condition, top)), *residuals)
        doublings = (settings.size // 32).bit_length()
        # Maps at the full size would take a third of each step.
        enlarging = _enlarging(top, doublings - 1, Enlarge) if self.adds_to_sketch else _enlarging(top, doublings)
        self.enlarge = nn.ModuleList(enlarging)
        initialise(self)
        if self.adds_to_sketch:  # it starts out adding next to nothing
            next(self.enlarge[-1].parameters()).data /= 50

    def forward(self, sketches: Tensor, texts: Tensor, noise: Noise) -> tuple[Tensor, Tensor]:
        condition, divergence = self.augmentation(texts[:, 0], noise)
        x, encoded = sketches.contiguous(memory_format=torch.channels_last), []
        for layer in self.encode:
            encoded.append(x := layer(x))
        x = self.rework(joined(encoded.pop(), condition))
        for layer in self.enlarge:
            x = layer(x) + encoded.pop() if encoded and self.adds_to_sketch else layer(x)
        if self.adds_to_sketch:
            return (F.interpolate(sketches, x.shape[2:], mode="bicubic") + x / 2).clamp(-1, 1), divergence
        return x.tanh(), divergence


def _enlarging(channels: int, doublings: int, last: Callable[[int, int], nn.Module] = convolution) -> list[nn.Module]:
    widths = [max(channels // 2**n, min(channels // 4, 16)) for n in range(doublings + 1)]
    return [*(normed(Enlarge(*pair)) for pair in pairwise(widths)), last(widths[-1], 3)]
