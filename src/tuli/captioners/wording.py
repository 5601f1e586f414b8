"""Between a person's captions and the tokens that a captioner predicts."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
import torch

from tuli.data.corpus import Text
from tuli.errors import TuliError
from tuli.layers.beam import Advance, Sentence, beam_search
from tuli.text.style import Style, plain
from tuli.text.vocabulary import Vocabulary
from tuli.text.words import finder, pieces, words
from tuli.training.part import LEARNT

END = "<end>"
HIDDEN = "\ufffc"  # stands where a hidden word stood, and never enters the vocabulary


@dataclass
class WordingSettings:
    styles: dict[str, dict[str, Any]] = field(default_factory=dict, metadata=LEARNT)  # by language
    longest: int = field(default=0, metadata=LEARNT)  # tokens in a caption
    no_repeats_of: int = field(default=3, metadata=LEARNT)  # tokens in a row


class Wording:
    """A caption is its language's token, its pieces, and the end token."""

    def __init__(self, settings: WordingSettings, vocabulary: Vocabulary) -> None:
        self.settings, self.vocabulary = settings, vocabulary
        self.styles = {language: Style(**style) for language, style in settings.styles.items()}
        self.end = vocabulary.ids[END]
        self.unspeakable = [0, *map(self.start, self.styles)]
        self._commonness = {token: len(vocabulary) - number for token, number in vocabulary.ids.items()}

    def start(self, language: str) -> int:
        return self.vocabulary.ids[f"<{language}:>"]

    def pieces(self, caption: Text) -> list[str]:
        return plain(pieces(caption.text), self._commonness)

    def encode(self, caption: Text) -> list[int]:
        language = caption.language if caption.language in self.styles else next(iter(self.styles))
        return [self.start(language), *self.vocabulary.encode(self.pieces(caption)), self.end]

    def decode(self, tokens: Sequence[int], language: str) -> str:
        return self.styles[language].write(self.vocabulary.decode(tokens))

    def beside_words(self, caption: Text, values: torch.Tensor) -> list[tuple[str, torch.Tensor]]:
        """Takes a value for each predicted token, and keeps those of the words."""
        return [(piece, each) for piece, each in zip(self.pieces(caption), values, strict=False) if words(piece)]

    def search(
        self, advance: Advance, photos: int, language: str, beam: int, device: torch.device
    ) -> list[list[Sentence]]:
        """Each photo's likeliest sentences."""
        return beam_search(
            advance,
            torch.full((photos,), self.start(language), device=device),
            end=self.end,
            banned=self.unspeakable,
            beams=beam,
            longest=self.settings.longest,
            no_repeats_of=self.settings.no_repeats_of,
        )


def is_language(token: str) -> bool:
    return token.startswith("<") and token.endswith(":>")


def hide(captions: Sequence[Text], hidden_words: tuple[str, ...]) -> Sequence[Text]:
    if not hidden_words:
        return captions
    hidden = finder(hidden_words)
    return [Text(hidden.sub(HIDDEN, caption.text), caption.language) for caption in captions]


def learn_wording(
    captions: Sequence[Text], ample: int = 2000, rare: int = 4, most: int = 8000
) -> tuple[dict[str, Any], Vocabulary]:
    """The values of `WordingSettings`, and a vocabulary, from the training captions."""
    split = [pieces(caption.text) for caption in captions]
    inner = Counter(piece for parts in split for piece in parts[1:])
    split = [plain(parts, inner) for parts in split]
    counts = Counter(piece for parts in split for piece in parts if HIDDEN not in piece)
    if not any(map(words, counts)):
        raise TuliError("--hide-words leaves no word in the training captions.")
    languages = list(dict.fromkeys(caption.language for caption in captions))
    styles = {
        language: asdict(Style.learn([caption.text for caption in captions if caption.language == language]))
        for language in languages
    }
    reserved = [END, *(f"<{language}:>" for language in languages)]
    vocabulary = Vocabulary.learn(
        counts, ample=ample * len(languages), most=most * len(languages), rare=rare, reserved=reserved
    )
    # As strict as these captions allow: text that is spelt out in characters repeats longer runs than words do.
    repeats = np.quantile([_longest_repeat(parts) for parts in split[:: 1 + len(split) // 2000]], 0.99, method="higher")
    return {"styles": styles, "longest": max(map(len, split)), "no_repeats_of": max(3, int(repeats) + 1)}, vocabulary


def _longest_repeat(parts: list[str], most: int = 16) -> int:
    for run in range(1, most + 1):
        runs = [tuple(parts[start : start + run]) for start in range(len(parts) - run + 1)]
        if len(set(runs)) == len(runs):
            return run - 1
    return most
