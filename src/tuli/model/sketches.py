"""Drawn pictures beside the training photos that they are nearest to."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from PIL import Image

from tuli.data.photo import Photo
from tuli.metrics.likeness import Neighbours, neighbours, thumbnails
from tuli.vision.squares import squares

BATCH = 512


@dataclass(frozen=True)
class Sketches:
    prompts: list[str]
    pictures: list[Image.Image]
    training: Sequence[Photo]
    neighbours: Neighbours
    real: Sequence[Photo] = ()  # the photo that each prompt was written for

    @classmethod
    def of(
        cls, prompts: list[str], pictures: list[Image.Image], training: Sequence[Photo], real: Sequence[Photo] = ()
    ) -> Self:
        pixels = squares(training, 64)
        batches = (thumbnails(pixels[start : start + BATCH]) for start in range(0, len(pixels), BATCH))
        return cls(prompts, pictures, training, neighbours(thumbnails(pictures), batches), real)

    def nearest(self, number: int) -> Photo:
        return self.training[self.neighbours.nearest[number]]
