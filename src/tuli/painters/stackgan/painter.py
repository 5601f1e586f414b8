"""Both stages, one after the other. At 64 pixels there is only the first."""

from typing import Any, ClassVar

import torch
import torch.nn.functional as F
from PIL.Image import Image
from torch import Tensor, nn

from tuli.layers.losses import inner_spectrum
from tuli.painters.base import FreshNoise, Noise, Working
from tuli.painters.gan.painter import PROJECTED, Duel, GanPainter
from tuli.painters.stackgan.generators import SKETCH, StackSettings, StageOne, StageTwo
from tuli.text.vocabulary import Vocabulary
from tuli.training.part import Material
from tuli.training.stage import Stage, Terms

FAITHFULNESS, RESTORATION, SPECTRUM = 10, 30, 2  # weights on straying from the sketch, the photo, and photos' spectrum
BLURRED = 48  # the side to which a photo is shrunk, to hold about as much as a sketch does


class StackGan(GanPainter):
    Settings: ClassVar[type[Any]] = StackSettings
    sizes = (64, 128, 256)

    def __init__(self, settings: StackSettings, vocabulary: Vocabulary) -> None:
        super().__init__(settings, vocabulary)
        self.refiner = StageTwo(settings) if settings.size > SKETCH else None
        self.sketches_only = False  # while stage I is being watched

    def make_generator(self) -> nn.Module:
        return StageOne(self.settings)

    def stages(self, material: Material) -> list[Stage]:
        refining = Restoring if self.settings.critic == PROJECTED else Refining
        later = [refining(self, self.refiner, material)] if self.refiner else []
        return [self.text_stage(material), Sketching(self, material), *later]

    def paint(self, texts: Tensor, noise: Noise, guidance: float | None) -> Tensor:
        return self._both(texts, noise)[-1]

    @torch.no_grad()
    def workings(self, prompt: str, seed: int) -> list[Working]:
        pictures = self._both(self.read(prompt)[None], Noise([seed], self.device))
        return [Working("The stages", {f"stage {'I' * n}": each[0] for n, each in enumerate(pictures, 1)})]

    def _both(self, texts: Tensor, noise: Noise) -> list[Tensor]:
        sketches = self.generator(texts, noise)[0]
        if self.refiner is None or self.sketches_only:
            return [sketches]
        return [sketches, self.refiner(sketches, texts, noise)[0]]


class Sketching(Duel):
    title = "Learning to sketch"
    painter: StackGan

    def preview(self) -> list[tuple[str, Image]]:
        self.painter.sketches_only = True
        try:
            return super().preview()
        finally:
            self.painter.sketches_only = False


class Refining(Duel):
    title = "Learning to refine"

    def __init__(self, painter: StackGan, refiner: StageTwo, material: Material) -> None:
        super().__init__(painter, material, painter.settings.size)
        self.network = refiner

    def generate(self, texts: Tensor) -> tuple[Tensor, Terms]:
        return self.refine(self.sketch(texts), texts)

    @torch.no_grad()
    def sketch(self, texts: Tensor) -> Tensor:
        return self.painter.generator.eval()(texts, FreshNoise(len(texts), texts.device))[0]

    def refine(self, sketches: Tensor, texts: Tensor) -> tuple[Tensor, Terms]:
        drawn, divergence = self.network(sketches, texts, FreshNoise(len(texts), texts.device))
        return drawn, {"divergence": self.settings.divergence_weight * divergence}


class Restoring(Refining):
    """With the projected critic. Half of the sketches are blurred photos, whose missing detail is known.

    In minutes, critics alone teach only hatching.
    """

    def attempt(self, texts: Tensor, real: Tensor) -> tuple[Tensor, Terms]:
        half = len(real) // 2
        blurred = F.interpolate(real[:half], BLURRED, mode="bicubic", antialias=True)
        sketches = torch.cat([F.interpolate(blurred, SKETCH, mode="bicubic").clamp(-1, 1), self.sketch(texts[half:])])
        drawn, terms = self.refine(sketches, texts)
        coarse, wanted = (F.avg_pool2d(each, each.shape[2] // 16) for each in (drawn, sketches))
        return drawn, terms | {
            "faithfulness": FAITHFULNESS * F.l1_loss(coarse, wanted),
            "restoration": RESTORATION * F.l1_loss(drawn[:half], real[:half]),
            "spectrum": SPECTRUM * F.l1_loss(inner_spectrum(drawn), inner_spectrum(real)),
        }
