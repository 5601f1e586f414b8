"""The processes that torchrun or accelerate has started for one job. A lone process is a team of one.

Each function that exchanges something must be called by all processes, in the same order. Only tensors travel.
"""

import atexit
import json
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from tuli.errors import TuliError

if TYPE_CHECKING:
    import torch


rank, size = 0, 1
_device: Any = None


def leads() -> bool:
    """The leader decides, reports and writes."""
    return rank == 0


@contextmanager
def joined(device: torch.device) -> Iterator[torch.device]:
    """Works as a team within the block, if a launcher has started one. Yields this process's own device."""
    global rank, size, _device
    if all(int(os.environ.get(name, 1)) < 2 for name in ("WORLD_SIZE", "OMPI_COMM_WORLD_SIZE", "PMI_SIZE")):
        yield device
        return
    import torch
    from accelerate import PartialState

    state = PartialState(cpu=device.type != "cuda")
    atexit.register(state.destroy_process_group)
    rank, size, _device = state.process_index, state.num_processes, state.device
    try:
        yield state.device if device.type == "cuda" else torch.device("cpu")
    except RuntimeError as error:
        if not any(sign in str(error).lower() for sign in ("gloo", "nccl", "connection")):
            raise
        raise TuliError("Another process of this job has stopped: see its message. What was saved is kept.") from error
    finally:
        rank, size = 0, 1


def share[S: Any](items: S) -> S:
    """This process's part of a list or array."""
    return items[len(items) * rank // size : len(items) * (rank + 1) // size]


def highest(values: Sequence[float]) -> list[float]:
    """The highest that any process has, of each value."""
    return _reduced(values, "MAX")


def total(value: float) -> float:
    return _reduced([value], "SUM")[0]


def told(data: bytes, by: int = 0) -> bytes:
    """The bytes of one process."""
    if size == 1:
        return data
    import torch

    sent = torch.zeros(round(total(len(data) * (rank == by))) + 1, dtype=torch.uint8)
    if rank == by:
        sent = torch.frombuffer(bytearray(data + b"\0"), dtype=torch.uint8)
    torch.distributed.broadcast(sent := sent.to(_device), by)
    return sent[:-1].cpu().numpy().tobytes()


def agreed(value: Any) -> Any:
    """The leader's JSON value."""
    return value if size == 1 else json.loads(told(json.dumps(value).encode()))


def gathered(data: bytes) -> list[bytes]:
    """Each process's bytes."""
    return [told(data, by) for by in range(size)]


def _reduced(values: Sequence[float], operation: str) -> list[float]:
    if size == 1:
        return list(values)
    import torch

    tensor = torch.tensor(values, dtype=torch.float64, device=_device)
    torch.distributed.all_reduce(tensor, getattr(torch.distributed.ReduceOp, operation))
    return tensor.tolist()
