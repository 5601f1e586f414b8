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
        self._images = {_located(path.parent / row["image"]) for row in self._file.read()}
        path.parent.mkdir(parents=True, exist_ok=True)

    def has(self, photo: Photo) -> bool:
        return _located(Path(photo.name)) in self._images

    def add(self, photo: Photo, caption: Caption) -> None:
        record_draft(self._file.path, photo, caption.text, in_table=True)
        # A relative path means the same to every later reader only if it starts from the file's own folder.
        is_here = self._file.path.parent.resolve() == Path.cwd().resolve()
        self._file.add(
            photo.name if is_here else str(Path(photo.name).absolute()), caption.text, round(caption.confidence, 4)
        )


def _located(path: Path) -> Path:
    """The same however its folder is reached. Two links to one photo stay two."""
    return path.parent.resolve() / path.name
