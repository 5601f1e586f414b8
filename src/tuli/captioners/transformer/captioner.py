"""The default captioner's settings, training and decoding."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from tuli import team
from tuli.captioners.base import Captioner, Draft
from tuli.captioners.consensus import emphasis
from tuli.captioners.transformer.network import HEAD_WIDTH, Decoder
from tuli.captioners.transformer.packing import Packed, PackedRows
from tuli.captioners.validation import Predicted, next_word_figures, surprise_by_photo
from tuli.captioners.wording import Wording, WordingSettings, hide, learn_wording
from tuli.data.corpus import Text
from tuli.errors import TuliError
from tuli.layers.beam import Sentence
from tuli.layers.losses import word_loss
from tuli.text.vocabulary import Vocabulary
from tuli.text.words import pieces
from tuli.training.batches import Batches, evenly, weight_in_team
from tuli.training.muon import muon_and_adam
from tuli.training.part import LEARNT, Material
from tuli.training.stage import Stage, Terms, Turns
from tuli.vision.features import Seen

NATS_FOR_A_TOKEN = 0.7
GFLOP_A_STEP = 30


class Size(NamedTuple):
    least: float  # GFLOP for each token of the training captions
    fewest: int  # such tokens
    width: int
    layers: int
    batch_tokens: int
    words: int


# A small network that has read every caption twice does better than a large one that has read them once.
SIZES = (
    Size(0.5, 2_000_000, 384, 3, 8000, 8000),
    Size(0.09, 0, 256, 2, 2000, 8000),
    Size(0.035, 0, 192, 2, 1400, 2000),
    Size(0, 0, 128, 2, 1000, 1200),
)


@dataclass
class TransformerSettings(WordingSettings):
    width: int = 256
    layers: int = 2
    words: int = 8000  # in each language, at most
    epochs: float = 10.0  # at most
    batch_tokens: int = 2000
    rate: float = 1e-2
    weight_decay: float = 0.3
    dropout: float = 0.2
    photo_dropout: float = 0.5
    smoothing: float = 0.1
    consensus: float = 1.0  # how much more a caption counts when the photo's other captions agree with it
    feature_width: int = field(default=0, metadata=LEARNT)
    grid: int = field(default=0, metadata=LEARNT)

    def __post_init__(self) -> None:
        if self.width % HEAD_WIDTH:
            raise TuliError(f"captioner.width must be a multiple of {HEAD_WIDTH}, not {self.width}.")


class TransformerCaptioner(Captioner):
    Settings = TransformerSettings

    def __init__(self, settings: TransformerSettings, vocabulary: Vocabulary) -> None:
        super().__init__(settings, vocabulary)
        self.wording = Wording(settings, vocabulary)
        self.decoder = Decoder(
            len(vocabulary), settings.longest, settings.feature_width, settings.grid, settings.width, settings.layers
        )

    @classmethod
    def create(cls, material: Material, **chosen: Any) -> Self:
        captions = hide(material.train.captions, material.hidden_words)
        some = [len(pieces(captions[number].text)) + 1 for number in evenly(len(captions))]
        tokens = np.mean(some) * len(captions)
        effort = max(material.effort, material.effort_at(GFLOP_A_STEP)) * (1 if material.steps else team.size)
        size = next(each for each in SIZES if each.least <= effort / tokens and each.fewest <= tokens)
        chosen = {name: getattr(size, name) for name in ("width", "layers", "batch_tokens", "words")} | chosen
        learnt, vocabulary = learn_wording(captions, most=chosen["words"])
        learnt |= {"feature_width": material.backbone.width, "grid": material.backbone.grid}
        return cls(TransformerSettings(**learnt, **chosen), vocabulary)

    def stages(self, material: Material) -> list[Stage]:
        return [LearnCaptions(self, material)]

    def caption(self, seen: Seen, language: str, beam: int) -> list[list[Draft]]:
        # A photo's beams share one row and one cache, in which a mask shows each beam its own past.
        caches, photos = self.decoder.read(seen), len(seen.tokens)
        places = caches[0].shape[3]
        hidden = torch.zeros(photos * beam, places, dtype=torch.bool, device=self.device)
        rivals = ~torch.eye(beam, dtype=torch.bool, device=self.device).repeat(photos, 1)

        def advance(tokens: Tensor, source: Tensor) -> Tensor:
            nonlocal hidden
            tokens = tokens.view(photos, beam)
            positions = torch.full_like(tokens, (hidden.shape[1] - places) // beam)
            hidden = torch.cat([hidden[source], rivals], 1)
            states, _ = self.decoder(tokens, positions, caches, hidden=hidden.view(photos, beam, -1))
            return self.decoder.logits(states.flatten(0, 1)).log_softmax(1)

        found = self.wording.search(advance, photos, language, beam, self.device)
        return [self._drafts(sentences, language) for sentences in found]

    def _drafts(self, sentences: list[Sentence], language: str) -> list[Draft]:
        # A short caption leads in probability, so each token is repaid, but never more than a likely one costs.
        repaid = min(NATS_FOR_A_TOKEN, *(-each.mean_log_probability for each in sentences))
        return [
            Draft(
                self.wording.decode(each.tokens, language),
                each.mean_log_probability,
                each.log_probability + repaid * len(each.tokens),
            )
            for each in sentences
        ]

    def surprise(self, seen: Seen, captions: Sequence[Sequence[Text]]) -> tuple[Tensor, Tensor]:
        return surprise_by_photo(self.predict_all(self.pack(captions), seen.take), len(captions), self.device)

    def attention(self, seen: Seen, caption: Text) -> list[tuple[str, Tensor]]:
        packed, grid = self.pack([[caption]]).take(np.arange(1), self.device), self.settings.grid
        _, weights = self.decoder(packed.tokens, packed.positions, self.decoder.read(seen))
        maps = F.normalize(weights[0, :, :, 2 : 2 + grid**2].mean(0), p=1, dim=1).view(-1, grid, grid)
        return self.wording.beside_words(caption, maps)

    def pack(self, captions: Sequence[Sequence[Text]]) -> PackedRows:
        return PackedRows([[self.wording.encode(caption) for caption in own] for own in captions])

    def predict(
        self, rows: PackedRows, batch: np.ndarray, seen: Seen, drop: float = 0, photo_drop: float = 0
    ) -> tuple[Tensor, Packed]:
        """Logits (rows, length, vocabulary), and what they are to predict."""
        packed = rows.take(batch, self.device)
        states, _ = self.decoder(packed.tokens, packed.positions, self.decoder.read(seen, photo_drop), drop)
        return self.decoder.logits(states), packed

    def predict_all(self, rows: PackedRows, look: Callable[[np.ndarray], Seen]) -> Iterator[Predicted]:
        for batch in Batches(rows.lengths, self.settings.batch_tokens, seed=0).epoch(0):
            logits, packed = self.predict(rows, batch, look(rows.photos[batch]))
            yield Predicted(rows.photos[batch], logits, packed.targets)


class LearnCaptions(Stage):
    title = "Learning to caption"
    share = 1.0
    clip = 1.0

    def __init__(self, captioner: TransformerCaptioner, material: Material) -> None:
        self.captioner, self.material, self.settings = captioner, material, captioner.settings
        self.network = captioner.decoder

    def prepare(self) -> Turns:
        train, validation, hidden = self.material.train, self.material.validation, self.material.hidden_words
        self.rows = self.captioner.pack([hide(example.captions, hidden) for example in train.examples])
        self.emphasis = emphasis(train.examples, self.settings.consensus).to(self.material.device)
        self.held_out = evenly(len(validation))
        self.held_out_rows = self.captioner.pack([validation.examples[i].captions for i in self.held_out])
        # A photo costs about as much as ten tokens. A small set takes small batches, to get its share of steps.
        costs = self.rows.lengths + 10
        tokens = min(self.settings.batch_tokens, max(int(costs.sum()) // 30, 400))
        self.batches = Batches(costs, tokens, self.material.seed)
        self.enough = max(self.settings.epochs * self.batches.per_epoch, 200)
        decoder = self.captioner.decoder
        return [muon_and_adam(decoder, decoder.blocks, self.settings.rate, self.settings.weight_decay)]

    def losses(self, step: int) -> Iterator[Terms]:
        batch, counts = self.batches.share(step)
        # Little is memorised at first, so dropout would only slow the first two epochs.
        strength = min(max(step // self.batches.per_epoch - 1, 0) / 4, 1)
        drops = strength * self.settings.dropout, strength * self.settings.photo_dropout
        seen = self.material.train.features[self.rows.photos[batch]]
        logits, packed = self.captioner.predict(self.rows, batch, seen, *drops)
        emphasis = self.emphasis[packed.captions]
        loss = word_loss(logits.flatten(0, 1), packed.targets.flatten(), self.settings.smoothing, emphasis)
        yield {"loss": loss * weight_in_team(counts * packed.targets.count_nonzero().item())}

    def validate(self) -> dict[str, float]:
        features = self.material.validation.features
        batches = self.captioner.predict_all(self.held_out_rows, lambda i: features[self.held_out[i]])
        return next_word_figures(batches, len(self.held_out))
