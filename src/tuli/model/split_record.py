"""Which photos a model was trained and validated on: `run/split.json`."""

from pathlib import Path

from tuli.data.corpus import SPLITS, Corpus
from tuli.files import read_json

FILE = "split.json"
EARLIER = "earlier"  # the photos of the models that this one was trained on from
Record = dict[str, dict[str, str]]  # by split: each photo's path by its digest


def record_of(corpus: Corpus, earlier: dict[str, str]) -> Record:
    splits: Record = {
        name: {each.photo.digest.hex(): str(each.photo.source) for each in corpus.split(name)} for name in SPLITS
    }
    return splits | {EARLIER: earlier}


def training_photos(run: Path) -> dict[str, str]:
    return read_json(run / FILE)["train"] if (run / FILE).exists() else {}


def known_photos(run: Path) -> dict[str, str] | None:
    """Those that the model has learnt from, or chosen its weights by. None if it has no record."""
    if not (run / FILE).exists():
        return None
    record = read_json(run / FILE)
    return record[EARLIER] | record["train"] | record["validation"]
