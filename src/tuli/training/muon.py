"""Muon (Jordan and colleagues, 2024): momentum, made orthogonal. It needs far fewer steps than Adam.

torch's own works in bfloat16 on every device, which a CPU without it takes many times longer to emulate.
"""

from collections import defaultdict
from collections.abc import Iterable

import torch
from torch import Tensor, nn
from torch.optim import AdamW, Optimizer

from tuli.layers.devices import fast_dtype


def orthogonalise(matrices: Tensor, iterations: int = 4) -> Tensor:
    """Newton-Schulz on (count, rows, columns) with rows <= columns: brings all singular values near 1."""
    x = matrices.to(fast_dtype(matrices.device))
    x = x / (x.norm(dim=(1, 2), keepdim=True) + 1e-7)
    for _ in range(iterations):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x


class Muon(Optimizer):
    def __init__(self, matrices: Iterable[Tensor], lr: float, weight_decay: float = 0, momentum: float = 0.9) -> None:
        super().__init__(matrices, {"lr": lr, "weight_decay": weight_decay, "momentum": momentum})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group in self.param_groups:
            alike = defaultdict(list)  # matrices of one shape go through one batched product
            for weight in group["params"]:
                state = self.state[weight]
                if not state:
                    state["velocity"] = torch.zeros_like(weight)
                ahead = weight.grad.lerp(state["velocity"].lerp_(weight.grad, 1 - group["momentum"]), group["momentum"])
                tall = weight.shape[0] > weight.shape[1]
                alike[tuple(sorted(weight.shape))].append((weight.T, ahead.T) if tall else (weight, ahead))
            for (_, columns), pairs in alike.items():
                updates = orthogonalise(torch.stack([ahead for _, ahead in pairs]))
                for (weight, _), update in zip(pairs, updates, strict=True):
                    # Scaled to the size of Adam's steps, so that both take the same rate (Liu and colleagues, 2025).
                    weight.mul_(1 - group["lr"] * group["weight_decay"])
                    weight.add_(update, alpha=-0.2 * columns**0.5 * group["lr"])


def muon_and_adam(network: nn.Module, hidden: nn.Module, rate: float, decay: float) -> list[Optimizer]:
    """Muon for the matrices inside `hidden`, and AdamW for the rest of `network`."""
    matrices = dict.fromkeys(weight for weight in hidden.parameters() if weight.ndim == 2)
    rest = [weight for weight in network.parameters() if weight not in matrices]
    return [Muon(list(matrices), rate, decay), AdamW(rest, rate, (0.9, 0.98), weight_decay=0.01, fused=True)]
