"""What captioners, painters and the search embedding have in common, and what they learn from."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import torch
from torch import nn

from tuli.data.corpus import Example, Text
from tuli.text.vocabulary import Vocabulary
from tuli.training.stage import Stage
from tuli.vision.backbone import Backbone
from tuli.vision.features import Features

LEARNT = {"learnt": True}  # as a field's metadata, marks a setting that is taken from the data and not chosen


@dataclass(frozen=True)
class Sample:
    """The photos of one split, with their features in the same order."""

    examples: list[Example]
    features: Features

    def __len__(self) -> int:
        return len(self.examples)

    @cached_property
    def captions(self) -> list[Text]:
        return [caption for example in self.examples for caption in example.captions]

    def pick_captions(self, photos: np.ndarray) -> np.ndarray:
        """One caption of each of these photos, at random, as an index into `captions`."""
        counts = self._firsts[photos + 1] - self._firsts[photos]
        return self._firsts[photos] + torch.randint(2**31, photos.shape).numpy() % counts

    @cached_property
    def _firsts(self) -> np.ndarray:
        return np.cumsum([0, *(len(example.captions) for example in self.examples)])


@dataclass(frozen=True)
class Material:
    train: Sample
    validation: Sample  # may be empty
    backbone: Backbone
    device: torch.device
    seed: int = 0
    hidden_words: tuple[str, ...] = ()  # words and phrases that are never to appear in a caption


class Part(nn.Module, ABC):
    """A settings dataclass, networks, and the stages that train them.

    A part is saved as its settings, vocabulary and state dict, and must be whole again from those.
    """

    Settings: ClassVar[type[Any]]  # a dataclass of JSON values

    def __init__(self, settings: Any, vocabulary: Vocabulary) -> None:
        super().__init__()
        self.settings, self.vocabulary = settings, vocabulary

    @classmethod
    @abstractmethod
    def create(cls, material: Material, **chosen: Any) -> Self:
        """An untrained part that suits the material. `chosen` holds the settings that the user fixed."""

    @abstractmethod
    def stages(self, material: Material) -> list[Stage]: ...

    @property
    def device(self) -> torch.device:
        return next((weight.device for weight in self.parameters()), torch.device("cpu"))
