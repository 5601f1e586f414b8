"""What a generator is trained against: the papers' discriminator, or the default painter's critic."""

from abc import ABC, abstractmethod
from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from tuli.layers.critic import Critic, Views, shifted
from tuli.layers.crops import SIDE, cropped, random_corners, scaled, zooms_for
from tuli.painters.gan.blocks import Residual, convolution, halving, initialise, joined, normed
from tuli.training.stage import Terms

LEAK = 0.2
SAMENESS, SLACK = 3, 0.1  # the weight on pictures that are more alike than photos are, by more than this


class Adversary(nn.Module, ABC):
    def look(self, drawn: Tensor, real: Tensor) -> list[list[Tensor]]:
        """What it is shown of both, which it does not learn."""
        return [[drawn], [real]]

    @abstractmethod
    def own_terms(self, drawn: list[Tensor], real: list[Tensor], texts: Tensor, drawn_texts: Tensor) -> Terms:
        """Real photos with their own texts and with the batch's rolled, and drawn pictures with `drawn_texts`."""

    @abstractmethod
    def painter_terms(self, drawn: list[Tensor], real: list[Tensor], texts: Tensor) -> Terms: ...


def matching_aware(matching: Tensor, mismatching: Tensor, generated: Tensor) -> Terms:
    """Reed's three cross-entropies on logits: real + (wrong + generated) / 2."""
    return {
        "matching": F.softplus(-matching).mean(),
        "mismatching": F.softplus(mismatching).mean() / 2,
        "generated": F.softplus(generated).mean() / 2,
    }


class Discriminator(Adversary):
    """Halves the picture down to 4x4, and joins the tiled text to that."""

    def __init__(self, side: int, width: int, text: int, condition: int, residual: bool) -> None:
        super().__init__()
        widths, top = [width * 2**n for n in range((side // 8).bit_length())], 8 * width
        # Without this bias, the normalisation after it would hide a whole batch that is too pale or too harsh.
        layers = [nn.Conv2d(3, width, 4, 2, 1), nn.LeakyReLU(LEAK)]
        layers += [normed(halving(*pair), LEAK) for pair in pairwise(widths)]
        layers += [normed(convolution(*pair, 1), LEAK) for pair in pairwise(widths[:2:-1])]  # back to `top` channels
        if residual:
            narrowing = normed(convolution(top, 2 * width, 1), LEAK), normed(convolution(2 * width, 2 * width), LEAK)
            layers.append(Residual(*narrowing, normed(convolution(2 * width, top), None), slope=LEAK))
        self.body = nn.Sequential(*layers)
        self.text = nn.Sequential(nn.Linear(text, condition), nn.LeakyReLU(LEAK))
        # No batch normalisation here: it would show which batches hold wrong texts, and that is all it would learn.
        self.head = nn.Sequential(nn.Conv2d(top + condition, top, 1), nn.LeakyReLU(LEAK), nn.Conv2d(top, 1, 4))
        initialise(self)

    def own_terms(self, drawn: list[Tensor], real: list[Tensor], texts: Tensor, drawn_texts: Tensor) -> Terms:
        ours, theirs = self._maps(drawn), self._maps(real)
        pairs = (theirs, texts), (theirs, texts.roll(1, 0)), (ours, drawn_texts)
        return matching_aware(*(self._logits(*pair) for pair in pairs))

    def painter_terms(self, drawn: list[Tensor], real: list[Tensor], texts: Tensor) -> Terms:
        return {"generator": F.softplus(-self._logits(self._maps(drawn), texts)).mean()}

    def _maps(self, pictures: list[Tensor]) -> Tensor:
        return self.body(pictures[0].contiguous(memory_format=torch.channels_last))

    def _logits(self, maps: Tensor, texts: Tensor) -> Tensor:
        return self.head(joined(maps, self.text(texts))).flatten().float()


def sameness(maps: Tensor) -> Tensor:
    """How like each map is to its nearest in the batch, as a cosine. Layout counts, and overall colour does not."""
    layouts = F.normalize((maps.float() - maps.mean((2, 3), keepdim=True)).flatten(1))
    return (layouts @ layouts.T).float().fill_diagonal_(-1).amax(1)


class Projected(Adversary):
    """A critic for each zoom. Above 64 pixels a sketch has settled the layout, so they see only crops.

    Critics see one picture at a time, and would let a generator sketch the same few. A further term forbids that.
    """

    def __init__(self, real: Tensor, text: int) -> None:
        super().__init__()
        self.refines = real.shape[2] > SIDE
        self.zooms = [zoom for zoom in zooms_for(real.shape[2]) if zoom > 1 or not self.refines]
        self._critics = [Critic(text) for _ in self.zooms]
        self.critics = nn.ModuleList(self._critics)
        self._views = Views(self._close_ups(real)).forward  # a method, so its frozen weights stay out of checkpoints

    def look(self, drawn: Tensor, real: Tensor) -> list[list[Tensor]]:
        """The first view at each zoom, then the second, and so on."""
        both = map(self._views, shifted(self._close_ups(drawn), self._close_ups(real)))
        return [[part for view in views for part in view.chunk(len(self.zooms))] for views in both]

    def own_terms(self, drawn: list[Tensor], real: list[Tensor], texts: Tensor, drawn_texts: Tensor) -> Terms:
        scales, wrong = zip(self._critics, self._by_zoom(drawn), self._by_zoom(real), strict=True), texts.roll(1, 0)
        losses = [critic.own_loss(ours, theirs, drawn_texts, texts, wrong) for critic, ours, theirs in scales]
        return {"critic": torch.stack(losses).mean()}

    def painter_terms(self, drawn: list[Tensor], real: list[Tensor], texts: Tensor) -> Terms:
        scales = zip(self._critics, self._by_zoom(drawn), strict=True)
        fooling = torch.stack([critic.painter_loss(ours, texts) for critic, ours in scales]).mean()
        if self.refines:
            return {"generator": fooling}
        ours, theirs = (sameness(self._by_zoom(views)[0][2]) for views in (drawn, real))
        return {"generator": fooling, "sameness": SAMENESS * F.relu(ours - theirs.mean() - SLACK).mean()}

    def _close_ups(self, pictures: Tensor) -> Tensor:
        count, whole = len(pictures), pictures.shape[2]
        crops = (cropped(pictures, random_corners(count, whole, whole // z), whole // z) for z in self.zooms)
        return torch.cat(list(map(scaled, crops)))

    def _by_zoom(self, views: list[Tensor]) -> list[list[Tensor]]:
        return [views[number :: len(self.zooms)] for number in range(len(self.zooms))]
