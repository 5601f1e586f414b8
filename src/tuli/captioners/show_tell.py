"""Show and Tell (Vinyals and colleagues, 2015), with VGG16's fc7 as the first input of an LSTM."""

from typing import Any, Self

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from tuli.captioners.recurrent import RecurrentCaptioner, RecurrentSettings, State
from tuli.layers.dropout import dropout
from tuli.text.vocabulary import Vocabulary
from tuli.training.batches import evenly
from tuli.training.part import Material
from tuli.training.stage import Terms
from tuli.vision.features import Seen

PUBLISHED = {"word_width": 4096, "flips": True, "epochs": 50.0, "batch": 128, "rate": 1e-3, "weight_decay": 1e-3}


class ShowTell(RecurrentCaptioner):
    Settings = RecurrentSettings
    published = PUBLISHED

    def __init__(self, settings: RecurrentSettings, vocabulary: Vocabulary) -> None:
        super().__init__(settings, vocabulary)
        # The text's word vectors are as wide as fc7, which then needs no projection.
        is_as_wide = settings.word_width == settings.whole_width
        self.project = nn.Identity() if is_as_wide else nn.Linear(settings.whole_width, settings.word_width)
        self.lstm = nn.LSTM(settings.word_width, settings.width, batch_first=True)
        self._start_remembering()
        self.centre = nn.Buffer(torch.zeros(settings.whole_width))
        self.output = nn.Linear(settings.width, len(vocabulary))

    @torch.no_grad()
    def _start_remembering(self) -> None:
        """From the usual starting weights, the photo is gone before the first word that needs it."""
        input_bias, forget_bias, *_ = self.lstm.get_parameter("bias_hh_l0").chunk(4)
        forget_bias += 2
        if isinstance(self.project, nn.Linear):
            # Half of the cells let in only the photo, which they know by its mean of 1, and then keep it.
            half = self.settings.width // 2
            self.project.bias.add_(1)
            self.lstm.get_parameter("weight_ih_l0")[:half] += 7 / self.settings.word_width
            input_bias[:half] -= 4
            forget_bias[:half] += 3

    @classmethod
    def create(cls, material: Material, **chosen: Any) -> Self:
        captioner, some = super().create(material, **chosen), material.train.features[evenly(len(material.train))]
        captioner.centre.copy_(_normalised(some).mean(0))
        return captioner

    def read(self, seen: Seen, tokens: Tensor, lengths: Tensor) -> tuple[Tensor, Terms]:
        # The photo is the first input. The token that names the language is only added to it.
        photo = F.pad(self.photo(seen), (0, 0, 0, tokens.shape[1] - 1))
        states, _ = self.lstm(self.embed(tokens) + photo)
        return self.output(dropout(states, self.drop)), {}

    def begin(self, seen: Seen) -> tuple[None, State]:
        photo = self.photo(seen)
        blank = photo.new_zeros(len(photo), 1, self.settings.width)
        return None, (photo, blank, blank)

    def advance(self, photos: None, state: State, tokens: Tensor) -> tuple[Tensor, State]:
        photo, h, c = state
        inputs = (self.words(tokens) + photo).flatten(0, 1)[:, None]
        _, both = self.lstm(inputs, (h.flatten(0, 1)[None], c.flatten(0, 1)[None]))
        h, c = (each.view_as(h) for each in both)
        return self.output(h), (torch.zeros_like(photo), h, c)

    def photo(self, seen: Seen) -> Tensor:
        """(photos, 1, word width)."""
        x = dropout(_normalised(seen) - self.centre, self.drop)
        # Adam moves each of thousands of weights as far as any other, which at full scale would saturate the gates.
        return self.project(x * min(self.settings.word_width / x.shape[1], 1) ** 0.5)[:, None]


def _normalised(seen: Seen) -> Tensor:
    return F.layer_norm(seen.whole, seen.whole.shape[1:])
