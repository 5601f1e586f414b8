"""Text and photo encoders, trained so that a caption lies nearest to its own photo."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.optim import AdamW

from tuli import team
from tuli.embedding.terms import Bags, TextEncoder, learn_terms
from tuli.layers.dropout import dropout
from tuli.layers.losses import contrastive_loss
from tuli.text.vocabulary import Vocabulary
from tuli.training.batches import FEWEST_TO_CHOOSE_BY, Batches, evenly
from tuli.training.part import LEARNT, Material, Part
from tuli.training.stage import Stage, Terms, Turns
from tuli.vision.features import Seen


@dataclass
class EmbeddingSettings:
    width: int = 256
    hidden: int = 512
    epochs: float = 12.0  # at most
    batch: int = 512  # photos
    rate: float = 3e-3
    text_rate: float = 3e-3
    weight_decay: float = 0.1
    sharpness: float = 16.0  # the inverse of the softmax's temperature
    dropout: float = 0.15
    term_dropout: float = 0.15
    inputs: int = field(default=0, metadata=LEARNT)  # the width of a photo's summary


def summary(seen: Seen) -> Tensor:
    """One vector a photo: its whole, the mean of its parts, the mean of its middle, and its colours."""
    grid = round((seen.tokens.shape[1] - 1) ** 0.5)
    parts, middle = seen.tokens[:, 1:].unflatten(1, (grid, grid)), slice(grid // 4, grid - grid // 4)
    views = seen.whole, parts.mean((1, 2)), parts[:, middle, middle].mean((1, 2))
    return torch.cat([*(F.layer_norm(view, view.shape[-1:]) for view in views), seen.colours / 2], 1)


class PhotoEncoder(nn.Module):
    def __init__(self, inputs: int, hidden: int, width: int) -> None:
        super().__init__()
        self.centre = nn.Buffer(torch.zeros(inputs))
        self.up, self.down = nn.Linear(inputs, hidden), nn.Linear(hidden, width)
        self.skip = nn.Linear(inputs, width, bias=False)

    def forward(self, summaries: Tensor, drop: float = 0) -> Tensor:
        x = dropout(summaries - self.centre, drop)
        return F.normalize(self.skip(x) + self.down(dropout(F.gelu(self.up(x)), 2 * drop / (1 + drop))))


class Embedding(Part):
    Settings = EmbeddingSettings

    def __init__(self, settings: EmbeddingSettings, vocabulary: Vocabulary) -> None:
        super().__init__(settings, vocabulary)
        self.text = TextEncoder(len(vocabulary), settings.width)
        self.photo = PhotoEncoder(settings.inputs, settings.hidden, settings.width)

    @classmethod
    def create(cls, material: Material, **chosen: Any) -> Self:
        vocabulary = learn_terms(caption.text for caption in material.train.captions)
        return cls(EmbeddingSettings(inputs=summary(material.train.features[:1]).shape[1], **chosen), vocabulary)

    def stages(self, material: Material) -> list[Stage]:
        return [LearnEmbedding(self, material)]

    def of_texts(self, texts: Sequence[str]) -> Tensor:
        """(texts, width), each of length 1, or 0 for a text with no known term."""
        return self.text(Bags(texts, self.vocabulary))

    def of_photos(self, seen: Seen) -> Tensor:
        """(photos, width), each of length 1."""
        return self.photo(summary(seen))


class LearnEmbedding(Stage):
    title = "Learning to search"
    share = 0.15
    CAPTIONS_A_PHOTO = 3  # in one step

    def __init__(self, embedding: Embedding, material: Material) -> None:
        self.network = self.embedding = embedding
        self.material, self.settings = material, embedding.settings

    def prepare(self) -> Turns:
        train, validation, vocabulary = self.material.train, self.material.validation, self.embedding.vocabulary
        self.summaries = torch.cat([summary(seen).half() for seen in train.features.batches()])
        if not self.embedding.photo.centre.any():  # one that is trained further keeps its own
            self.embedding.photo.centre.copy_(self.summaries[evenly(len(train), 10_000)].float().mean(0))
        self.bags = Bags([caption.text for caption in train.captions], vocabulary)
        self.batches = Batches(np.ones(len(train)), self.settings.batch, self.material.seed)
        self.enough = max(self.settings.epochs * self.batches.per_epoch, 100)

        self.held_out = evenly(len(validation))
        pairs = [(n, caption.text) for n, i in enumerate(self.held_out) for caption in validation.examples[i].captions]
        self.held_out_owners = torch.tensor([owner for owner, _ in pairs], device=self.material.device)
        self.held_out_bags = Bags([text for _, text in pairs], vocabulary)
        groups = [
            {"params": self.embedding.photo.parameters(), "lr": self.settings.rate},
            {"params": self.embedding.text.parameters(), "lr": self.settings.text_rate},
        ]
        return [[AdamW(groups, weight_decay=self.settings.weight_decay, fused=True)]]

    def losses(self, step: int) -> Iterator[Terms]:
        batch = self.batches[step * team.size + team.rank]  # a whole one each: its other photos are the rivals
        owners = np.arange(len(batch)).repeat(self.CAPTIONS_A_PHOTO)
        texts = self.embedding.text(
            self.bags, self.material.train.pick_captions(batch[owners]), self.settings.term_dropout
        )
        photos = self.embedding.photo(self.summaries[batch].float(), self.settings.dropout)
        logits = (self.settings.sharpness * texts @ photos.T).float()
        yield {"loss": contrastive_loss(logits, torch.from_numpy(owners).to(logits.device))}

    def validate(self) -> dict[str, float]:
        if len(self.held_out) < 2:
            return {}
        photos = self.embedding.of_photos(self.material.validation.features[self.held_out])
        fit = self.embedding.text(self.held_out_bags) @ photos.T
        ranks = (fit >= fit.gather(1, self.held_out_owners[:, None])).sum(1)
        name = "score" if len(self.held_out) >= FEWEST_TO_CHOOSE_BY else "reciprocal_rank"
        found = {name: (1 / ranks).mean().item(), "recall_at_1": (ranks == 1).float().mean().item()}
        return found | {"photos": len(photos)}
