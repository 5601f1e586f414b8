"""Going through a model's captions for a folder, and keeping what a person decides on each."""

import os
import threading
from collections.abc import Sequence
from functools import cache, cached_property
from pathlib import Path

from tuli.api.growing_file import GrowingFile
from tuli.data.entries import ACCEPTED, CORRECTED, REVIEW_FIELDS
from tuli.data.photo import Photo, find_photos
from tuli.data.sets import MAX_CAPTION_CHARACTERS
from tuli.errors import TuliError
from tuli.files import from_spreadsheet
from tuli.model import Caption, Index, Model
from tuli.model.folder import RUN
from tuli.model.split_record import training_photos
from tuli.text.normalise import normalise
from tuli.text.words import words

FILE = "reviewed.csv"


class Review:
    """Photos are numbered by their place in `drafts`. The file only ever grows, and its last row on a photo counts."""

    def __init__(self, model: Model, photos: Sequence[Photo], file: Path) -> None:
        if file.suffix.lower() != ".csv":
            raise TuliError(f"{file}: the name must end in .csv.")
        self.model, self.photos, self.file = model, photos, file
        self._rows = GrowingFile(file, REVIEW_FIELDS, "Keep it, and name a new file with --reviews.")
        self._paths = {photo: Path(os.path.relpath(photo.name, file.parent)).as_posix() for photo in photos}
        self._lock, self._drafts = threading.RLock(), cache(self._caption_all)
        self._read()

    def drafts(self, language: str) -> list[tuple[Photo, Caption]]:
        """The least confident first."""
        with self._lock:
            return self._drafts(self.model.check_captioning(language)[1])

    def decided(self, number: int, language: str) -> str | None:
        return self._decided.get(self._key(self.drafts(language)[number][0], language))

    def count_decided(self, language: str) -> int:
        return sum(self._key(photo, language) in self._decided for photo, _ in self.drafts(language))

    def next_open(self, after: int, language: str) -> int | None:
        """The next photo with no decision, going round to those that were skipped."""
        count = len(self.drafts(language))
        numbers = ((after + ahead) % count for ahead in range(1, count + 1))
        return next((number for number in numbers if self.decided(number, language) is None), None)

    def decide(self, number: int, language: str, text: str) -> None:
        """Accepts the draft if the text is still the same, and otherwise takes the text as its correction."""
        if len(text) > MAX_CAPTION_CHARACTERS or not words(text := normalise(text)):
            raise TuliError(f"A caption needs at least one word, and at most {MAX_CAPTION_CHARACTERS:,} characters.")
        photo, draft = self.drafts(language)[number]
        image, named = key = self._key(photo, language)
        with self._lock:
            self._read()  # someone may have edited it meanwhile
            self._rows.add(image, text, ACCEPTED if text == draft.text else CORRECTED, named)
            self._decided[key] = text

    def likest(self, photo: Photo) -> Photo | None:
        """The training photo that is most like it, if those are still where they were."""
        with self._lock:
            index = self._training_photos
        return Photo.from_path(index.search(photo, 1)[0].path) if index else None

    @cached_property
    def _training_photos(self) -> Index | None:
        recorded = training_photos(self.model.folder / RUN)
        present = find_photos(path for path in recorded.values() if os.path.isfile(path))  # noqa: PTH113 (any string)
        photos = [photo for photo in present if photo.digest.hex() in recorded]  # the record may be a stranger's
        return Index(self.model.embedding, self.model.extractor, photos) if photos else None

    def _caption_all(self, language: str) -> list[tuple[Photo, Caption]]:
        return sorted(self.model.caption_photos(self.photos, language=language), key=lambda pair: pair[1].confidence)

    def _key(self, photo: Photo, language: str) -> tuple[str, str]:
        """Its path from the file's folder, so that both can be moved together; and its language, if one of several."""
        return self._paths[photo], language if len(self.model.languages) > 1 else ""

    def _read(self) -> None:
        self._decided = {
            (row["image"].removeprefix("./"), row["language"]): from_spreadsheet(row["caption"])
            for row in self._rows.read()
        }
