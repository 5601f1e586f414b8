"""What every painter offers."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import ClassVar

import torch
from PIL import Image
from torch import Tensor

from tuli.training.batches import evenly
from tuli.training.part import Material, Part

# Kernels round differently at different batch sizes, so pictures are always painted this many at a time.
CHUNK = 8


class Painter(Part):
    """Its vocabulary holds every word that it knows, folded, and its settings have a `size` in pixels."""

    sizes: ClassVar[tuple[int, ...]] = (64,)

    @abstractmethod
    def paint(self, prompts: Sequence[str], noise: "Noise", guidance: float | None) -> Tensor:
        """(prompts, 3, size, size) from -1 to 1. All chance must come from `noise`."""

    def draw(self, prompts: Sequence[str], seeds: Sequence[int], guidance: float | None = None) -> list[Image.Image]:
        """A picture for each prompt, which depends on that prompt and its seed alone."""
        pictures: list[Image.Image] = []
        for start in range(0, len(prompts), CHUNK):
            chunk = [min(number, len(prompts) - 1) for number in range(start, start + CHUNK)]
            noise = Noise([seeds[number] for number in chunk], self.device)
            painted = self.paint([prompts[number] for number in chunk], noise, guidance)
            pixels = ((painted + 1) * 127.5).round().clamp(0, 255).byte().permute(0, 2, 3, 1).cpu().numpy()
            pictures += map(Image.fromarray, pixels)
        return pictures[: len(prompts)]

    def preview(self, material: Material, count: int = CHUNK) -> list[tuple[str, Image.Image]]:
        """The same few prompts and seeds each time, to watch the painter learn."""
        sample = material.validation if len(material.validation) >= CHUNK else material.train
        prompts = [sample.examples[index].captions[0].text for index in evenly(len(sample), count)]
        return list(zip(prompts, self.draw(prompts, range(len(prompts))), strict=True))


class Noise:
    """Normal noise in which each picture has a stream of its own, the same on every device."""

    def __init__(self, seeds: Sequence[int], device: torch.device) -> None:
        self._streams, self._device = [torch.Generator().manual_seed(seed) for seed in seeds], device

    def __call__(self, *shape: int) -> Tensor:
        """(pictures, *shape)."""
        return torch.stack([torch.randn(shape, generator=stream) for stream in self._streams]).to(self._device)
