"""Choosing a device, and the precision that it is fastest in."""

import os
import time
from contextlib import AbstractContextManager
from functools import cache
from typing import Any

import torch

from tuli.errors import TuliError


def pick_device(name: str | None = None) -> torch.device:
    """The device of that name or of $TULI_DEVICE, or else CUDA or Apple's MPS where present."""
    name = name or os.environ.get("TULI_DEVICE") or "auto"
    present = [f"cuda:{number}" for number in range(torch.cuda.device_count() if torch.cuda.is_available() else 0)]
    present = ["cuda"] * bool(present) + present + ["mps"] * torch.backends.mps.is_available() + ["cpu"]
    if name.lower() == "auto":
        return torch.device(present[0])
    if name.lower() not in present:
        raise TuliError(f"There is no device {name!r} here. Choose from: {', '.join(present)}.")
    return torch.device(name.lower())


@cache
def fast_dtype(device: torch.device) -> torch.dtype:
    """bfloat16 only where the hardware has it: emulated, it is many times slower than float32."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    return torch.bfloat16 if native else torch.float32


def speed(device: torch.device) -> float:
    """GFLOP a second in large products. Whole networks reach about three quarters of it."""
    side = 768 if device.type == "cpu" else 4096
    matrix, times = torch.ones(side, side, device=device, dtype=fast_dtype(device)), []
    for _ in range(5):
        began = time.perf_counter()
        (matrix @ matrix)[0, 0].item()
        times.append(time.perf_counter() - began)
    return 2 * side**3 / min(times) / 1e9


def channels_last(network: Any) -> None:
    """The layout in which convolutions are fastest."""
    network.to(memory_format=torch.channels_last)


def mixed_precision(device: torch.device) -> AbstractContextManager[Any]:
    return torch.autocast(device.type, torch.bfloat16, enabled=fast_dtype(device) == torch.bfloat16)
