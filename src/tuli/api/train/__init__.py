"""From captioned photos to a model folder."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from tuli import clock, team
from tuli.api.train.wishes import Wishes
from tuli.data import Data, ReadOptions, read_lines
from tuli.files import PathLike
from tuli.training.budget import Budget

if TYPE_CHECKING:
    from tuli.model import Model
    from tuli.model.kinds import Kind


def train(
    data: Data,
    output: PathLike,
    *,
    minutes: float | None = None,
    steps: int | None = None,
    captioner: "Kind" = None,
    painter: "Kind" = None,
    size: int | None = None,
    backbone: PathLike | None = None,
    word_vectors: PathLike | None = None,
    settings: Mapping[str, Any] | None = None,
    config: PathLike | None = None,
    from_model: PathLike | None = None,
    hide_words: PathLike | Iterable[str] | None = None,
    seed: int | None = None,
    device: str | None = None,
    resume: bool = False,
    overwrite: bool = False,
    **reading: Unpack[ReadOptions],
) -> "Model":
    """Trains a model on captioned photos, saves it in the folder `output`, and returns it.

    `minutes` bounds the whole call; `steps` gives each stage a fixed count instead. `captioner` and `painter` are
    a name, "none" or your own class. `settings` maps names such as "painter.width" to values. `config` is another
    model whose parts, backbone and settings are repeated, and `from_model` is one that is trained further.
    `hide_words` is a list of words, or a file with one a line, that no caption may contain. `resume` carries on
    with a run that was cut off.
    """
    began = clock.now()
    Budget(minutes, steps)  # an impossible one is refused at once
    # Importing torch takes seconds, which count against the budget.
    from tuli.api.train.start import start
    from tuli.layers.devices import pick_device
    from tuli.model.kinds import name_of

    kinds = {"captioner": captioner, "painter": painter}
    own = {role: kind for role, kind in kinds.items() if isinstance(kind, type)}
    named: dict[str, Any] = {r: k.lower() if isinstance(k, str) else k and name_of(r, k) for r, k in kinds.items()}
    paths = {"backbone": backbone, "config": config, "start": from_model, "word_vectors": word_vectors}
    named |= {name: path and os.path.expanduser(path) for name, path in paths.items()}  # noqa: PTH111 (Path mangles hf://)
    named |= {name: None if value is None else str(value) for name, value in reading.items()}
    hidden = read_lines(hide_words) if isinstance(hide_words, str | os.PathLike) else hide_words
    wishes = Wishes(
        minutes,
        steps,
        size=size,
        settings={key: str(value) for key, value in settings.items()} if settings else None,
        hide_words=list(hidden) if hidden else None,
        seed=seed,
        **named,
    )
    with team.joined(pick_device(device)) as chosen:
        folder = Path(output).expanduser()
        return start(data, folder, wishes, own, began=began, device=chosen, resume=resume, overwrite=overwrite)
