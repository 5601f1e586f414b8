"""Splits: the words that sets give them by, and making stable ones from the photos' content."""

import re
from typing import NamedTuple

from tuli.data.corpus import SPLITS, Split
from tuli.errors import TuliError

_WORDS: dict[str, Split] = {
    **dict.fromkeys(("train", "training", "trainval", "restval"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "dev"), "validation"),
    **dict.fromkeys(("test", "testing", "eval", "evaluation"), "test"),
}
_FOLDER = re.compile(r"([a-z]+?)[-_ ]?(?:\d+|images?|photos|set|data)?")


class Shares(NamedTuple):
    train: float
    validation: float
    test: float

    @classmethod
    def parse(cls, text: str) -> Shares:
        parts = [part.strip().removesuffix("%") for part in re.split(r"[/,:]", text)]
        if len(parts) == len(SPLITS) and all(re.fullmatch(r"\d{1,3}(\.\d*)?|\.\d+", part) for part in parts):
            total = sum(map(float, parts))
            if abs(total - 100) < 1.5 or abs(total - 1) < 0.015:
                return cls(*(float(part) / total for part in parts))
        raise TuliError(f'--split takes three shares that add up to 100, such as 80/10/10, not "{text}".')

    @classmethod
    def only(cls, split: Split) -> Shares:
        return cls(*(float(name == split) for name in SPLITS))

    def pick(self, digest: bytes) -> Split:
        """The same for a photo whatever other photos there are. Larger shares keep the test photos they had."""
        lot = int.from_bytes(digest[:6]) / 2**48
        return "test" if lot < self.test else "validation" if lot < self.test + self.validation else "train"


DEFAULT_SHARES = Shares(0.8, 0.1, 0.1)
CARVED_VALIDATION = 0.05


def shares_of_the_rest(given: set[Split], asked: Shares | None) -> Shares:
    """How a set's training photos are dealt: each split that it does not give is carved out of them."""
    if not given:
        return asked or DEFAULT_SHARES
    validation = 0 if "validation" in given else asked.validation if asked else CARVED_VALIDATION
    test = asked.test if asked and "test" not in given else 0
    return Shares(1 - validation - test, validation, test)


def split_of_word(word: str) -> Split | None:
    return _WORDS.get(word.strip().lower())


def split_of_file(name: str) -> Split | None:
    """As in `Flickr_8k.devImages.txt` and `captions_val2017.json`, but not `train_test_split.txt`."""
    found = {split for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name) if (split := split_of_word(word))}
    return found.pop() if len(found) == 1 else None


def split_of_folder(folder: str) -> Split | None:
    """As in `data/val2017` and `coco-train-003.tar`, but not `train journeys`."""
    for name in folder.split("/"):
        found = _FOLDER.fullmatch(name.lower())
        if split := split_of_word(found[1]) if found else split_of_file(name) if ".tar" in name else None:
            return split
    return None


def strictest(*splits: Split) -> Split:
    return max(splits, key=SPLITS.index)
