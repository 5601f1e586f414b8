"""The one form that every layout is read into."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from tuli.data.photo import Photo

Split = Literal["train", "validation", "test"]
SPLITS: tuple[Split, ...] = ("train", "validation", "test")
UNNAMED_LANGUAGE = "und"  # BCP 47's tag for "undetermined"


def with_language(title: str, language: str) -> str:
    return title if language == UNNAMED_LANGUAGE else f"{title} ({language})"


class Text(NamedTuple):
    """A caption that a person wrote, normalised."""

    text: str
    language: str = UNNAMED_LANGUAGE


@dataclass(frozen=True)
class Example:
    photo: Photo
    captions: tuple[Text, ...]
    split: Split

    def texts(self, language: str) -> list[str]:
        return [caption.text for caption in self.captions if caption.language == language]


@dataclass(frozen=True)
class Problem:
    kind: str
    where: str
    message: str


@dataclass(frozen=True)
class Corpus:
    """Usable photos, each once, and what was wrong with the rest."""

    examples: list[Example]
    problems: list[Problem] = field(default_factory=list)
    sources: list[str] = field(default_factory=list)  # what was read, each in a few words

    def split(self, name: Split) -> list[Example]:
        return [example for example in self.examples if example.split == name]

    @property
    def languages(self) -> list[str]:
        """In the order in which they were given."""
        return list(dict.fromkeys(caption.language for example in self.examples for caption in example.captions))
