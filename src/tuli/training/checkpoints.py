"""A run's state on disk: tensors and JSON in one safetensors file, which is either whole or the one before."""

import json
from pathlib import Path
from typing import Any, NamedTuple

import torch
from safetensors import SafetensorError
from safetensors.torch import load, save
from torch import Tensor

from tuli import team
from tuli.errors import TuliError
from tuli.files import write_bytes

Tensors = dict[str, Tensor]
FACTS = "facts"


class Saved(NamedTuple):
    tensors: Tensors
    facts: dict[str, Any]


def under(prefix: str, tensors: Tensors) -> Tensors:
    return {f"{prefix}/{name}": value for name, value in tensors.items()}


def within(prefix: str, tensors: Tensors) -> Tensors:
    return {name[len(prefix) + 1 :]: value for name, value in tensors.items() if name.startswith(f"{prefix}/")}


def as_file(tensors: Tensors) -> bytes:
    return save({name: value.detach().cpu().contiguous() for name, value in tensors.items()})


class Checkpoints:
    """Only the team's leader needs the folder."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def write(self, name: str, tensors: Tensors, **facts: Any) -> None:
        if team.leads():
            text = torch.frombuffer(bytearray(json.dumps(facts).encode()), dtype=torch.uint8)
            write_bytes(self.folder / f"{name}.safetensors", as_file(tensors | {FACTS: text}))

    def read(self, name: str) -> Saved | None:
        path = self.folder / f"{name}.safetensors"
        if not team.agreed(path.exists()):
            return None
        try:
            tensors = load(team.told(path.read_bytes() if team.leads() else b""))
            return Saved(tensors, json.loads(tensors.pop(FACTS).numpy().tobytes()))
        except (SafetensorError, KeyError, ValueError) as error:
            raise TuliError(f"The checkpoint {path} is damaged ({error}). Start again with --overwrite.") from error
