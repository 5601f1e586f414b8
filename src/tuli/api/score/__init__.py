"""Scoring anyone's captions or pictures."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Unpack

from tuli.api.score.predictions import pair_up, read_predictions
from tuli.data import Data, ReadOptions, Reference, read_corpus, read_references
from tuli.data.corpus import SPLITS
from tuli.data.photo import Photo, PhotoError, find_photos
from tuli.data.pixels import opened
from tuli.errors import TuliError
from tuli.files import PathLike
from tuli.metrics.captions import Comparison
from tuli.metrics.measures import MEASURES
from tuli.metrics.pictures import FEWEST_PICTURES, STEADY_PICTURES, fid, inception_score, kid
from tuli.progress import counted, say

ALL = "all"
SMALLEST_SIZE, LARGEST_SIZE = 8, 1024


@dataclass(frozen=True, repr=False)
class Scores:
    """`scores["cider"]` gives a figure, and printing gives them all."""

    figures: dict[str, float]
    signature: str
    details: dict[str, Any]

    def __getitem__(self, name: str) -> Any:
        return self.as_dict()[name]

    def __repr__(self) -> str:
        lines = [f"{MEASURES[name].title:<16}{value:7.1f}" for name, value in self.figures.items()]
        return "\n".join([*lines, self.signature])

    def as_dict(self) -> dict[str, Any]:
        return {**self.figures, "signature": self.signature, **self.details}


def score_captions(
    predictions: PathLike,
    references: Data,
    *,
    on: str | None = None,
    language: str | None = None,
    **reading: Unpack[ReadOptions],
) -> Scores:
    """Scores a file with one caption for each photo. The references need no photos.

    `on` is a split or "all": by default the test split where the references give one, and otherwise all.
    """
    if on not in (None, ALL, *SPLITS):
        raise TuliError(f"--on takes {', '.join(SPLITS)} or {ALL}, not {on!r}.")
    entries = read_predictions(predictions)
    known = _in_language(_references(references, reading), language)
    split = on or ("test" if any(reference.split == "test" for reference in known) else ALL)
    wanted = {number: reference for number, reference in enumerate(known) if split in (ALL, reference.split)}
    if not wanted:
        raise TuliError(f"The references have no {split} split. Give --on {ALL}, or --split as it was in training.")
    captions, strangers = pair_up(entries, known)
    if not captions:
        raise TuliError(
            f"No photo in {predictions} has a reference. It has names such as {entries[0].name!r}, "
            f"and the references such as {known[0].name!r}."
        )
    if not (scored := [number for number in wanted if number in captions]):
        raise TuliError(f"{predictions} has no caption for the {split} split. Choose another with --on, or --on {ALL}.")
    left_out = {
        "no_reference": strangers,
        "no_prediction": [reference.name for number, reference in wanted.items() if number not in captions],
        "other_split": [known[number].name for number in captions if number not in wanted],
    }
    _name(left_out["no_reference"], "prediction", "with no reference")
    _name(left_out["no_prediction"], "photo" if split == ALL else f"{split} photo", "with no prediction")
    _name(left_out["other_split"], "prediction", f"outside the {split} split")
    if len(scored) == 1:
        say("CIDEr-D is 0 for a single photo, since it weighs words by how few photos have them.")
    comparison = Comparison.of_texts(
        [captions[number] for number in scored], [[text for text, _ in known[number].captions] for number in scored]
    )
    return Scores(comparison.scores(), comparison.signature(split), {"photos": len(scored), **left_out})


def score_images(
    pictures: PathLike | Sequence[PathLike],
    real: PathLike | Sequence[PathLike],
    *,
    size: int | None = None,
    device: str | None = None,
) -> Scores:
    """Scores the pictures in a folder or a list of files against real photos, at `size` or the smallest picture's."""
    if size is not None and not SMALLEST_SIZE <= size <= LARGEST_SIZE:
        raise TuliError(f"--size must be from {SMALLEST_SIZE} to {LARGEST_SIZE}, not {size}.")
    ours, theirs = (find_photos([each] if isinstance(each, str | os.PathLike) else each) for each in (pictures, real))
    _require_enough(len(ours), len(theirs))
    from tuli.layers.devices import pick_device
    from tuli.metrics.judge import JUDGE, Judge

    judge = Judge(size or _common_size(ours), pick_device(device))
    drawn = judge(ours, "Judging pictures", skip_unreadable=True)
    photos = judge(theirs, "Judging real photos", skip_unreadable=True)
    counts = len(drawn.features), len(photos.features)
    _require_enough(*counts)
    if min(counts) < STEADY_PICTURES:
        say(f"With only {min(counts)} pictures on one side, FID comes out too high. KID does not: go by that.")
    figures = {
        "fid": fid(drawn.features, photos.features).value,
        "kid": kid(drawn.features, photos.features).value,
        "inception_score": inception_score(drawn.logits)[0],
    }
    details = {"judge": JUDGE, "size": judge.size, "samples": counts[0], "real_samples": counts[1]}
    return Scores(figures, judge.signature(*counts), details)


def _references(data: Data, reading: ReadOptions) -> list[Reference]:
    if not reading.get("split"):
        return read_references(data, **reading)
    # Splits are drawn from the photos' content, so here the photos are needed after all.
    examples = read_corpus(data, **reading).examples
    return [Reference(each.photo.name, each.captions, each.split, each.photo.name) for each in examples]


def _in_language(references: list[Reference], language: str | None) -> list[Reference]:
    languages = list(dict.fromkeys(each.language for reference in references for each in reference.captions))
    if not languages:
        raise TuliError("The references hold no caption.")
    chosen = [each for each in languages if language is None or each.lower() == language.lower()]
    if len(chosen) != 1:
        raise TuliError(f"Choose the captions' language with --language. The references have: {', '.join(languages)}.")
    kept = (
        one._replace(captions=tuple(each for each in one.captions if each.language in chosen)) for one in references
    )
    return [reference for reference in kept if reference.captions]


def _name(names: list[str], noun: str, reason: str) -> None:
    if names:
        more = ", … (--json lists them all)" if len(names) > 5 else ""
        say(f"Left out {counted(len(names), noun)} {reason}: {', '.join(names[:5])}{more}")


def _require_enough(pictures: int, real: int) -> None:
    if min(pictures, real) < FEWEST_PICTURES:
        raise TuliError(
            f"Too few to score: {counted(pictures, 'picture')} and {counted(real, 'real photo')}. Each side needs "
            f"at least {FEWEST_PICTURES}, and {STEADY_PICTURES:,} for steady scores."
        )


def _common_size(pictures: list[Photo]) -> int:
    sides = set()
    for picture in pictures:
        with suppress(PhotoError), opened(Path(str(picture.source)), picture.name) as image:  # named when it is judged
            sides.add(min(image.size))
    size = max(min([*sides, LARGEST_SIZE]), SMALLEST_SIZE)
    if len(sides) > 1:
        say(f"The pictures differ in size, so all are judged at {size} pixels. See --size.")
    return size
