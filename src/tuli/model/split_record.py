"""Which photos a model was trained and validated on: `run/split.json`."""

from pathlib import Path

from tuli.data.corpus import SPLITS, Corpus, Split
from tuli.files import read_json, write_json

FILE = "split.json"


def write_split(run: Path, corpus: Corpus) -> None:
    write_json(run / FILE, {name: {e.photo.digest.hex(): e.photo.name for e in corpus.split(name)} for name in SPLITS})


def read_split(run: Path, name: Split) -> dict[bytes, str]:
    """Each photo's path by its digest."""
    return {bytes.fromhex(digest): path for digest, path in read_json(run / FILE)[name].items()}
