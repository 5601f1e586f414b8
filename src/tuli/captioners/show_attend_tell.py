"""Show, Attend and Tell (Xu and colleagues, 2015), with soft attention. The symbols are that paper's."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from tuli.captioners.recurrent import RecurrentCaptioner, RecurrentSettings, State
from tuli.data.corpus import Text
from tuli.layers.dropout import dropout
from tuli.text.vocabulary import Vocabulary
from tuli.training.stage import Terms
from tuli.vision.features import Seen

Places = tuple[Tensor, Tensor]  # the annotations a (photos, places, width), and their part in the attention's scores
PUBLISHED = {"width": 1024, "word_width": 512, "attention_width": 512, "epochs": 50.0, "batch": 64, "rate": 1e-3}


@dataclass
class AttentionSettings(RecurrentSettings):
    rate: float = 2e-3
    dropout: float = 0.5
    word_dropout: float = 0.15
    attention_width: int = 128
    coverage: float = 1.0  # λ, the weight of the doubly stochastic penalty


def coverage_penalty(alphas: Tensor) -> Tensor:
    """Equation 14: over a caption, each place should get an attention of 1. (captions, length, places) -> a sum."""
    return (1 - alphas.sum(1)).square().sum()


class ShowAttendTell(RecurrentCaptioner):
    Settings = AttentionSettings
    published = PUBLISHED | {"dropout": 0.5}

    def __init__(self, settings: AttentionSettings, vocabulary: Vocabulary) -> None:
        super().__init__(settings, vocabulary)
        width, features, attention = settings.width, settings.feature_width, settings.attention_width
        self.first_state = nn.Linear(features, 2 * width)
        self.keys, self.query = nn.Linear(features, attention, bias=False), nn.Linear(width, attention)
        self.score, self.gate = nn.Linear(attention, 1, bias=False), nn.Linear(width, 1)
        # One LSTM, with its word's part apart so that training computes that for a whole caption at once.
        self.from_word = nn.Linear(settings.word_width, 4 * width)
        self.from_state = nn.Linear(width + features, 4 * width, bias=False)
        self.deep = nn.Linear(width + features, settings.word_width)
        self.output = nn.Linear(settings.word_width, len(vocabulary))

    def read(self, seen: Seen, tokens: Tensor, lengths: Tensor) -> tuple[Tensor, Terms]:
        logits, alphas = self._unroll(seen, tokens)
        written = torch.arange(tokens.shape[1], device=tokens.device) < lengths[:, None]
        penalty = coverage_penalty(alphas * written[..., None])
        # Less what even attention would cost, which no weight can change and which would swamp the loss's curve.
        least = (alphas.shape[2] - lengths).square().sum() / alphas.shape[2]
        return logits, {"coverage": self.settings.coverage * (penalty - least)}

    def begin(self, seen: Seen) -> tuple[Places, State]:
        a = dropout(F.layer_norm(seen.tokens[:, 1:], seen.tokens.shape[2:]), self.drop)
        return (a, self.keys(a)), self.first_state(a.mean(1, keepdim=True)).tanh().chunk(2, 2)

    def advance(self, photos: Places, state: State, tokens: Tensor) -> tuple[Tensor, State]:
        embedded = self.words(tokens)
        state, z, _ = self._step(photos, state, self.from_word(embedded))
        return self._logits(embedded, state[0], z), state

    def attend(self, places: Places, h: Tensor) -> tuple[Tensor, Tensor]:
        """Equations 4, 5 and 13 with the gate β. Gives z (photos, beams, width), and α (photos, beams, places)."""
        a, keys = places
        alpha = self.score((keys[:, None] + self.query(h)[:, :, None]).tanh())[..., 0].softmax(2)
        return self.gate(h).sigmoid() * (alpha @ a), alpha

    def attention(self, seen: Seen, caption: Text) -> list[tuple[str, Tensor]]:
        alphas = self._unroll(seen, torch.tensor([self.wording.encode(caption)[:-1]], device=self.device))[1][0]
        maps = alphas.unflatten(1, (round(alphas.shape[1] ** 0.5), -1))
        return self.wording.beside_words(caption, maps)

    def _unroll(self, seen: Seen, tokens: Tensor) -> tuple[Tensor, Tensor]:
        (places, state), embedded, steps = self.begin(seen), self.embed(tokens), []
        for word in self.from_word(embedded).split(1, 1):
            state, z, alpha = self._step(places, state, word)
            steps.append((state[0], z, alpha))
        h, z, alphas = (torch.cat(each, 1) for each in zip(*steps, strict=True))
        return self._logits(embedded, h, z), alphas

    def _step(self, places: Places, state: State, word: Tensor) -> tuple[State, Tensor, Tensor]:
        """Equations 1 to 3."""
        h, c = state
        z, alpha = self.attend(places, h)
        i, f, o, g = (word + self.from_state(torch.cat([h, z], 2))).chunk(4, 2)
        c = f.sigmoid() * c + i.sigmoid() * g.tanh()
        return (o.sigmoid() * c.tanh(), c), z, alpha

    def _logits(self, embedded: Tensor, h: Tensor, z: Tensor) -> Tensor:
        """Equation 7, the deep output."""
        return self.output(embedded + self.deep(dropout(torch.cat([h, z], 2), self.drop)))
