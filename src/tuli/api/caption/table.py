"""The file that `caption -o` writes."""

from pathlib import Path

from tuli.api.growing_file import GrowingFile
from tuli.data.drafts import record_draft
from tuli.data.photo import Photo
from tuli.errors import TuliError
from tuli.model import Caption


class CaptionFile:
    def __init__(self, path: Path) -> None:
        if path.suffix.lower() not in (".csv", ".jsonl"):
            raise TuliError(f"{path}: the name must end in .csv or .jsonl.")
        self._file = GrowingFile(path, ["image", "caption", "confidence"], "Choose another -o.")
        self._images = {Path(row["image"]).absolute() for row in self._file.read()}
        path.parent.mkdir(parents=True, exist_ok=True)

    def has(self, photo: Photo) -> bool:
        return Path(photo.name).absolute() in self._images

    def add(self, photo: Photo, caption: Caption) -> None:
        record_draft(self._file.path, photo, caption.text, in_table=True)
        self._file.add(photo.name, caption.text, round(caption.confidence, 4))
