"""A captioner's captions for held-out photos, beside the ones that people wrote."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch

from tuli.captioners.base import DEFAULT_BEAM, Captioner, Draft
from tuli.data.corpus import Example
from tuli.embedding import Embedding
from tuli.metrics.captions import Comparison
from tuli.progress import track
from tuli.text.words import words
from tuli.training.part import Sample
from tuli.vision.features import Seen

BATCH = 64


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


def signals(drafts: Sequence[Draft], seen: Seen, embedding: Embedding) -> np.ndarray:
    """(photos, 3): what speaks for a caption when no reference is at hand. Its log-probability comes first."""
    fits = (embedding.of_texts([draft.text for draft in drafts]) * embedding.of_photos(seen)).sum(1).tolist()
    pairs = zip(drafts, fits, strict=True)
    return np.array([(draft.log_probability, fit, math.log1p(len(words(draft.text)))) for draft, fit in pairs])


@torch.no_grad()
def try_captioner(
    captioner: Captioner, embedding: Embedding, sample: Sample, language: str, spoken: str, seconds: float = math.inf
) -> Trial | None:
    """Captions the photos that have references in `language`, which the model calls `spoken`, while time lasts."""
    deadline = time.monotonic() + seconds
    numbers = [number for number, example in enumerate(sample.examples) if example.texts(language)]
    texts, found = [], []
    starts = range(0, len(numbers), BATCH)
    for start in track(starts, "Trying the captioner", len(starts)):
        seen = sample.features[numbers[start : start + BATCH]]
        drafts = captioner.caption(seen, spoken, DEFAULT_BEAM)
        texts += [draft.text for draft in drafts]
        found.append(signals(drafts, seen, embedding))
        if time.monotonic() > deadline:
            break
    examples = [sample.examples[number] for number in numbers[: len(texts)]]
    references = [example.texts(language) for example in examples]
    return Trial(spoken, examples, references, texts, np.concatenate(found)) if texts else None
