"""A painter that is a text encoder and a generator, and the stage in which that meets its adversary."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim import Adam

from tuli.layers.word_table import with_word_vectors
from tuli.painters.base import FreshNoise, Noise, Painter
from tuli.painters.gan.adversaries import Adversary, Discriminator, Projected
from tuli.painters.gan.text import LearnText, RecurrentText, encode, learn_words
from tuli.painters.stage import PaintingStage
from tuli.text.vocabulary import Vocabulary
from tuli.training.batches import evenly
from tuli.training.part import PAPER, Material, one_of
from tuli.training.stage import Stage, Terms, Turns

PROJECTED = "projected"
# Reed's and Zhang's own settings. The two later texts give none.
PUBLISHED: dict[str, Any] = {"width": 128, "critic_width": 64, "text_width": 256, "word_width": 300, "batch": 64}
PUBLISHED |= {"rate": 2e-4, "critic_rate": 2e-4, "text_epochs": 100.0}
HALVINGS = 6  # of the rate, in the course of the paper's schedule
GENTLE = 0.1  # of the rate


@dataclass
class GanSettings:
    preset: str = one_of("budget", PAPER)
    critic: str = one_of(PAPER, PROJECTED)
    size: int = 64
    width: int = 32
    critic_width: int = 24
    noise: int = 100
    condition: int = 128
    text_width: int = 128
    word_width: int = 128
    text_epochs: float = 10.0  # at most
    epochs: float = 600.0  # of each stage, at most
    batch: int = 16
    rate: float = 2e-3
    critic_rate: float = 1.5e-3
    divergence_weight: float = 2.0


class Lessons(NamedTuple):
    """The training photos that have a text, and one text for each of some of them, at random."""

    photos: np.ndarray
    texts: Callable[[np.ndarray], Tensor]


class GanPainter(Painter):
    """Its texts are (texts, rows, width). The first row is the sentence, and any others are its words."""

    Settings: ClassVar[type[Any]] = GanSettings
    takes_word_vectors = True
    residual_discriminator: ClassVar[bool] = False
    generator: nn.Module  # (texts, noise) -> pictures, and the divergence of the conditions

    def __init__(self, settings: GanSettings, vocabulary: Vocabulary) -> None:
        super().__init__(settings, vocabulary)
        self.text = self.make_text()
        self.generator = self.make_generator()

    @abstractmethod
    def make_generator(self) -> nn.Module: ...

    def make_text(self) -> Any:
        return RecurrentText(len(self.vocabulary), self.settings.word_width, self.settings.text_width)

    @classmethod
    def fitted(cls, material: Material, chosen: dict[str, Any]) -> dict[str, Any]:
        """The user's settings, over those of the preset."""
        usual, times = cls.Settings(), 2**material.doublings
        preset = {"width": usual.width * times, "critic_width": min(usual.critic_width * times, 64)}
        preset |= {"batch": usual.batch * times, "rate": usual.rate / times, "critic_rate": usual.critic_rate / times}
        preset = PUBLISHED if chosen.get("preset") == PAPER else preset
        if chosen.get("critic") == PROJECTED:  # it sees each picture at least twice
            preset = preset | {"rate": 2e-3, "critic_rate": 2e-3, "batch": preset["batch"] // 2}
        return preset | chosen

    @classmethod
    def create(cls, material: Material, **chosen: Any) -> Self:
        vocabulary, settings = learn_words(material), cls.Settings(**cls.fitted(material, chosen))
        return with_word_vectors(
            lambda **width: cls(replace(settings, **width), vocabulary), material.word_vectors, vocabulary
        )

    def text_stage(self, material: Material) -> Stage:
        return LearnText(self.text, self.vocabulary, material, self.settings)

    def lessons(self, material: Material) -> Lessons:
        captions = encode([caption.text for caption in material.train.captions], self.vocabulary)
        return Lessons(np.arange(len(material.train)), lambda at: self.text(captions, material.train.pick_captions(at)))

    def read(self, prompt: str) -> Tensor:
        return self.text(encode([prompt], self.vocabulary), np.arange(1))[0, :1]

    def paint(self, texts: Tensor, noise: Noise, guidance: float | None) -> Tensor:
        return self.generator(texts, noise)[0]

    def remarks(self) -> list[str]:
        if self.settings.critic != PROJECTED:
            return []
        return ["Its painter was trained against a critic on pretrained features, so it is not the paper's system."]


class Duel(PaintingStage):
    title = "Learning to draw"
    share = 1.9

    def __init__(self, painter: GanPainter, material: Material, side: int = 64) -> None:
        super().__init__(painter, material, side)
        self.painter, self.network, self.batch = painter, painter.generator, max(self.settings.batch, 2)
        self.enough = max(self.settings.epochs * len(material.train) / self.settings.batch, 1500)

    def prepare(self) -> Turns:
        settings = self.settings
        self.painter.text.eval()
        with torch.no_grad():
            self.lessons = self.painter.lessons(self.material)
        if settings.critic == PROJECTED:
            self.adversary: Adversary = Projected(self.real(evenly(len(self.pixels), 96)), settings.text_width)
        else:
            sizes = settings.critic_width, settings.text_width, settings.condition
            self.adversary = Discriminator(self.side, *sizes, self.painter.residual_discriminator)
        self.aides = [self.adversary.to(self.material.device)]
        is_published = settings.preset == settings.critic == PAPER
        gentle = dict.fromkeys(nn.ModuleList([] if is_published else self.gentle()).parameters())
        groups: list[dict[str, Any]] = [
            {"params": [weight for weight in self.network.parameters() if weight not in gentle]},
            {"params": list(gentle), "lr": GENTLE * settings.rate},
        ]
        pairs = (self.adversary.parameters(), settings.critic_rate), (groups, settings.rate)
        betas = (0.5, 0.999) if is_published else (0.0, 0.99)
        return [[Adam(weights, rate, betas, fused=True)] for weights, rate in pairs]

    def rate(self, done: float) -> float:
        return 0.5 ** int(HALVINGS * done) if self.settings.preset == PAPER else super().rate(done)

    def losses(self, step: int) -> Iterator[Terms]:
        photos, texts = self.pick(self.batch)
        real = self.real(photos + len(self.pixels) * torch.randint(2, photos.shape).numpy())
        prompts = self.texts_to_draw(texts)
        drawn, terms = self.attempt(prompts, real)
        ours, theirs = self.adversary.look(drawn, real)
        detached = [view[: len(real)].detach() for view in ours]
        yield self.adversary.own_terms(detached, theirs, texts[:, 0], prompts[: len(real), 0])
        yield self.adversary.painter_terms(ours, theirs, prompts[:, 0]) | terms

    def settle(self) -> None:
        self.renew_statistics(lambda: self.generate(self.pick(2 * self.batch)[1]))

    @torch.no_grad()
    def pick(self, count: int) -> tuple[np.ndarray, Tensor]:
        photos = self.lessons.photos[torch.randint(len(self.lessons.photos), (count,)).numpy()]
        return photos, self.lessons.texts(photos)

    def generate(self, texts: Tensor) -> tuple[Tensor, Terms]:
        drawn, divergence = self.network(texts, FreshNoise(len(texts), texts.device))
        return drawn, {} if divergence is None else {"divergence": self.settings.divergence_weight * divergence}

    # Where the papers differ.

    def texts_to_draw(self, texts: Tensor) -> Tensor:
        """As many as the batch has, and then any that only the generator learns from."""
        return texts

    def attempt(self, texts: Tensor, real: Tensor) -> tuple[Tensor, Terms]:
        """A step's pictures, with the generator's own terms."""
        return self.generate(texts)

    def gentle(self) -> list[nn.Module]:
        """The generator's parts that would saturate at the budget's rate."""
        return []
