"""What captioners, painters and the search embedding have in common, and what they learn from."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import torch
from torch import nn

from tuli.data.corpus import Example, Text
from tuli.files import PathLike
from tuli.layers.devices import fast_dtype
from tuli.text.vocabulary import Vocabulary
from tuli.training.stage import Stage
from tuli.vision.backbone import Backbone
from tuli.vision.features import Extractor, Features
from tuli.vision.squares import squares
from tuli.vision.store import Rows

LEARNT = {"learnt": True}  # as a field's metadata, marks a setting that is taken from the data and not chosen
PAPER = "paper"
USUAL_EFFORT = 150_000.0  # about 20 minutes on two cores


def one_of(*choices: str) -> Any:
    """A setting that takes one of these words, by default the first."""
    return field(default=choices[0], metadata={"choices": choices})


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
    extractor: Extractor
    seed: int = 0
    hidden_words: tuple[str, ...] = ()  # words and phrases that are never to appear in a caption
    word_vectors: PathLike | None = None
    effort: float = USUAL_EFFORT  # the GFLOP that the budget leaves for training, by which networks are sized
    steps: int | None = None  # of each stage, where the budget is given so

    @property
    def doublings(self) -> int:
        """Of a painter's widths and batch. Each costs eight times as much a step."""
        # On a CPU, bfloat16 makes large products four times as fast, but convolutions hardly faster.
        is_flattered = self.device.type == "cpu" and fast_dtype(self.device) == torch.bfloat16
        return sum(self.effort / (3 if is_flattered else 1) > times * USUAL_EFFORT for times in (10, 100))

    def effort_at(self, gflop_a_step: float) -> float:
        """For choices that a few steps would not repay."""
        return self.steps * gflop_a_step if self.steps else self.effort

    @property
    def backbone(self) -> Backbone:
        return self.extractor.backbone

    @property
    def device(self) -> torch.device:
        return self.extractor.device

    def squares(self, side: int) -> Rows:
        """The training photos' pixels."""
        return squares(self.train.features.photos, side, together=True)


class Part(nn.Module, ABC):
    """A settings dataclass, networks, and the stages that train them.

    A part is saved as its settings, vocabulary and state dict, and must be whole again from those.
    """

    Settings: ClassVar[type[Any]]  # a dataclass of JSON values
    backbone: ClassVar[str | None] = None  # the one that its paper names
    takes_word_vectors: ClassVar[bool] = False

    def __init__(self, settings: Any, vocabulary: Vocabulary) -> None:
        super().__init__()
        self.settings, self.vocabulary = settings, vocabulary

    @classmethod
    @abstractmethod
    def create(cls, material: Material, **chosen: Any) -> Self:
        """An untrained part that suits the material. `chosen` holds the settings that the user fixed."""

    @classmethod
    def create_like(cls, old: Part, material: Material, **chosen: Any) -> Self:
        """Like `create`, for a part that is about to take over `old`'s weights and so needs no pretrained ones."""
        return cls.create(material, **chosen)

    @classmethod
    def sees_mirror_images(cls, chosen: dict[str, Any]) -> bool:
        """Whether it needs their features too, for which the budget must allow."""
        return False

    @abstractmethod
    def stages(self, material: Material) -> list[Stage]: ...

    def remarks(self) -> list[str]:
        """What a reader of its scores must be told."""
        return []

    def stand_ins(self, old: Part) -> dict[str, str]:
        """New tokens that are to start as copies of `old`'s, and not at random."""
        return {}

    def starting_from(self, old: Part) -> Self:
        """This untrained part with all that `old` has learnt, and the words and languages of both."""
        learnt = {}
        for name in (each.name for each in fields(self.settings) if each.metadata.get("learnt")):
            ours, theirs = getattr(self.settings, name), getattr(old.settings, name)
            learnt[name] = theirs | ours if isinstance(ours, dict) else max(ours, theirs)
        vocabulary = Vocabulary([*old.vocabulary.tokens, *self.vocabulary.tokens])
        grown = type(self)(replace(self.settings, **learnt), vocabulary)
        fresh, trained, stand_ins = self.state_dict(), old.state_dict(), self.stand_ins(old)
        for name, value in grown.state_dict().items():
            if is_by_token := (value.shape[:1], fresh[name].shape[:1]) == ((len(vocabulary),), (len(self.vocabulary),)):
                value[vocabulary.encode(self.vocabulary.tokens)] = fresh[name]
            if name in trained:
                value[tuple(map(slice, trained[name].shape))] = trained[name]
            if is_by_token:
                value[vocabulary.encode(stand_ins)] = value[vocabulary.encode(stand_ins.values())]
        return grown

    @property
    def device(self) -> torch.device:
        return next((weight.device for weight in self.parameters()), torch.device("cpu"))
