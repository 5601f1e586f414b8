"""Losses that several models use."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor


def word_loss(logits: Tensor, targets: Tensor, smoothing: float, emphasis: Tensor | float = 1) -> Tensor:
    """Mean cross-entropy of (tokens, vocabulary) logits, over the targets that are not 0.

    The gradient is that of the label-smoothed loss, times each token's `emphasis`. It is worked out along with the
    loss, in two passes over the logits where autograd takes seven: they are the largest tensor of a step.
    """
    return _WordLoss.apply(logits, targets, smoothing, torch.as_tensor(emphasis).view(-1, 1))


class _WordLoss(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, logits: Tensor, targets: Tensor, smoothing: float, emphasis: Tensor) -> Tensor:
        probabilities, targets = logits.softmax(1), targets[:, None]
        right = probabilities.gather(1, targets).float()
        weights = (targets > 0) / (targets > 0).sum().clamp(min=1)
        probabilities.scatter_(1, targets, (right - (1 - smoothing)).to(logits.dtype))
        context.save_for_backward(
            probabilities.sub_(smoothing / logits.shape[1]), weights * emphasis.to(weights.device)
        )
        return -(right.clamp(min=1e-30).log() * weights).sum()

    @staticmethod
    def backward(context: Any, outer: Tensor) -> tuple[Tensor, None, None, None]:
        gradient, weights = context.saved_tensors
        return gradient.mul_((outer * weights).to(gradient.dtype)), None, None, None


def contrastive_loss(similarities: Tensor, owners: Tensor) -> Tensor:
    """Each caption must pick its photo, and each photo its captions. (captions, photos) logits; (captions,) owners."""
    picks_caption = -similarities.log_softmax(0).gather(1, owners[:, None]).mean()
    return F.cross_entropy(similarities, owners) + picks_caption


def spectrum(pictures: Tensor) -> Tensor:
    """The strength of each fine pattern, wherever it lies.

    A critic takes thousands of steps to train away the hatching and checks that this shows at once.
    """
    red, green, blue = pictures.float().unbind(1)
    opponents = torch.stack([(red + green + blue) / 3, (red - green) / 2, (red + green - 2 * blue) / 4], 1)
    power = torch.view_as_real(torch.fft.rfft2(opponents, norm="ortho")).square().sum(-1)
    return (F.avg_pool2d(power, 4, ceil_mode=True) + 1e-4).log()


def inner_spectrum(pictures: Tensor) -> Tensor:
    """The batch's mean, with the edges faded out: a speck in a corner would otherwise supply every pattern at once."""
    fading = torch.hann_window(pictures.shape[2], periodic=False, device=pictures.device)
    return spectrum(pictures * fading.outer(fading) / fading.square().mean()).mean(0)


def spectrum_loss(drawn: Tensor, real: Tensor) -> Tensor:
    """Each picture against its own photo."""
    return F.l1_loss(spectrum(drawn), spectrum(real))
