"""A running mean of a network's weights."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import nn


class Average:
    def __init__(self, network: nn.Module, span: float) -> None:
        """The mean reaches back over about the last `span` of all steps, however many they turn out to be."""
        self.weights = [weight.data for weight in network.parameters() if weight.requires_grad]
        self.means = [weight.clone() for weight in self.weights]
        self.span = span

    def update(self, step: int) -> None:
        torch._foreach_lerp_(self.means, self.weights, 1 / (1 + self.span * step))

    @contextmanager
    def applied(self) -> Iterator[None]:
        live = [weight.clone() for weight in self.weights]
        torch._foreach_copy_(self.weights, self.means)
        try:
            yield
        finally:
            torch._foreach_copy_(self.weights, live)
