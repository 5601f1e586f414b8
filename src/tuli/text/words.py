"""Splitting text of any script into words, and putting it back together."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

import regex

from tuli.text.normalise import normalise

# Scripts written without spaces have no words to find without a dictionary: each character stands alone.
_UNSPACED = r"[[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}ー]&&\w]"
_LETTERS = rf"(?:[[\p{{L}}\p{{N}}]--{_UNSPACED}][[\w\p{{L}}\p{{N}}]--{_UNSPACED}]*)"
_A_WORD = rf"{_LETTERS}(?:-{_LETTERS})*"
_ALONE = rf"(?=[{_UNSPACED}\p{{Extended_Pictographic}}\p{{Regional_Indicator}}])\X"
_POSSESSIVE = r"(?<=\w)['’]s\b"

WORDS = regex.compile(rf"{_A_WORD}|{_POSSESSIVE}|{_ALONE}", regex.V1)
# A mark carries the spaces around it. The space between two words is implied, and any other is a piece.
_PIECES = regex.compile(
    rf"({_A_WORD})(?: (?={_LETTERS}))?|({_POSSESSIVE} ?|{_ALONE}| ?(?!{_A_WORD}|{_ALONE}| )\X ?| )", regex.V1
)
# The same as WORDS where it applies, and several times faster.
_ASCII_WORDS = re.compile(r"[a-z0-9]\w*(?:-[a-z0-9]\w*)*|'s\b(?<=\w's)")
WORD = regex.compile(_A_WORD, regex.V1)


def fold(text: str) -> str:
    """Text as it is compared: without letter case, and with one kind of apostrophe."""
    return unicodedata.normalize("NFC", text.lower()).replace("’", "'")


def words(text: str) -> list[str]:
    """The words that are searched and scored: folded, without punctuation."""
    text = fold(normalise(text))
    return (_ASCII_WORDS if text.isascii() else WORDS).findall(text)


def pieces(text: str) -> list[str]:
    """Words, marks and characters of normalised text, from which `join` rebuilds it exactly."""
    return [word or other for word, other in _PIECES.findall(text)]


def join(parts: Iterable[str]) -> str:
    text, after_word = [], False
    for part in parts:
        is_word = WORD.fullmatch(part) is not None
        text.append(f" {part}" if is_word and after_word else part)
        after_word = is_word
    return "".join(text)


def slug(text: str, most_bytes: int = 80) -> str:
    """Its words with hyphens between them, safe in a file's name."""
    joined = "-".join(regex.findall(r"[\p{L}\p{M}\p{N}]+", text.lower()))
    return joined.encode()[:most_bytes].decode(errors="ignore").rstrip("-")


@lru_cache(maxsize=1)  # it is asked for once for each photo
def finder(phrases: tuple[str, ...]) -> regex.Pattern[str]:
    """Finds any of these words or phrases in normalised text, in any letter case, but not inside a longer word."""
    spaced = rf"[\w--{_UNSPACED}]"
    edge = rf"(?:(?<!{spaced})|(?!{spaced}))"
    listed = [phrase for phrase in map(normalise, phrases) if phrase]
    return regex.compile(
        rf"{edge}\L<listed>{edge}" if listed else "(?!)", regex.V1 | regex.I, listed=listed, ignore_unused=True
    )
