"""What a model gives back. Each is a plain tuple or list that also shows well in a notebook."""

from collections.abc import Iterable
from html import escape
from typing import NamedTuple

from PIL.Image import Image

from tuli.data.inline import inline
from tuli.data.photo import Photo

MOST_SHOWN = 64


class Caption(NamedTuple):
    text: str
    confidence: float

    def __str__(self) -> str:
        return self.text

    def _repr_html_(self) -> str:
        return f"<bdi>{escape(self.text)}</bdi> <small>(confidence {self.confidence:.2f})</small>"


class Match(NamedTuple):
    path: str
    score: float  # the cosine, at most 1


class Captions(list[Caption]):
    def __init__(self, captions: Iterable[Caption], photos: list[Photo]) -> None:
        super().__init__(captions)
        self._photos = dict(zip(map(id, self), photos, strict=True))

    def _repr_html_(self) -> str:
        return _figures((self._photos.get(id(each)), each._repr_html_()) for each in self[:MOST_SHOWN])


class Matches(list[Match]):
    def __init__(self, found: Iterable[tuple[Photo, float]]) -> None:
        found = list(found)
        super().__init__(Match(photo.name, score) for photo, score in found)
        self._photos = {photo.name: photo for photo, _ in found}

    def _repr_html_(self) -> str:
        return _figures((self._photos.get(path), f"{score:.2f} {escape(path)}") for path, score in self[:MOST_SHOWN])


class Pictures(list[Image]):
    def _repr_html_(self) -> str:
        return _figures((each, escape(each.info.get("prompt", ""))) for each in self[:MOST_SHOWN])


def _figures(shown: Iterable[tuple[Photo | Image | None, str]]) -> str:
    figures = (
        f'<figure style="margin: 0; width: 160px; overflow-wrap: anywhere"><img src="{inline(picture)}" width="160">'
        f'<figcaption dir="auto">{label}</figcaption></figure>'
        for picture, label in shown
        if picture
    )
    return f'<div style="display: flex; flex-wrap: wrap; gap: 8px">{"".join(figures)}</div>'
