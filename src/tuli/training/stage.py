"""What a model tells the training loop."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence

from PIL.Image import Image
from torch import Tensor, nn
from torch.optim import Optimizer

Terms = dict[str, Tensor]
Turns = Sequence[Sequence[Optimizer]]
COLLAPSED = 0.2  # of the figure `variety`, in which real photos have 1


class Stage(ABC):
    """One spell of training. Making it is cheap; `prepare` does the work, when its turn has come."""

    title: str
    share: float  # of the training time, against the other stages' shares
    network: nn.Module  # the weights that are averaged and kept
    aides: Sequence[nn.Module] = ()  # networks that only training needs, such as a critic; checkpoints hold them too
    enough: float = math.inf  # steps past which more time would only be spent memorising
    averaged: float = 0.1  # the kept weights are a running mean over about this share of the steps so far
    clip: float | None = None  # the largest gradient norm

    @abstractmethod
    def prepare(self) -> Turns:
        """Readies the data, and gives the optimisers of each turn of a step. A GAN has two turns."""

    @abstractmethod
    def losses(self, step: int) -> Iterator[Terms]:
        """Yields the named terms of each turn's loss. The loop takes that turn's step before it asks for the next.

        All chance must come from torch, which the loop seeds for each step and process.
        """

    def rate(self, done: float) -> float:
        """The factor on every learning rate, when this share of the stage is done."""
        return min(0.1 + done / 0.05, 1, 1.05 * (1 - done) + 0.02)

    def validate(self) -> dict[str, float]:
        """Figures on the validation photos. If one is named `score`, the weights with the highest are kept.

        If one is named `variety` and it collapses, the loop goes back to the review before.
        """
        return {}

    def preview(self) -> list[tuple[str, Image]]:
        """Prompts, and the pictures that the averaged weights draw for them."""
        return []

    def settle(self) -> None:  # noqa: B027
        """Called with the averaged weights in place before they are used, say to renew batch statistics."""
