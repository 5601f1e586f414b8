"""What a reader finds, before any photo is opened."""

from dataclasses import dataclass, field

from tuli.data.corpus import Problem, Split
from tuli.data.pixels import Box
from tuli.data.tree import File
from tuli.errors import TuliError


class NoCaptions(TuliError):
    """A file that is sound, but holds something else. In a folder it is passed over."""


@dataclass(slots=True)
class Entry:
    """One caption, as it was written."""

    name: str  # of its photo
    caption: str
    where: str
    split: Split | None = None
    photo: File | None = None  # found by its name later, unless the reader knows it
    box: Box | None = None
    key: str = ""  # the number by which COCO's result files know the photo


@dataclass
class Source:
    """The captions of one file or sheet, or of a layout that spreads them over many files."""

    layout: str
    entries: list[Entry]
    problems: list[Problem] = field(default_factory=list)
    file: File | None = None
    part: str = ""  # the sheet's name, or a word for the layout that has no one file
