"""Numbering the tokens of the training captions."""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Self

from tokenizers import Tokenizer, models

from tuli.files import read_json, write_bytes

UNKNOWN = "<unk>"  # cannot be mistaken for a user's token, since words and marks are split apart


class Vocabulary:
    """Token 0 stands for every token that has no number of its own."""

    def __init__(self, tokens: Iterable[str]) -> None:
        self.tokens = list(dict.fromkeys([UNKNOWN, *tokens]))
        self.ids = {token: number for number, token in enumerate(self.tokens)}

    @classmethod
    def learn(cls, counts: Counter[str], *, ample: int, most: int, rare: int = 4, reserved: Sequence[str] = ()) -> Self:
        """The commonest tokens. Those seen fewer than `rare` times go, but not from among the first `ample`."""
        ranked = counts.most_common(most)
        least = min(rare, ranked[ample][1] + 1) if len(ranked) > ample else 1
        kept = (token for rank, (token, count) in enumerate(ranked) if count >= least or rank < ample)
        return cls([*reserved, *kept])

    def __len__(self) -> int:
        return len(self.tokens)

    def __contains__(self, token: object) -> bool:
        return token in self.ids

    def encode(self, tokens: Iterable[str]) -> list[int]:
        return [self.ids.get(token, 0) for token in tokens]

    def decode(self, ids: Iterable[int]) -> list[str]:
        return [self.tokens[number] for number in ids]

    def save(self, path: Path) -> None:
        write_bytes(path, Tokenizer(models.WordLevel(self.ids, unk_token=UNKNOWN)).to_str().encode())

    @classmethod
    def load(cls, path: Path) -> Self:
        ids = read_json(path)["model"]["vocab"]
        return cls(sorted(ids, key=ids.__getitem__))
