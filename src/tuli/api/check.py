"""Saying what tuli sees in a user's data, without training."""

from dataclasses import asdict
from typing import Any, Unpack

from tuli.data import Data, ReadOptions, read_corpus
from tuli.data.corpus import SPLITS, Corpus
from tuli.data.summary import summarise


class Inventory:
    """What would be trained on and what is wrong. Printing it gives the summary."""

    def __init__(self, corpus: Corpus) -> None:
        self.corpus, self.problems = corpus, corpus.problems
        self.images = len(corpus.examples)
        self.captions = sum(len(example.captions) for example in corpus.examples)
        self.splits = {name: len(corpus.split(name)) for name in SPLITS}

    def __repr__(self) -> str:
        return summarise(self.corpus)

    def as_dict(self) -> dict[str, Any]:
        problems = [asdict(problem) for problem in self.problems]
        return {"images": self.images, "captions": self.captions, "splits": self.splits, "problems": problems}

    def listing(self) -> list[dict[str, Any]]:
        return [
            {"image": example.photo.name, "split": example.split, "captions": [text for text, _ in example.captions]}
            for example in self.corpus.examples
        ]


def check(data: Data, **options: Unpack[ReadOptions]) -> Inventory:
    """Reads the data as `train` would, opening every photo."""
    return Inventory(read_corpus(data, **options))
