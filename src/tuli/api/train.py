"""From captioned photos to a model folder."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from tuli.data import Data, ReadOptions, read_corpus
from tuli.data.decoding import read_lines
from tuli.data.summary import summarise
from tuli.errors import TuliError
from tuli.files import PathLike
from tuli.progress import say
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
    backbone: str | None = None,
    settings: Mapping[str, Any] | None = None,
    config: PathLike | None = None,
    hide_words: PathLike | Iterable[str] | None = None,
    seed: int = 0,
    device: str | None = None,
    overwrite: bool = False,
    **reading: Unpack[ReadOptions],
) -> "Model":
    """Trains a model on captioned photos, saves it in the folder `output`, and returns it.

    `minutes` bounds the whole call; `steps` gives each stage a fixed count instead. `captioner` and `painter` are
    a name, "none" or your own class. `settings` maps names such as "painter.width" to values, and `config`
    is another model whose parts, backbone and settings are repeated. `hide_words` is a list of words, or a file
    with one a line, that no caption may contain.
    """
    budget = Budget(minutes, steps)
    # Importing torch takes seconds, which count against the budget.
    from tuli.api.recipe import Recipe
    from tuli.api.run import run
    from tuli.model.destination import check_destination

    folder = Path(output).expanduser()
    check_destination(folder, overwrite)
    hidden = read_lines(hide_words) if isinstance(hide_words, str | os.PathLike) else hide_words
    kinds = {"captioner": captioner, "painter": painter}
    recipe = Recipe.of(kinds, size, backbone, settings or {}, config, hidden or (), seed, device)
    corpus = read_corpus(data, **reading)
    say(summarise(corpus))
    if not corpus.split("train"):
        raise TuliError("No photo is in the training split. Check the split's files, or --split.")
    return run(recipe, corpus, budget, folder, overwrite)
