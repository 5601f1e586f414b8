"""What the pages and the HTTP interface work on."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from PIL import Image

from tuli.api.review import FILE, Review
from tuli.data.photo import Photo
from tuli.errors import TuliError
from tuli.model import Index, Model
from tuli.model.model import photos_in

MOST_PICTURES, MOST_MATCHES, MOST_UPLOADS = 64, 100, 100  # in one request
LARGEST_UPLOAD = 200 * 2**20  # bytes


@dataclass(frozen=True)
class Desk:
    model: Model
    photos: dict[str, Photo]  # by name; no other photo is ever shown
    _index: Index | None
    review: Review | None

    @classmethod
    def of(cls, model: Model, folder: Path | None, reviews: Path | None) -> Self:
        if folder and not folder.is_dir():
            raise TuliError(f"--photos takes a folder, and {folder} is none.")
        if folder and not reviews and (folder / FILE).is_symlink():
            raise TuliError(f"{folder / FILE} is a link to somewhere else. Name the file for decisions with --reviews.")
        photos = photos_in(folder) if folder else []
        review = Review(model, photos, reviews or folder / FILE) if folder and model.captioner else None
        # The first use of each network is the slow one.
        next(model.extractor.compute([Photo.from_image(Image.new("RGB", (8, 8)))]))
        if model.painter:
            model.painter.draw([""], [0])
        index = Index(model.embedding, model.extractor, photos) if photos else None
        return cls(model, {photo.name: photo for photo in photos}, index, review)

    @property
    def index(self) -> Index:
        if self._index is None:
            raise TuliError("There is nothing to search. Start the studio with --photos DIR.")
        return self._index
