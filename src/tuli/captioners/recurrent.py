"""What the papers' LSTM captioners share: their settings, training and beam search."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.optim import Adam

from tuli.captioners.base import Captioner, Draft
from tuli.captioners.validation import Predicted, next_word_figures, surprise_by_photo
from tuli.captioners.wording import Wording, WordingSettings, hide, learn_wording
from tuli.data.corpus import Text
from tuli.layers.dropout import dropout
from tuli.layers.losses import word_loss
from tuli.layers.word_table import with_word_vectors
from tuli.text.vocabulary import Vocabulary
from tuli.training.batches import Batches, Ragged, evenly, weight_in_team
from tuli.training.part import LEARNT, PAPER, Material, one_of
from tuli.training.stage import Stage, Terms, Turns
from tuli.vision.backbone import VGG
from tuli.vision.features import Seen

State = tuple[Tensor, ...]  # each (photos, beams, ...)
PLAIN = {"word_haste": 1.0, "word_dropout": 0.0, "weight_decay": 0.0, "dropout": 0.0}  # unless a paper says otherwise


@dataclass
class RecurrentSettings(WordingSettings):
    preset: str = one_of("budget", PAPER)
    width: int = 512
    word_width: int = 256
    rare: int = 6  # words that are seen fewer times are unknown
    flips: bool = False
    epochs: float = 14.0  # at most
    batch: int = 96  # captions
    rate: float = 3e-3
    word_haste: float = 10.0  # the factor on the word vectors' rate; each of them is met too seldom to keep up
    weight_decay: float = 0.1
    dropout: float = 0.4
    word_dropout: float = 0.25  # whole words, so that the photo must stand in for them
    whole_width: int = field(default=0, metadata=LEARNT)
    feature_width: int = field(default=0, metadata=LEARNT)


class Rows(NamedTuple):
    """A caption in each."""

    tokens: Ragged
    photos: np.ndarray


class RecurrentCaptioner(Captioner):
    backbone = VGG
    takes_word_vectors = True
    beam = 3
    published: dict[str, Any]  # the settings of the paper's preset
    output: nn.Linear

    def __init__(self, settings: RecurrentSettings, vocabulary: Vocabulary) -> None:
        super().__init__(settings, vocabulary)
        self.wording = Wording(settings, vocabulary)
        self.words = nn.Embedding(len(vocabulary), settings.word_width)

    @abstractmethod
    def read(self, seen: Seen, tokens: Tensor, lengths: Tensor) -> tuple[Tensor, Terms]:
        """A caption for each photo, (photos, length) -> logits (photos, length, vocabulary), and any penalties."""

    @abstractmethod
    def begin(self, seen: Seen) -> tuple[Any, State]:
        """What is known of the photos throughout, and the state before the first word, for one beam."""

    @abstractmethod
    def advance(self, photos: Any, state: State, tokens: Tensor) -> tuple[Tensor, State]:
        """The last token of each beam, (photos, beams) -> logits (photos, beams, vocabulary), and the next state."""

    @classmethod
    def create(cls, material: Material, **chosen: Any) -> Self:
        is_paper, chosen = chosen.get("preset") == PAPER, cls._over_preset(chosen)
        captions = hide(material.train.captions, material.hidden_words)
        # The paper's threshold would leave a small set with hardly any words.
        learnt, vocabulary = learn_wording(captions, 1 if is_paper else 500, cls.Settings(**chosen).rare)
        learnt |= {"whole_width": material.backbone.whole_width, "feature_width": material.backbone.width}
        settings = cls.Settings(**learnt, **({"word_haste": 1.0} if material.word_vectors else {}) | chosen)
        captioner = with_word_vectors(
            lambda **width: cls(replace(settings, **width), vocabulary), material.word_vectors, vocabulary
        )
        # With each word's frequency given, the LSTM need not spend units on it.
        tokens = [token for n in evenly(len(captions), 20_000) for token in captioner.wording.encode(captions[n])]
        counts = torch.tensor(tokens).bincount(minlength=len(vocabulary)) + 1
        captioner.output.bias.data = (counts / counts.sum()).log()
        return captioner

    @classmethod
    def sees_mirror_images(cls, chosen: dict[str, Any]) -> bool:
        return cls._over_preset(chosen).get("flips", False)

    @classmethod
    def _over_preset(cls, chosen: dict[str, Any]) -> dict[str, Any]:
        return (PLAIN | cls.published if chosen.get("preset") == PAPER else {}) | chosen

    def stages(self, material: Material) -> list[Stage]:
        return [LearnCaptions(self, material)]

    def caption(self, seen: Seen, language: str, beam: int) -> list[list[Draft]]:
        """One draft for each photo, so that nothing but the paper's own model chooses."""
        count, (photos, state) = len(seen.tokens), self.begin(seen)
        state = tuple(each.repeat_interleave(beam, 1) for each in state)

        def advance(tokens: Tensor, source: Tensor) -> Tensor:
            nonlocal state
            continued = tuple(each.flatten(0, 1)[source].view_as(each) for each in state)
            logits, state = self.advance(photos, continued, tokens.view(count, beam))
            return logits.flatten(0, 1).log_softmax(1)

        found = self.wording.search(advance, count, language, beam, self.device)
        best = (sentences[0] for sentences in found)
        return [[Draft(self.wording.decode(each.tokens, language), each.mean_log_probability)] for each in best]

    def surprise(self, seen: Seen, captions: Sequence[Sequence[Text]]) -> tuple[Tensor, Tensor]:
        return surprise_by_photo(self.predict_all(self.rows(captions), seen.take), len(captions), self.device)

    def rows(self, captions: Sequence[Sequence[Text]]) -> Rows:
        tokens = Ragged([self.wording.encode(caption) for own in captions for caption in own])
        return Rows(tokens, np.arange(len(captions)).repeat(list(map(len, captions))))

    def predict_all(self, rows: Rows, look: Callable[[np.ndarray], Seen]) -> Iterator[Predicted]:
        for batch in Batches(rows.tokens.lengths, 2000, seed=0).epoch(0):
            logits, targets, _ = self.predict(look(rows.photos[batch]), rows.tokens, batch)
            yield Predicted(rows.photos[batch], logits, targets)

    def predict(self, seen: Seen, encoded: Ragged, batch: np.ndarray) -> tuple[Tensor, Tensor, Terms]:
        """Logits, their targets, and any penalties. A target of 0 is padding or an unknown word."""
        tokens, lengths = (torch.from_numpy(each).to(self.device) for each in encoded.padded(batch))
        logits, penalties = self.read(seen, tokens[:, :-1], lengths - 1)
        return logits, tokens[:, 1:], penalties

    def embed(self, tokens: Tensor) -> Tensor:
        """The first token names the language, and is never dropped whole."""
        rate = self.settings.word_dropout if self.training else 0
        kept = F.pad(torch.rand(len(tokens), tokens.shape[1] - 1, device=tokens.device) >= rate, (1, 0), value=True)
        return dropout(self.words(tokens), self.drop) * kept[..., None]

    @property
    def drop(self) -> float:
        return self.settings.dropout if self.training else 0


class LearnCaptions(Stage):
    title = "Learning to caption"
    share = 1.0
    clip = 5.0

    def __init__(self, captioner: RecurrentCaptioner, material: Material) -> None:
        self.network = self.captioner = captioner
        self.material, self.settings = material, captioner.settings
        self.enough = max(self.settings.epochs * len(material.train.captions) / self.settings.batch, 200)

    def prepare(self) -> Turns:
        train, validation, settings = self.material.train, self.material.validation, self.settings
        shown = [hide(example.captions, self.material.hidden_words) for example in train.examples]
        self.captions, self.owners = self.captioner.rows(shown)
        self.held_out = evenly(len(validation))
        self.held_out_rows = self.captioner.rows([validation.examples[i].captions for i in self.held_out])
        lengths = self.captions.lengths
        self.batches = Batches(lengths, round(settings.batch * lengths.mean()), self.material.seed)
        self.views = [train.features]
        if settings.flips:
            mirrored = [photo.mirrored() for photo in train.features.photos]
            self.views.append(self.material.extractor.features_together(mirrored))
        words, haste, decay = self.captioner.words.weight, settings.word_haste, settings.weight_decay
        groups: list[dict[str, Any]] = [
            {"params": [each for each in self.network.parameters() if each is not words], "weight_decay": decay},
            {"params": [words], "lr": haste * settings.rate, "weight_decay": decay / haste},
        ]
        return [[Adam(groups, settings.rate, fused=True, decoupled_weight_decay=settings.preset != PAPER)]]

    def rate(self, done: float) -> float:
        return 1 if self.settings.preset == PAPER else super().rate(done)

    def losses(self, step: int) -> Iterator[Terms]:
        batch, counts = self.batches.share(step)
        views = torch.randint(len(self.views), batch.shape).numpy()
        parts = [features[self.owners[batch[views == view]]] for view, features in enumerate(self.views)]
        seen = Seen(*map(torch.cat, zip(*parts, strict=True))) if len(parts) > 1 else parts[0]
        logits, targets, penalties = self.captioner.predict(seen, self.captions, batch[views.argsort(stable=True)])
        tokens = targets.count_nonzero().item()
        terms = {"loss": word_loss(logits.flatten(0, 1), targets.flatten(), 0)}
        terms |= {name: total / max(tokens, 1) for name, total in penalties.items()}
        weight = weight_in_team(counts * tokens)
        yield {name: weight * term for name, term in terms.items()}

    def validate(self) -> dict[str, float]:
        features = self.material.validation.features
        batches = self.captioner.predict_all(self.held_out_rows, lambda i: features[self.held_out[i]])
        return next_word_figures(batches, len(self.held_out))
