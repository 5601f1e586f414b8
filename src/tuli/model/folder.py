"""The model folder: JSON and safetensors, with nothing pickled. docs/architecture.md gives the format."""

from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save

from tuli.errors import TuliError
from tuli.files import PathLike, read_json, write_json
from tuli.layers.devices import pick_device
from tuli.model.confidence import Confidence
from tuli.model.kinds import OWN, TABLES, Kind, class_of, name_of
from tuli.model.model import Model
from tuli.text.vocabulary import Vocabulary
from tuli.training.part import Part
from tuli.vision.backbone import Backbone

FORMAT_VERSION = 1
CONFIG, SETTINGS, WEIGHTS, TOKENIZER = "config.json", "settings.json", "weights.safetensors", "tokenizer.json"
RUN, REPORT = "run", "report.html"


def write(model: Model, folder: Path) -> None:
    parts: dict[str, Part] = {role: part for role in TABLES if (part := getattr(model, role)) is not None}
    for role, part in parts.items():
        write_json(folder / role / SETTINGS, {"backbone": asdict(model.backbone), "settings": asdict(part.settings)})
        weights = {name: value.detach().cpu().contiguous() for name, value in part.state_dict().items()}
        (folder / role / WEIGHTS).write_bytes(save(weights))  # save_file would make it unreadable to others
        part.vocabulary.save(folder / role / TOKENIZER)
    config = {
        "format_version": FORMAT_VERSION,
        "tuli_version": version("tuli"),
        "languages": model.languages,
        "parts": {role: name_of(role, part) for role, part in parts.items()},
        "confidence": asdict(model.confidence),
        "training": model.training,
    }
    write_json(folder / CONFIG, config)


def holds_model(folder: Path) -> bool:
    try:
        return {"format_version", "tuli_version"} <= set(read_json(folder / CONFIG))
    except (OSError, ValueError, TypeError):
        return False


def load(folder: PathLike, *, device: str | None = None, captioner: Kind = None, painter: Kind = None) -> Model:
    """Opens a model folder. `captioner` and `painter` give the classes of parts that are your own."""
    folder = Path(folder).expanduser()
    if not (folder / CONFIG).is_file():
        raise TuliError(f"{folder} is not a model: it has no {CONFIG}. `tuli train DATA -o {folder}` makes one.")
    own, chosen = {"captioner": captioner, "painter": painter}, pick_device(device)
    try:
        config = read_json(folder / CONFIG)
        if config["format_version"] > FORMAT_VERSION:
            raise TuliError(f"{folder} was saved by tuli {config['tuli_version']}, in a newer format. Upgrade tuli.")
        parts: dict[str, Any] = {
            role: _read_part(folder, role, own.get(role) or config["parts"][role]).to(chosen)
            for role in TABLES
            if role in config["parts"]
        }
        backbone = Backbone(**read_json(folder / "embedding" / SETTINGS)["backbone"])
        confidence = Confidence(**config["confidence"])
        return Model(folder, config["languages"], backbone, confidence=confidence, training=config["training"], **parts)
    except (OSError, ValueError, KeyError, TypeError, RuntimeError, SafetensorError) as error:
        raise TuliError(f"{folder} is damaged, or not a tuli model ({type(error).__name__}: {error}).") from error


def _read_part(folder: Path, role: str, kind: Kind) -> Part:
    if isinstance(kind, str) and kind.startswith(OWN):
        name = kind.removeprefix(OWN)
        raise TuliError(f"{folder} has a {role} of its author's own. Open it with tuli.load(..., {role}={name}).")
    if (cls := class_of(role, kind)) is None:
        raise ValueError(f"its {role} has no kind")
    settings = cls.Settings(**read_json(folder / role / SETTINGS)["settings"])
    with torch.random.fork_rng(devices=[]):  # loading leaves the caller's random numbers alone
        part = cls(settings, Vocabulary.load(folder / role / TOKENIZER))
    part.load_state_dict(load_file(folder / role / WEIGHTS))
    return part.eval().requires_grad_(False)
