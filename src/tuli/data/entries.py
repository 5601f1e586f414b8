"""What a reader finds, before any photo is opened."""

from dataclasses import dataclass, field

from tuli.data.corpus import Problem, Split
from tuli.data.pixels import Box
from tuli.data.tree import File
from tuli.errors import TuliError

ACCEPTED, CORRECTED = "accepted", "corrected"
REVIEW_FIELDS = ["image", "caption", "decision", "language"]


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
    sidecar: File | None = None  # the file beside the photo that holds it
    decision: str = ""  # of the person who reviewed it: ACCEPTED or CORRECTED
    language: str = ""  # where a review names it


@dataclass
class Source:
    """The captions of one file or sheet, or of a layout that spreads them over many files."""

    layout: str
    entries: list[Entry]
    problems: list[Problem] = field(default_factory=list)
    file: File | None = None
    part: str = ""  # the sheet's name, or a word for the layout that has no one file
    has_confidence: bool = False  # a column of it, as the tables of `tuli caption` have

    @property
    def is_review(self) -> bool:
        return any(entry.decision for entry in self.entries[:1])
