"""What in a corpus's captions deserves a second look. None of it keeps a caption from being used."""

from collections import Counter
from collections.abc import Iterator, Sequence

import regex

from tuli.data.corpus import Problem
from tuli.data.entries import Entry
from tuli.text.words import words

LONG_CAPTION_WORDS = 60
SHARE_WITH_PARTICULARS = 0.2
CAPTIONS_TO_JUDGE_BY = 2000
# A number, or a capital that no sentence begins with.
_PARTICULAR = regex.compile(r"\d+(?:[-/.:]\d+)*|(?<=[\p{Ll},] )\p{Lu}\p{Ll}\w*")


def remarks_on(entries: Sequence[Entry], name: str) -> Iterator[Problem]:
    first: dict[object, Entry] = {}
    for entry in entries:
        if len(entry.caption) > 2 * LONG_CAPTION_WORDS or not entry.caption.isascii():
            yield from _if_long(entry)
        if (other := first.setdefault((entry.photo, entry.caption), entry)) is not entry:
            yield Problem("duplicate-caption", entry.where, f"repeats {other.where}")
    found = [_PARTICULAR.findall(entry.caption) for entry in entries[:: len(entries) // CAPTIONS_TO_JUDGE_BY + 1]]
    if found and (share := sum(map(bool, found)) / len(found)) >= SHARE_WITH_PARTICULARS:
        commonest = ", ".join(word for word, _ in Counter(word for each in found for word in each).most_common(8))
        message = (
            f"{share:.0%} of the captions hold names, dates or numbers ({commonest}), which a model would pin on "
            "strangers' photos. List such words in a file, and train with --hide-words FILE."
        )
        yield Problem("names-or-numbers", name, message)


def _if_long(entry: Entry) -> Iterator[Problem]:
    if len(entry.caption) > LONG_CAPTION_WORDS and (count := len(words(entry.caption))) > LONG_CAPTION_WORDS:
        yield Problem("long-caption", entry.where, f"the caption of {entry.name} has {count:,} words")
