"""A text encoder that is trained on pairs of photos and captions, as in section 3.1 of CanvasGAN."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.optim import Adam

from tuli.text.vocabulary import Vocabulary
from tuli.text.words import words
from tuli.training.batches import Ragged, evenly
from tuli.training.part import Material
from tuli.training.stage import Stage, Terms, Turns

LONGEST = 48  # words; the rest of a text is not read
MARGIN = 0.2


def learn_words(material: Material) -> Vocabulary:
    counts = Counter(word for caption in material.train.captions for word in words(caption.text))
    return Vocabulary.learn(counts, ample=3000, most=20_000)


def known_words(text: str, vocabulary: Vocabulary) -> list[str]:
    return [word for word in words(text) if word in vocabulary][:LONGEST]


def encode(texts: Sequence[str], vocabulary: Vocabulary) -> Ragged:
    return Ragged([vocabulary.encode(known_words(text, vocabulary)) or [0] for text in texts])


class RecurrentText(nn.Module):
    def __init__(self, vocabulary: int, word_width: int, width: int) -> None:
        super().__init__()
        self.words = nn.Embedding(vocabulary, word_width)
        self.gru = nn.GRU(word_width, width, batch_first=True, bidirectional=True)
        self.score = nn.Sequential(nn.Linear(width, width // 2), nn.Tanh(), nn.Linear(width // 2, 1, bias=False))

    def forward(self, texts: Ragged, index: np.ndarray) -> Tensor:
        """(texts, 1 + length, width): the sentence, with a mean square of 1, then each word's state or zeros."""
        tokens, lengths = map(torch.from_numpy, texts.padded(index))
        embedded = self.words(tokens.to(self.words.weight.device))
        packed = nn.utils.rnn.pack_padded_sequence(embedded, lengths, batch_first=True, enforce_sorted=False)
        both, _ = nn.utils.rnn.pad_packed_sequence(self.gru(packed)[0], batch_first=True)
        states = both.float().unflatten(2, (2, -1)).sum(2)  # equation 2
        alpha = self.score(states).masked_fill(~states.any(2, keepdim=True), -1e4).softmax(1)  # 3
        return torch.cat([F.rms_norm((alpha * states).sum(1, keepdim=True), states.shape[2:]), states], 1)  # 4


def ranking_loss(fits: Tensor) -> Tensor:
    """The pairwise ranking loss on cosines (captions, photos), whose diagonal holds the true pairs."""
    own, others = fits.diagonal(), ~torch.eye(len(fits), dtype=torch.bool, device=fits.device)
    return (others * (F.relu(MARGIN - own[:, None] + fits) + F.relu(MARGIN - own + fits))).sum() / len(fits)


class LearnText(Stage):
    title = "Learning to read"
    share = 0.1
    clip = 2.0
    BATCH = 128

    def __init__(self, text: RecurrentText, vocabulary: Vocabulary, material: Material, settings: Any) -> None:
        self.network = self.text = text
        self.vocabulary, self.material = vocabulary, material
        self.enough = max(settings.text_epochs * len(material.train) / self.BATCH, 100)

    def prepare(self) -> Turns:
        train = self.material.train
        self.captions = encode([caption.text for caption in train.captions], self.vocabulary)
        # Backbones overlook colour, of which the captions are full.
        self.photos = torch.cat([torch.cat([seen.whole, seen.colours], 1).half() for seen in train.features.batches()])
        deviation, self.mean = torch.std_mean(self.photos[evenly(len(train), 4096)].float(), 0, correction=0)
        self.scale = 1 / (deviation + 0.3 * deviation.mean() + 1e-3)
        self.affine = nn.Linear(self.photos.shape[1], self.text.gru.hidden_size).to(self.material.device)
        self.aides = [self.affine]
        return [[Adam([*self.text.parameters(), *self.affine.parameters()], 2e-3, fused=True)]]

    def losses(self, step: int) -> Iterator[Terms]:
        batch = torch.randperm(len(self.photos))[: self.BATCH].numpy()
        sentences = self.text(self.captions, self.material.train.pick_captions(batch))[:, 0]
        photos = self.affine((self.photos[batch] - self.mean) * self.scale)
        yield {"ranking": ranking_loss((F.normalize(sentences) @ F.normalize(photos).T).float())}
