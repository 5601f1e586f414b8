"""What every painter offers."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import ClassVar, NamedTuple

import torch
from PIL import Image
from torch import Tensor

from tuli.training.batches import evenly
from tuli.training.part import Material, Part

PREVIEWS = 8


class Working(NamedTuple):
    """One step on the way to a picture."""

    title: str
    pictures: dict[str, Tensor]  # each (3, side, side) from -1 to 1, by its label
    attention: Sequence[tuple[str, float]] = ()  # each word of the prompt, with its share


class Noise:
    """Normal noise in which each picture has a stream of its own, the same on every device."""

    def __init__(self, seeds: Sequence[int], device: torch.device) -> None:
        self._streams, self._device = [torch.Generator().manual_seed(seed) for seed in seeds], device

    def __call__(self, *shape: int) -> Tensor:
        """(pictures, *shape)."""
        return torch.stack([torch.randn(shape, generator=stream) for stream in self._streams]).to(self._device)


class FreshNoise(Noise):
    """For training, in which no picture is drawn twice."""

    def __init__(self, pictures: int, device: torch.device) -> None:
        self._pictures, self._device = pictures, device

    def __call__(self, *shape: int) -> Tensor:
        return torch.randn(self._pictures, *shape, device=self._device)


class Painter(Part):
    """Its vocabulary holds every word that it knows, folded, and its settings have a `size` in pixels."""

    sizes: ClassVar[tuple[int, ...]] = (64,)

    @abstractmethod
    def read(self, prompt: str) -> Tensor:
        """The prompt as a tensor, of the same shape for every prompt. A blend of two prompts lies between theirs."""

    @abstractmethod
    def paint(self, texts: Tensor, noise: Noise, guidance: float | None) -> Tensor:
        """What `read` gave, stacked -> (pictures, 3, size, size) from -1 to 1. All chance must come from `noise`."""

    def workings(self, prompt: str, seed: int) -> list[Working]:
        """How that picture comes about, where there is something to show."""
        return []

    @torch.no_grad()
    def draw(self, prompts: Sequence[str], seeds: Sequence[int], guidance: float | None = None) -> list[Image.Image]:
        """A picture for each prompt, which depends on that prompt and its seed alone."""
        texts = {prompt: self.read(prompt) for prompt in dict.fromkeys(prompts)}
        return self._draw([texts[prompt] for prompt in prompts], seeds, guidance)

    @torch.no_grad()
    def blend(self, first: str, last: str, count: int, seed: int, guidance: float | None = None) -> list[Image.Image]:
        start, end = self.read(first), self.read(last)
        return self._draw([start.lerp(end, n / (count - 1)) for n in range(count)], [seed] * count, guidance)

    def preview(self, material: Material, count: int = PREVIEWS) -> list[tuple[str, Image.Image]]:
        """The same few prompts and seeds each time, to watch the painter learn."""
        sample = material.validation if len(material.validation) >= PREVIEWS else material.train
        prompts = [sample.examples[index].captions[0].text for index in evenly(len(sample), count)]
        return list(zip(prompts, self.draw(prompts, range(len(prompts))), strict=True))

    def _draw(self, texts: list[Tensor], seeds: Sequence[int], guidance: float | None) -> list[Image.Image]:
        pictures: list[Image.Image] = []
        # Kernels round differently at different batch sizes, so a painter always paints as many at a time.
        at_once = 8 if self.settings.size <= 64 else 1
        for start in range(0, len(texts), at_once):
            chunk = [min(number, len(texts) - 1) for number in range(start, start + at_once)]
            noise = Noise([seeds[number] for number in chunk], self.device)
            pictures += map(as_image, self.paint(torch.stack([texts[number] for number in chunk]), noise, guidance))
        return pictures[: len(texts)]


def as_image(picture: Tensor) -> Image.Image:
    """(3, side, side) from -1 to 1."""
    return Image.fromarray(((picture.float() + 1) * 127.5).round().clamp(0, 255).byte().permute(1, 2, 0).cpu().numpy())
