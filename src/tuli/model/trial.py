"""A captioner's captions for held-out photos, beside the ones that people wrote."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch

from tuli import clock
from tuli.captioners.base import Captioner
from tuli.data.corpus import Example
from tuli.embedding import Embedding
from tuli.metrics.captions import Comparison
from tuli.model.choice import choose_captions
from tuli.progress import track
from tuli.training.part import Sample

BATCH = 32


@dataclass(frozen=True)
class Trial:
    language: str  # as the model names it
    examples: list[Example]
    references: list[list[str]]
    texts: list[str]
    signals: np.ndarray

    @cached_property
    def comparison(self) -> Comparison:
        return Comparison.of_texts(self.texts, self.references)

    @cached_property
    def blind_cider(self) -> float:
        """What the same captions score when they are dealt to other photos."""
        order = np.random.default_rng(0).permutation(len(self.texts))
        others = [self.texts[number] for number in np.roll(order, 1)[order.argsort()]]
        return float(Comparison.of_texts(others, self.references).cider.mean())


@torch.no_grad()
def try_captioner(
    captioner: Captioner, embedding: Embedding, sample: Sample, language: str, spoken: str, seconds: float = math.inf
) -> Trial | None:
    """Captions the photos that have references in `language`, which the model calls `spoken`, while time lasts."""
    deadline = clock.now() + seconds
    numbers = [number for number, example in enumerate(sample.examples) if example.texts(language)]
    texts, found = [], []
    starts = range(0, len(numbers), BATCH)
    for start in track(starts, "Trying the captioner", len(starts)):
        seen = sample.features[numbers[start : start + BATCH]]
        chosen = choose_captions(captioner, embedding, seen, spoken, captioner.beam)
        texts += chosen.texts
        found.append(chosen.signals)
        if clock.now() > deadline:
            break
    examples = [sample.examples[number] for number in numbers[: len(texts)]]
    references = [example.texts(language) for example in examples]
    return Trial(spoken, examples, references, texts, np.concatenate(found)) if texts else None
