"""One spelling for text that reads the same."""

import unicodedata

import regex

_INVISIBLE = regex.compile(r"[\u00ad\u200b\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff\p{Cs}]")
_TERMINAL_COLOUR = regex.compile(r"\x1b\[[0-9;]*m")
_CONTROLS = regex.compile(r"\p{Cc}")
# Data sets that were split into words for a program leave a space where no person would.
_LOOSE_MARK = regex.compile(r" (?=[.,!?;:)\]।॥،؛؟۔]+(?: |$)|[।॥]|['’]s\b)|(?<=[(\[]) ")


def normalise(text: str) -> str:
    """NFC on one line, with single spaces and none before a full stop or danda. Joiners stay."""
    if not text.isascii():
        # Bangla's khanda ta had no letter of its own before Unicode 4.1, and keyboards still type it the old way.
        text = unicodedata.normalize("NFC", _INVISIBLE.sub("", text).replace("ত্\u200d", "ৎ"))
    if not text.isprintable():
        text = _CONTROLS.sub(" ", _TERMINAL_COLOUR.sub("", text))
    return _LOOSE_MARK.sub("", " ".join(text.split()))
