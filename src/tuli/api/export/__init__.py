"""A copy of a model to share, which works offline and holds none of its photos or paths."""

import secrets
import shutil
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from tuli.api.export.card import card
from tuli.errors import TuliError
from tuli.files import PathLike, as_bytes, write_bytes
from tuli.model import Model, load
from tuli.model.folder import write

OPTIONAL = ("captioner", "painter")


def export(model: Model | PathLike, output: PathLike, *, without: Iterable[str] = (), onnx: bool = False) -> Path:
    """Writes the copy into a new or empty folder. `without` names parts to leave out: "captioner" or "painter"."""
    folder = Path(output).expanduser()
    left_out: dict[str, Any] = dict.fromkeys(
        each.lower() for each in ([without] if isinstance(without, str) else without)
    )
    if unknown := [name for name in left_out if name not in OPTIONAL]:
        raise TuliError(f"--without takes {' or '.join(OPTIONAL)}, not {unknown[0]!r}.")
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise TuliError(
            f"{folder} is not empty, and whatever it holds would be shared too. Choose a new folder with -o."
        )
    model = model if isinstance(model, Model) else load(model, device="cpu")
    shared = replace(model, backbone=replace(model.backbone, copy=model.backbone.folder), **left_out)
    if not shared.captioner:
        shared.confidence = type(shared.confidence)()

    place = folder.resolve()
    scratch = place.with_name(f".{secrets.token_hex(4)}.tuli")
    try:
        if onnx:
            from tuli.api.export.graphs import write_graphs

            write_graphs(shared, scratch / "onnx")
        write(shared, scratch)
        write_bytes(scratch / "README.md", as_bytes(card(shared, place.name, onnx)))
        if place.exists():
            for path in sorted(scratch.iterdir(), key=lambda path: path.is_file()):
                path.rename(place / path.name)
        else:
            scratch.rename(place)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
    return folder
