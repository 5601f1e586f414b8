"""CanvasGAN: a GRU attends over the words and adds one patch after another to a canvas."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from tuli.painters.base import Noise, Working
from tuli.painters.gan.blocks import HUSHED, Augmentation, Enlarge, Seed, convolution, initialise, normed
from tuli.painters.gan.painter import Duel, GanPainter, GanSettings
from tuli.painters.gan.text import LONGEST, encode, known_words
from tuli.training.part import Material
from tuli.training.stage import Stage

KEEPING = 2.0  # the first bias of the GRU's update gate


@dataclass
class CanvasSettings(GanSettings):
    width: int = 16
    state_width: int = 256
    timesteps: int = 4


class Strokes(NamedTuple):
    """Each (pictures, timesteps, ...)."""

    beta: Tensor  # the attention over the words
    gamma: Tensor  # how much of the patch is added
    delta: Tensor  # the patch, (..., 3, 64, 64)

    @property
    def canvases(self) -> Tensor:
        """canvas_i = canvas_{i-1} + γ δ, from an empty one."""
        return (self.gamma[..., None, None, None] * self.delta).cumsum(1)


class ResidualDeconvolution(nn.Module):
    def __init__(self, before: int, after: int) -> None:
        super().__init__()
        self.branch, self.skip = normed(Enlarge(before, after), None), convolution(before, after, 1)

    def forward(self, x: Tensor) -> Tensor:
        return (self.branch(x) + F.interpolate(self.skip(x), scale_factor=2)).relu_()


class Generator(nn.Module):
    def __init__(self, settings: CanvasSettings) -> None:
        super().__init__()
        self.noise, self.timesteps, width, state = (
            settings.noise,
            settings.timesteps,
            settings.width,
            settings.state_width,
        )
        self.augmentation = Augmentation(settings.text_width, settings.condition)
        self.first = nn.Linear(settings.condition + settings.noise, 2 * state)
        self.query = nn.Linear(settings.condition + settings.noise + state, settings.text_width)
        self.recur = nn.GRUCell(settings.text_width, state)
        # Each step has its own r, g, b and γ, as the equations' subscripts say.
        self.rgb = nn.ModuleList(Seed(state, 3 * 2 * width) for _ in range(self.timesteps))
        self.gamma = nn.ModuleList(nn.Linear(state, 1) for _ in range(self.timesteps))
        self.upscale = nn.Sequential(
            ResidualDeconvolution(6 * width, 4 * width),
            ResidualDeconvolution(4 * width, 2 * width),
            ResidualDeconvolution(2 * width, width),
            Enlarge(width, 3),
            nn.Tanh(),
        )
        initialise(self)
        self.recur.bias_hh.data[state : 2 * state] += KEEPING

    def forward(self, texts: Tensor, noise: Noise) -> tuple[Tensor, Tensor]:
        strokes, divergence = self.strokes(texts, noise)
        return strokes.canvases[:, -1], divergence

    def strokes(self, texts: Tensor, noise: Noise) -> tuple[Strokes, Tensor]:
        (c, divergence), e = self.augmentation(texts[:, 0], noise), texts[:, 1:]
        cz, padding, steps = torch.cat([c, noise(self.noise)], 1), ~e.any(2), []
        update, candidate = self.first(cz).float().chunk(2, 1)
        h = update.sigmoid() * candidate.tanh()  # all that is left of a GRU whose state is empty
        for rgb, gamma in zip(self.rgb, self.gamma, strict=True):
            alpha = (e @ self.query(torch.cat([cz, h], 1))[..., None])[..., 0] / e.shape[2] ** 0.5
            beta = alpha.masked_fill(padding, -1e4).softmax(1)
            h = self.recur(HUSHED * (beta[..., None] * e).sum(1), h).float()
            steps.append((beta, gamma(h)[:, 0].sigmoid(), rgb(h).permute(0, 2, 3, 1)))
        beta, gammas, planes = (torch.stack(each, 1) for each in zip(*steps, strict=True))
        # No step looks at the canvas, so all patches can be upscaled at once.
        deltas = self.upscale(planes.flatten(0, 1).permute(0, 3, 1, 2))
        return Strokes(beta, gammas, deltas.unflatten(0, beta.shape[:2])), divergence


class CanvasGan(GanPainter):
    Settings = CanvasSettings
    residual_discriminator = True
    generator: Generator

    def make_generator(self) -> nn.Module:
        return Generator(self.settings)

    def stages(self, material: Material) -> list[Stage]:
        return [self.text_stage(material), CanvasDuel(self, material)]

    def read(self, prompt: str) -> Tensor:
        text = self.text(encode([prompt], self.vocabulary), np.arange(1))[0]
        return F.pad(text, (0, 0, 0, 1 + LONGEST - len(text)))

    @torch.no_grad()
    def strokes(self, prompt: str, seed: int) -> Strokes:
        return self.generator.strokes(self.read(prompt)[None], Noise([seed], self.device))[0]

    def workings(self, prompt: str, seed: int) -> list[Working]:
        strokes, words = self.strokes(prompt, seed), known_words(prompt, self.vocabulary)
        steps = zip(strokes.beta[0].tolist(), strokes.gamma[0], strokes.delta[0], strokes.canvases[0], strict=True)
        return [
            Working(
                f"Step {n}", {f"patch, × {gamma:.2f}": delta, "canvas": canvas}, list(zip(words, beta, strict=False))
            )
            for n, (beta, gamma, delta, canvas) in enumerate(steps, 1)
        ]


class CanvasDuel(Duel):
    network: Generator

    def texts_to_draw(self, texts: Tensor) -> Tensor:
        """Section 4's relevant text: half of the batch, rolled."""
        half = len(texts) // 2
        return torch.cat([texts[:half], texts[half:].roll(1, 0)])

    def gentle(self) -> list[nn.Module]:
        return [part for part in self.network.children() if part not in (self.network.rgb, self.network.upscale)]
