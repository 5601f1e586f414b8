"""What every captioner offers."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import ClassVar, NamedTuple

from torch import Tensor

from tuli.captioners.wording import is_language
from tuli.data.corpus import Text
from tuli.training.part import Part
from tuli.vision.features import Seen


class Draft(NamedTuple):
    text: str
    log_probability: float  # the mean over its tokens
    merit: float = 0  # in nats, against the other drafts for its photo


class Captioner(Part):
    beam: ClassVar[int] = 8  # unless the user chooses another

    @abstractmethod
    def caption(self, seen: Seen, language: str, beam: int) -> list[list[Draft]]:
        """For each photo, one or more drafts. Among several, the search embedding helps to choose."""

    @abstractmethod
    def surprise(self, seen: Seen, captions: Sequence[Sequence[Text]]) -> tuple[Tensor, Tensor]:
        """For each photo, the negative log-likelihood of its captions in nats, and how many tokens that covers."""

    def stand_ins(self, old: Part) -> dict[str, str]:
        """A new language starts as the old model's first, which it may well be under a new name."""
        known, ours = ([each for each in part.vocabulary.tokens if is_language(each)] for part in (old, self))
        return {token: known[0] for token in ours if known and token not in known}

    def attention(self, seen: Seen, caption: Text) -> list[tuple[str, Tensor]]:
        """Each word of one photo's caption, with where the model looked: (grid, grid), summing to 1."""
        return []
