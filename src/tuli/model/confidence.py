"""How far a caption can be trusted."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from tuli.captioners.base import Captioner, Draft
from tuli.embedding import Embedding
from tuli.training.part import Material
from tuli.vision.features import Seen


@dataclass(frozen=True)
class Confidence:
    """Its fields are JSON values, saved in `config.json`."""

    @classmethod
    def fit(cls, captioner: Captioner, embedding: Embedding, material: Material, seconds: float) -> Self:
        return cls()

    def __call__(self, drafts: Sequence[Draft], seen: Seen, embedding: Embedding, language: str) -> list[float]:
        return [math.exp(draft.log_probability) for draft in drafts]
