"""What in a corpus's captions deserves a second look. None of it keeps a caption from being used."""

from collections import Counter
from collections.abc import Iterator, Sequence

from tuli.data.corpus import Problem
from tuli.data.entries import Entry
from tuli.text.names import PARTICULAR
from tuli.text.words import words

LONG_CAPTION_WORDS = 60
SHARE_WITH_PARTICULARS = 0.2
CAPTIONS_TO_JUDGE_BY = 2000


def remarks_on(entries: Sequence[Entry], name: str) -> Iterator[Problem]:
    first: dict[object, Entry] = {}
    for entry in entries:
        if _is_long(entry.caption):
            message = f"the caption of {entry.name} has {len(words(entry.caption)):,} words"
            yield Problem("long-caption", entry.where, message)
        if (other := first.setdefault((entry.photo, entry.caption), entry)) is not entry:
            yield Problem("duplicate-caption", entry.where, f"repeats {other.where}")
    found = [PARTICULAR.findall(entry.caption) for entry in entries[:: len(entries) // CAPTIONS_TO_JUDGE_BY + 1]]
    if found and (share := sum(map(bool, found)) / len(found)) >= SHARE_WITH_PARTICULARS:
        commonest = ", ".join(word for word, _ in Counter(word for each in found for word in each).most_common(8))
        message = (
            f"{share:.0%} of the captions hold names, dates or numbers ({commonest}), which a model would pin on "
            "strangers' photos. List such words in a file, and train with --hide-words FILE."
        )
        yield Problem("names-or-numbers", name, message)


def _is_long(caption: str) -> bool:
    shortest_word = 2 if caption.isascii() else 1  # spares most captions the splitting
    return len(caption) > shortest_word * LONG_CAPTION_WORDS and len(words(caption)) > LONG_CAPTION_WORDS
