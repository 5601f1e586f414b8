"""The model folder: JSON and safetensors, with nothing pickled. docs/architecture.md gives the format."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file

from tuli.errors import TuliError
from tuli.files import PathLike, read_json, write_bytes, write_json
from tuli.layers.devices import pick_device
from tuli.model.confidence import Confidence
from tuli.model.hub import find_model
from tuli.model.kinds import OWN, TABLES, Kind, class_of, name_of
from tuli.model.model import RUN, Model
from tuli.text.vocabulary import Vocabulary
from tuli.training.checkpoints import as_file
from tuli.training.part import Part
from tuli.vision import hub
from tuli.vision.backbone import Backbone

FORMAT_VERSION = 1
CONFIG, SETTINGS, WEIGHTS, TOKENIZER = "config.json", "settings.json", "weights.safetensors", "tokenizer.json"
REPORT, BACKBONE = "report.html", "backbone"
UNFINISHED = Path(RUN, "unfinished")


def write(model: Model, folder: Path) -> None:
    """The config comes last, and makes the folder a model."""
    for role, part in model.parts.items():
        write_json(folder / role / SETTINGS, {"backbone": model.backbone.as_dict(), "settings": asdict(part.settings)})
        write_bytes(folder / role / WEIGHTS, as_file(part.state_dict()))
        part.vocabulary.save(folder / role / TOKENIZER)
    if model.backbone.copy:
        hub.copy_network(model.backbone.folder, folder / BACKBONE)
    config = {
        "format_version": FORMAT_VERSION,
        "tuli_version": version("tuli"),
        "languages": model.languages,
        "parts": {role: name_of(role, type(part)) for role, part in model.parts.items()},
        "holds_backbone": model.backbone.copy is not None,
        "confidence": asdict(model.confidence),
        "training": model.training,
    }
    write_json(folder / CONFIG, config)


def holds_model(folder: Path) -> bool:
    try:
        return {"format_version", "tuli_version"} <= set(read_json(folder / CONFIG))
    except OSError, ValueError, TypeError, RecursionError:
        return False


def load(model: PathLike, *, device: str | None = None, captioner: Kind = None, painter: Kind = None) -> Model:
    """Opens a model folder, or a repository on Hugging Face by its name.

    `captioner` and `painter` give the classes of parts that are your own.
    """
    folder = find_model(model)
    if holds_model(folder / UNFINISHED):  # complete, but cut off while it was being put in place
        folder /= UNFINISHED
    if not (folder / CONFIG).is_file():
        if (folder / UNFINISHED).is_dir():
            raise TuliError(f"The training of {folder} has not finished. Its `tuli train` with --resume carries on.")
        raise TuliError(f"{folder} is not a model: it has no {CONFIG}. `tuli train DATA -o {folder}` makes one.")
    own, chosen = {"captioner": captioner, "painter": painter}, pick_device(device)
    try:
        config = read_json(folder / CONFIG)
        if config["format_version"] > FORMAT_VERSION:
            raise TuliError(f"{folder} was saved by tuli {config['tuli_version']}, in a newer format. Upgrade tuli.")
        parts: dict[str, Any] = {
            role: _read_part(folder, role, config["parts"][role], own).to(chosen)
            for role in TABLES
            if role in config["parts"]
        }
        backbone = Backbone(**read_json(folder / "embedding" / SETTINGS)["backbone"])
        backbone = replace(backbone, copy=(folder / BACKBONE).absolute() if config["holds_backbone"] else None)
        confidence = Confidence(**config["confidence"])
        return Model(folder, config["languages"], backbone, confidence=confidence, training=config["training"], **parts)
    except (OSError, ValueError, LookupError, TypeError, AttributeError, RuntimeError, SafetensorError) as error:
        raise TuliError(f"{folder} is damaged, or not a tuli model ({type(error).__name__}: {error}).") from error


def build(role: str, kind: str, own: Mapping[str, Kind], settings: dict[str, Any], vocabulary: Vocabulary) -> Part:
    """A part of the kind that was saved under that name, still without its weights."""
    if kind.startswith(OWN) and not own.get(role):
        name = kind.removeprefix(OWN)
        raise TuliError(f"This model has a {role} of its author's own. Give its class in Python: {role}={name}.")
    if (cls := class_of(role, own.get(role) or kind)) is None:
        raise ValueError(f"its {role} has no kind")
    with torch.random.fork_rng(devices=[]):  # loading leaves the caller's random numbers alone
        return cls(cls.Settings(**settings), vocabulary)


def _read_part(folder: Path, role: str, kind: str, own: Mapping[str, Kind]) -> Part:
    settings = read_json(folder / role / SETTINGS)["settings"]
    part = build(role, kind, own, settings, Vocabulary.load(folder / role / TOKENIZER))
    part.load_state_dict(weights := load_file(folder / role / WEIGHTS))
    if not all(value.sum().isfinite() for value in weights.values()):
        raise ValueError(f"some of its {role}'s weights are not numbers")
    return part.eval().requires_grad_(False)
