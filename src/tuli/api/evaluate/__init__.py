"""Scoring models on the test split, side by side."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Unpack

import torch

from tuli.api.evaluate.captions import score_captioners
from tuli.api.evaluate.contest import Contest
from tuli.api.evaluate.pictures import score_painters
from tuli.api.evaluate.search import score_search
from tuli.data import Data, ReadOptions, read_corpus
from tuli.data.corpus import Example
from tuli.errors import TuliError
from tuli.files import PathLike
from tuli.model import Model, load
from tuli.model.folder import RUN
from tuli.model.split_record import FILE, known_photos
from tuli.progress import counted, say
from tuli.report.evaluation import Evaluation, check_output
from tuli.report.findings import Findings


def evaluate(
    models: Model | PathLike | Sequence[Model | PathLike],
    data: Data,
    output: PathLike | None = None,
    *,
    device: str | None = None,
    **reading: Unpack[ReadOptions],
) -> Evaluation:
    """Scores models on the test photos that none of them has learnt from. `output` gets a report, tables and plots."""
    given = [models] if isinstance(models, Model | str | os.PathLike) else list(models)
    loaded = [each if isinstance(each, Model) else load(each, device=device) for each in given]
    if not loaded:
        raise TuliError("No model was given.")
    folder = Path(output).expanduser() if output else None
    if folder:
        check_output(folder)
    corpus = read_corpus(data, **reading)
    if corpus.problems:
        say(f"The data has {counted(len(corpus.problems), 'problem')}, which `tuli check` lists.")
    test, left_out = _unseen(corpus.split("test"), loaded)
    entrants = [Findings(name, model, model.folder / RUN) for name, model in zip(_names(loaded), loaded, strict=True)]
    languages = dict.fromkeys(caption.language for example in test for caption in example.captions)
    contests = [contest for each in languages if (contest := Contest.of(each, entrants, corpus.split("train"), test))]
    if not contests:
        raise TuliError(f"No model has the data's language, {', '.join(languages)}.")
    with torch.no_grad():
        tables = [score(contest) for score in (score_captioners, score_painters, score_search) for contest in contests]
    evaluation = Evaluation(entrants, list(filter(None, tables)), len(test), left_out)
    if folder:
        say(f"Open {evaluation.write(folder)} in a browser.")
    return evaluation


def _unseen(test: list[Example], models: list[Model]) -> tuple[list[Example], list[str]]:
    """The test photos that no model knows, and the names of the rest. Validation photos have chosen its weights."""
    known: set[bytes] = set()
    for model in models:
        if (own := known_photos(model.folder / RUN)) is not None:
            known.update(map(bytes.fromhex, own))
        else:
            say(f"{model.folder} has no {RUN}/{FILE}, so tuli cannot tell whether it has learnt from these photos.")
    unseen = [example for example in test if example.photo.digest not in known]
    if len(unseen) < 2:
        raise TuliError(
            f"The data has {counted(len(test), 'test photo')}, of which the models have not seen {len(unseen)}. "
            "Scores need at least 2: give other photos, with --split 0/0/100 to test on all of them."
        )
    return unseen, [example.photo.name for example in test if example.photo.digest in known]


def _names(models: list[Model]) -> list[str]:
    """The shortest names that tell them apart."""
    for names in ([model.folder.absolute().name for model in models], [str(model.folder) for model in models]):
        if len(set(names)) == len(names):
            return names
    return [f"{name} ({number})" for number, name in enumerate(names, 1)]
