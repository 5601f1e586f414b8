"""Numbering the tokens of the training captions."""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Self

from tokenizers import Tokenizer, models

from tuli.files import read_json

UNKNOWN = "<unk>"  # cannot be mistaken for a user's token, since words and marks are split apart


class Vocabulary:
    """Token 0 stands for every token that has no number of its own."""

    def __init__(self, tokens: Iterable[str]) -> None:
        self.tokens = list(dict.fromkeys([UNKNOWN, *tokens]))
        self.ids = {token: number for number, token in enumerate(self.tokens)}

    @classmethod
    def learn(cls, counts: Counter[str], *, ample: int, most: int, reserved: Sequence[str] = ()) -> Self:
        """The commonest tokens. Rare ones go only beyond the first `ample`, so a small set keeps every word."""
        ranked = counts.most_common(most)
        least = min(4, ranked[ample][1] + 1) if len(ranked) > ample else 1
        kept = (token for rank, (token, count) in enumerate(ranked) if count >= least or rank < ample)
        return cls([*reserved, *kept])

    def __len__(self) -> int:
        return len(self.tokens)

    def __contains__(self, token: str) -> bool:
        return token in self.ids

    def encode(self, tokens: Iterable[str]) -> list[int]:
        return [self.ids.get(token, 0) for token in tokens]

    def decode(self, ids: Iterable[int]) -> list[str]:
        return [self.tokens[number] for number in ids]

    def save(self, path: Path) -> None:
        path.write_text(Tokenizer(models.WordLevel(self.ids, unk_token=UNKNOWN)).to_str(), encoding="utf-8")

    @classmethod
    def load(cls, path: Path) -> Self:
        ids = read_json(path)["model"]["vocab"]
        return cls(sorted(ids, key=ids.__getitem__))
