"""The record of a run: `history.jsonl`, the pictures drawn along the way, and curves for TensorBoard if installed."""

import json
import os
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from PIL.Image import Image

from tuli import team
from tuli.files import append, replacing
from tuli.text.words import slug

HISTORY = "history.jsonl"


class Log:
    """Only the team's leader writes."""

    def __init__(self, folder: Path) -> None:
        self.folder, self._history = folder, folder / HISTORY
        self._board: Any = None
        if team.leads():
            folder.mkdir(parents=True, exist_ok=True)
            self._history.touch()
            if find_spec("tensorboard"):
                from torch.utils.tensorboard import SummaryWriter

                self._board = SummaryWriter(folder / "tensorboard", flush_secs=5)

    def secure(self) -> int:
        """Puts the history on the disk, and gives its length."""
        if not team.leads():
            return 0
        with self._history.open("ab") as file:
            os.fsync(file.fileno())
            return file.tell()

    def cut_to(self, length: int) -> None:
        """Forgets what happened after a checkpoint, since it will happen again."""
        if team.leads():
            os.truncate(self._history, self._history.read_bytes().rfind(b"\n", 0, length) + 1)

    def close(self) -> None:
        if self._board:
            self._board.close()

    def write(self, stage: str, step: int, seconds: float, **fields: Any) -> None:
        """One line, with `train` (mean loss terms), `validation` (figures), `previews`, `diverged` or `ended`."""
        line = {"stage": stage, "step": step, "seconds": round(seconds, 2), **fields}
        if team.leads():
            append(self._history, json.dumps(line, ensure_ascii=False) + "\n")
        for split in ("train", "validation") if self._board else ():
            for name, value in fields.get(split, {}).items():
                self._board.add_scalar(f"{stage}/{split} {name}", value, step)

    def pictures(self, stage: str, step: int, seconds: float, drawn: list[tuple[str, Image]]) -> None:
        previews = []
        for number, (prompt, picture) in enumerate(drawn if team.leads() else ()):
            name = f"previews/{slug(stage)}-{step}-{number}.png"
            with replacing(self.folder / name) as file:
                picture.save(file, "PNG")
            previews.append({"prompt": prompt, "file": name})
        if previews:
            self.write(stage, step, seconds, previews=previews)


def read_history(folder: Path) -> list[dict[str, Any]]:
    path = folder / HISTORY
    return [json.loads(line) for line in path.read_bytes().splitlines()] if path.exists() else []
