"""Dropout that is cheap on a CPU, where drawing one random number for each value costs more than a layer."""

import torch
from torch import Tensor


def dropout(x: Tensor, rate: float) -> Tensor:
    """Each 64-bit draw decides eight values, so the rate is rounded to 256ths."""
    if (cut := round(rate * 256)) == 0:
        return x
    draws = torch.empty(-(-x.numel() // 8), dtype=torch.int64, device=x.device).random_(-(2**63), None)
    kept = draws.view(torch.uint8)[: x.numel()].view(x.shape) >= cut
    return x * kept.view(torch.uint8).to(x.dtype).mul_(256 / (256 - cut))
