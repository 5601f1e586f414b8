"""Text and photo encoders, trained so that a caption lies nearest to its own photo."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from tuli.embedding.borrowed import borrow
from tuli.embedding.learn import LearnEmbedding
from tuli.embedding.photos import PhotoEncoder, Summary
from tuli.embedding.terms import Bags, TextEncoder, learn_terms
from tuli.text.vocabulary import Vocabulary
from tuli.training.batches import evenly
from tuli.training.part import LEARNT, Material, Part
from tuli.training.stage import Stage
from tuli.vision.features import Seen
from tuli.vision.plain import is_clip

CAPTIONS_A_THEME, MOST_THEMES = 16, 512
THEME_SHARPNESS = 20


@dataclass
class EmbeddingSettings:
    width: int = 256
    components: int = 512  # of a photo's features, at most
    hidden: int = 512
    epochs: float = 12.0  # at most
    batch: int = 512  # photos
    rate: float = 3e-3
    text_rate: float = 3e-3
    weight_decay: float = 0.1
    sharpness: float = 16.0  # the inverse of the softmax's temperature
    dropout: float = 0.15
    term_dropout: float = 0.15
    borrow: bool = True  # from CLIP's text network
    whole_width: int = field(default=0, metadata=LEARNT)
    part_width: int = field(default=0, metadata=LEARNT)  # 0 where the class token says it all
    borrowed_width: int = field(default=0, metadata=LEARNT)
    themes: int = field(default=0, metadata=LEARNT)


class Embedding(Part):
    """A vector has what was learnt, then what was borrowed, then one number that marks down hubs.

    A hub is a photo that lies near to many captions, and so would be found for all of them.
    """

    Settings = EmbeddingSettings

    def __init__(self, settings: EmbeddingSettings, vocabulary: Vocabulary) -> None:
        super().__init__(settings, vocabulary)
        self.summary = Summary(settings.whole_width, settings.part_width, settings.components)
        self.text = TextEncoder(len(vocabulary), settings.width)
        self.photo = PhotoEncoder(self.summary.width, settings.hidden, settings.width)
        self.texts = [self.text]
        if settings.borrowed_width:
            self.borrowed_text = TextEncoder(len(vocabulary), settings.borrowed_width).requires_grad_(False)
            self.borrowed_text.vectors.data.zero_()
            self.borrowed_photo = nn.Buffer(torch.zeros(settings.whole_width, settings.borrowed_width))
            self.borrowed_centre = nn.Buffer(torch.zeros(settings.whole_width))
            self.texts.append(self.borrowed_text)
        self.width = settings.width + settings.borrowed_width + 1
        self.trust = nn.Buffer(torch.zeros(1))  # the weight of what is borrowed, against 1 for what is learnt
        self.themes = nn.Buffer(torch.zeros(settings.themes, self.width - 1))  # means of groups of captions
        self.usual_crowding = nn.Buffer(torch.zeros(1))

    @classmethod
    def create(cls, material: Material, **chosen: Any) -> Self:
        vocabulary, settings = cls._fitted(material, chosen)
        borrowed = borrow(material, vocabulary, settings.width) if settings.borrow else None
        settings.borrowed_width = borrowed.terms.shape[1] if borrowed else 0
        embedding, some = cls(settings, vocabulary), material.train.features[evenly(len(material.train), 2048)]
        embedding.summary.fit(Seen(*(each.cpu() for each in some)))
        if borrowed:
            embedding.borrowed_text.vectors.data.copy_(borrowed.terms)
            embedding.borrowed_photo.copy_(borrowed.projection)
            embedding.borrowed_centre.copy_(some.whole.mean(0))
        return embedding

    @classmethod
    def create_like(cls, old: Part, material: Material, **chosen: Any) -> Self:
        vocabulary, settings = cls._fitted(material, chosen)
        settings.borrowed_width = old.settings.borrowed_width
        embedding = cls(settings, vocabulary)
        if settings.borrow and settings.borrowed_width:
            earlier = old.get_buffer("borrowed_photo")
            if borrowed := borrow(material, vocabulary, settings.width, earlier):
                embedding.borrowed_text.vectors.data.copy_(borrowed.terms)
        return embedding

    @staticmethod
    def _fitted(material: Material, chosen: dict[str, Any]) -> tuple[Vocabulary, EmbeddingSettings]:
        backbone, captions = material.backbone, material.train.captions
        return learn_terms(caption.text for caption in captions), EmbeddingSettings(
            whole_width=backbone.whole_width,
            part_width=0 if is_clip(backbone.config) else backbone.width,
            themes=min(max(len(captions) // CAPTIONS_A_THEME, 1), MOST_THEMES),
            **chosen,
        )

    def stages(self, material: Material) -> list[Stage]:
        return [LearnEmbedding(self, material)]

    def of_texts(self, texts: Sequence[str]) -> Tensor:
        """(texts, width). Its product with a photo's vector is a cosine, less that photo's mark as a hub."""
        bags = Bags(texts, self.vocabulary)
        return self.text_from([encoder(bags) for encoder in self.texts])

    def of_photos(self, seen: Seen) -> Tensor:
        """(photos, width)."""
        vectors = self.joined(self.photo_halves(seen))
        return torch.cat([vectors, self.usual_crowding - self.crowding(vectors)], 1)

    def text_from(self, halves: Sequence[Tensor]) -> Tensor:
        vectors = self.joined(halves)
        # A text with nothing borrowed is lengthened, so that its scores are cosines too.
        return F.pad(vectors / vectors.square().sum(1, keepdim=True).clamp(min=1e-6), (0, 1), value=1)

    def photo_halves(self, seen: Seen) -> list[Tensor]:
        learnt = self.photo(self.summary(seen))
        if not self.settings.borrowed_width:
            return [learnt]
        return [learnt, F.normalize((seen.whole - self.borrowed_centre) @ self.borrowed_photo)]

    def joined(self, halves: Sequence[Tensor]) -> Tensor:
        learnt, *borrowed = halves
        return torch.cat([learnt, *(self.trust.sqrt() * each for each in borrowed)], 1) / (1 + self.trust).sqrt()

    def crowding(self, photos: Tensor) -> Tensor:
        """(photos, 1): a soft maximum of each photo's nearness to the themes."""
        return (THEME_SHARPNESS * photos @ self.themes.T).logsumexp(1, keepdim=True) / THEME_SHARPNESS
