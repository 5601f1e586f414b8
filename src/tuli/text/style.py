"""How captions begin and end, set aside while a model learns and put back on what it writes."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import regex

from tuli.text.normalise import normalise
from tuli.text.words import join

FULL_STOPS = frozenset(".।。۔។။։።")
CLOSED = regex.compile(r"[\p{Sentence_Terminal}…\p{Extended_Pictographic}]\ufe0f?$")
DANGLING = regex.compile(r"[ ,;:、，،]+$")


@dataclass(frozen=True)
class Style:
    """What most captions of one language do."""

    capital: bool = False
    full_stop: str = ""

    @classmethod
    def learn(cls, captions: Sequence[str]) -> Self:
        capitals = sum(caption[0].isupper() - caption[0].islower() for caption in captions)
        endings = Counter(caption[-1] if caption[-1] in FULL_STOPS else "" for caption in captions)
        return cls(capitals > 0, endings.most_common(1)[0][0])

    def write(self, parts: Sequence[str]) -> str:
        text = DANGLING.sub("", normalise(join(parts)))
        if self.capital and parts and parts[0].islower():
            text = text[:1].title() + text[1:]
        return text if CLOSED.search(text) else text + self.full_stop


def plain(parts: list[str], commonness: Mapping[str, int]) -> list[str]:
    """A caption's pieces without its full stop, and without a first capital unless that is a name's."""
    first, *rest = parts[:-1] if len(parts) > 1 and parts[-1] in FULL_STOPS and parts[-2] not in FULL_STOPS else parts
    return [first.lower() if commonness.get(first.lower(), 0) > commonness.get(first, 0) else first, *rest]
