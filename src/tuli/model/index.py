"""Photos as vectors, ready to be searched."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
import torch
from PIL.Image import Image
from torch import Tensor

from tuli.data.photo import Photo, PhotoError
from tuli.data.tree import is_photo_name
from tuli.embedding import Embedding
from tuli.embedding.terms import require_known_word
from tuli.errors import TuliError
from tuli.files import PathLike
from tuli.model.results import Match, Matches
from tuli.progress import say
from tuli.vision.features import Extractor
from tuli.vision.store import Store

Picture = PathLike | Image | Photo


def as_photo(picture: Picture) -> Photo:
    if isinstance(picture, Photo):
        return picture
    return Photo.from_image(picture) if isinstance(picture, Image) else Photo.from_path(picture)


class Index:
    """Vectors are cached by the photo's content and the embedding's weights, so only new photos cost time."""

    def __init__(self, embedding: Embedding, extractor: Extractor, photos: Sequence[Photo]) -> None:
        self._embedding, self._extractor = embedding, extractor
        key = hashlib.sha1(extractor.key.encode())
        for name, weight in embedding.state_dict().items():
            if "text" not in name:
                key.update(weight.cpu().numpy().tobytes())
        store = Store(f"index-{key.hexdigest()}", (np.float32, (embedding.width,)))
        absent = store.lacking(photos)
        features = extractor.features(absent, skip_unreadable=True)
        unreadable = set(absent) - set(features.photos)
        rows = store.rows([photo for photo in photos if photo not in unreadable], self._embed, "Indexing photos")
        if not len(rows):
            raise TuliError("There is no readable photo to search.")
        self.photos = rows.photos
        self.vectors = torch.from_numpy(rows[:])

    def __len__(self) -> int:
        return len(self.photos)

    @torch.no_grad()
    def search(self, query: Picture, k: int = 10) -> list[Match]:
        """The `k` best photos for a text or a photo, best first."""
        if isinstance(query, str) and not _names_a_photo(query):
            return self.search_text(query, k)
        vector = self._embedding.of_photos(self._extractor.features([as_photo(query)])[:])[0]
        vector[-1] = 0  # hubs are marked down for texts only
        return self._best(vector, k)

    @torch.no_grad()
    def search_text(self, text: str, k: int = 10) -> list[Match]:
        """Like `search`, for text that must never be taken for the name of a file."""
        require_known_word(text, self._embedding.vocabulary)
        return self._best(self._embedding.of_texts([text])[0], k)

    def search_each(self, queries: Iterable[Picture], k: int = 10) -> Iterator[list[Match]]:
        """Like `search`, for many. A query that cannot be answered is named and finds nothing."""
        for query in queries:
            try:
                yield self.search(query, k)
            except TuliError as error:
                say(f"Skipped: {error}")
                yield []

    def _best(self, vector: Tensor, k: int) -> list[Match]:
        if k < 1:
            raise TuliError(f"k must be 1 or more, not {k}.")
        scores, best = (self.vectors @ vector.cpu()).topk(min(k, len(self)))
        return Matches(zip((self.photos[number] for number in best.tolist()), scores.tolist(), strict=True))

    @torch.no_grad()
    def _embed(self, photos: list[Photo]) -> Iterator[np.ndarray | PhotoError]:
        for seen in self._extractor.features(photos).batches():
            yield from self._embedding.of_photos(seen).cpu().numpy()


def _names_a_photo(query: str) -> bool:
    """A mistyped file name must fail as one, and a word must not turn into a file that happens to bear its name."""
    if is_photo_name(query):
        return True
    try:
        return Path(query).name != Path(query).stem and Path(query).is_file()
    except OSError:
        return False
