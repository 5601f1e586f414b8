"""The stage that trains the search embedding."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor
from torch.optim import AdamW

from tuli import team
from tuli.embedding.terms import Bags
from tuli.layers.losses import contrastive_loss
from tuli.training.batches import FEWEST_TO_CHOOSE_BY, Batches, evenly
from tuli.training.part import Material
from tuli.training.stage import Stage, Terms, Turns

if TYPE_CHECKING:
    from tuli.embedding.shared import Embedding

TRUSTS = (1.25, 2.5, 0.6, 0.25, 0.0)  # the first wins a tie
FEWEST_IN_A_THEME = 4  # so that the model keeps no single caption's vector


class LearnEmbedding(Stage):
    title = "Learning to search"
    share = 0.15
    CAPTIONS_A_PHOTO = 3  # in one step

    def __init__(self, embedding: Embedding, material: Material) -> None:
        self.network = self.embedding = embedding
        self.material, self.settings = material, embedding.settings

    def prepare(self) -> Turns:
        train, validation, vocabulary = self.material.train, self.material.validation, self.embedding.vocabulary
        self.summaries = torch.cat([self.embedding.summary(seen).half() for seen in train.features.batches()])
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

    def settle(self) -> None:
        """Weighs what is borrowed by how well it finds the validation photos, and then marks the hubs."""
        embedding, train = self.embedding, self.material.train
        embedding.trust.fill_(self._best_trust() if self.settings.borrow and self.settings.borrowed_width else 0)
        some = evenly(len(train.captions), 8 * self.settings.themes)
        texts = embedding.joined([encoder(self.bags, some) for encoder in embedding.texts])
        embedding.themes.copy_(_group_means(texts, self.settings.themes))
        photos = embedding.joined(embedding.photo_halves(train.features[evenly(len(train), 128)]))
        embedding.usual_crowding.copy_(embedding.crowding(photos).mean())

    def validate(self) -> dict[str, float]:
        if len(self.held_out) < 2:
            return {}
        photos = self.embedding.of_photos(self.material.validation.features[self.held_out])
        ranks = self._ranks(self.embedding.text_from(self._held_out_texts()) @ photos.T)
        name = "score" if len(self.held_out) >= FEWEST_TO_CHOOSE_BY else "reciprocal_rank"
        found = {name: (1 / ranks).mean().item(), "recall_at_1": (ranks == 1).float().mean().item()}
        return found | {"photos": len(photos)}

    def _best_trust(self) -> float:
        if len(self.held_out) < 10:
            return TRUSTS[0]
        photos = self.embedding.photo_halves(self.material.validation.features[self.held_out])
        learnt, borrowed = (texts @ half.T for texts, half in zip(self._held_out_texts(), photos, strict=True))
        return min(TRUSTS, key=lambda trust: self._ranks(learnt + trust * borrowed).log().mean().item())

    def _held_out_texts(self) -> list[Tensor]:
        return [encoder(self.held_out_bags) for encoder in self.embedding.texts]

    def _ranks(self, fits: Tensor) -> Tensor:
        return (fits >= fits.gather(1, self.held_out_owners[:, None])).sum(1)


def _group_means(vectors: Tensor, count: int) -> Tensor:
    """A few rounds of k-means. A group that ends too small gives zeros."""
    means = vectors[torch.arange(count) * len(vectors) // count]
    for _ in range(2):
        groups = (vectors @ F.normalize(means).T).argmax(1)
        sizes = torch.bincount(groups, minlength=count)[:, None]
        means = torch.zeros_like(means).index_add_(0, groups, vectors) / sizes.clamp(min=1)
    return means * (sizes >= FEWEST_IN_A_THEME)
