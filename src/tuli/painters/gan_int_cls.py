"""GAN-INT-CLS (Reed and colleagues, 2016): a DCGAN with a matching-aware discriminator, also trained between texts."""

from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from tuli.painters.base import Noise
from tuli.painters.gan.blocks import HUSHED, Enlarge, Seed, initialise, normed
from tuli.painters.gan.painter import Duel, GanPainter, GanSettings
from tuli.training.part import Material
from tuli.training.stage import Stage


class Generator(nn.Module):
    def __init__(self, settings: GanSettings) -> None:
        super().__init__()
        self.noise, widths = settings.noise, [times * settings.width for times in (8, 4, 2, 1)]
        self.text = nn.Sequential(nn.Linear(settings.text_width, settings.condition), nn.LeakyReLU(0.2))
        self.layers = nn.Sequential(
            Seed(settings.condition + settings.noise, widths[0]),
            *(normed(Enlarge(*pair)) for pair in pairwise(widths)),
            Enlarge(widths[-1], 3),
            nn.Tanh(),
        )
        initialise(self)

    def forward(self, texts: Tensor, noise: Noise) -> tuple[Tensor, None]:
        condition = self.text(texts[:, 0]).float()
        condition = HUSHED * F.layer_norm(condition, condition.shape[1:])
        return self.layers(torch.cat([condition, noise(self.noise)], 1)), None


class GanIntCls(GanPainter):
    def make_generator(self) -> nn.Module:
        return Generator(self.settings)

    def stages(self, material: Material) -> list[Stage]:
        return [self.text_stage(material), InterpolatingDuel(self, material)]


class InterpolatingDuel(Duel):
    def texts_to_draw(self, texts: Tensor) -> Tensor:
        """Equation 5, with β = 0.5: the midpoints have no photo, so only the generator learns from them."""
        half = len(texts) // 2
        # Shorter than any real text, they would tell the generator which pictures the discriminator never studies.
        return torch.cat([texts, F.rms_norm(texts[:half] + texts[half : 2 * half], texts.shape[2:])])
