"""A trained model: it captions, draws and searches."""

import hashlib
import json
import secrets
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from os import PathLike as OsPath
from pathlib import Path
from typing import Any, overload

import torch
from PIL.Image import Image
from torch import Tensor

from tuli import team
from tuli.captioners.base import Captioner
from tuli.data.corpus import Text
from tuli.data.photo import Photo, find_photos
from tuli.embedding import Embedding
from tuli.embedding.terms import require_known_word, unknown_words
from tuli.errors import TuliError
from tuli.files import PathLike
from tuli.model.choice import choose_captions
from tuli.model.confidence import Confidence
from tuli.model.index import Index, Picture, as_photo
from tuli.model.results import Caption, Captions, Match, Pictures
from tuli.painters.base import Painter
from tuli.progress import say, task, track
from tuli.text.normalise import normalise
from tuli.training.log import read_history
from tuli.training.part import Part
from tuli.vision.backbone import Backbone
from tuli.vision.features import Extractor, Features

WIDEST_BEAM = 64
RUN = "run"  # the subfolder that records its training
SEEDS = 2**32
PHOTOS_AT_ONCE = 128  # for each process
Paths = PathLike | Iterable[PathLike]


@dataclass(repr=False)
class Model:
    folder: Path
    languages: list[str]
    backbone: Backbone
    embedding: Embedding
    captioner: Captioner | None = None
    painter: Painter | None = None
    confidence: Confidence = field(default_factory=Confidence)
    training: dict[str, Any] = field(default_factory=dict)  # how it was trained: budget, seed, counts

    def __repr__(self) -> str:
        verbs = ["caption"] * bool(self.captioner) + ["draw"] * bool(self.painter) + ["search"]
        return f"<tuli.Model {str(self.folder)!r}: {', '.join(verbs)}>"

    @property
    def parts(self) -> dict[str, Part]:
        """By role, in the order in which they are trained."""
        parts = {"embedding": self.embedding, "captioner": self.captioner, "painter": self.painter}
        return {role: part for role, part in parts.items() if part is not None}

    @property
    def history(self) -> list[dict[str, Any]]:
        """The record of its training, which an exported model lacks."""
        return read_history(self.folder / RUN)

    @cached_property
    def extractor(self) -> Extractor:
        return Extractor(self.backbone, self.embedding.device)

    @overload
    def caption(  # type: ignore[overload-overlap]  # a str is a path, though it is iterable too
        self, photos: Picture, *, language: str | None = ..., beam: int | None = ...
    ) -> Caption: ...
    @overload
    def caption(
        self, photos: Iterable[Picture], *, language: str | None = ..., beam: int | None = ...
    ) -> list[Caption]: ...

    def caption(
        self, photos: Picture | Iterable[Picture], *, language: str | None = None, beam: int | None = None
    ) -> Caption | list[Caption]:
        """The caption of a file or PIL image, or a list for a list. For folders, see `caption_files`."""
        if isinstance(photos, str | OsPath) and Path(photos).is_dir():
            raise TuliError(f"{photos} is a folder. `caption_files` gives the path and caption of each photo in it.")
        if isinstance(photos, str | OsPath | Image | Photo):
            return self.caption([photos], language=language, beam=beam)[0]
        self.check_captioning(language, beam)
        features = self.extractor.features([as_photo(photo) for photo in photos])
        return Captions(self.caption_features(features, language=language, beam=beam), features.photos)

    def caption_files(
        self, paths: Paths, *, language: str | None = None, beam: int | None = None
    ) -> Iterator[tuple[str, Caption]]:
        """The path and caption of each photo in files or folders. One that cannot be read is named and skipped."""
        return (
            (photo.name, each) for photo, each in self.caption_photos(photos_in(paths), language=language, beam=beam)
        )

    def caption_photos(
        self, photos: Sequence[Photo], *, language: str | None = None, beam: int | None = None
    ) -> Iterator[tuple[Photo, Caption]]:
        """Results come a batch at a time, so that a long job shows and keeps its work as it goes."""
        self.check_captioning(language, beam)

        def results() -> Iterator[tuple[Photo, Caption]]:
            with task("Captioning") as show:
                for start in range(0, len(photos), size := PHOTOS_AT_ONCE * team.size):
                    batch = photos[start : start + size]
                    features = self.extractor.features(team.share(batch), skip_unreadable=True, quiet=True)
                    captions = self.caption_features(features, language=language, beam=beam)
                    ours = dict(zip((photo.name for photo in features.photos), captions, strict=True))
                    found = {
                        k: v for each in team.gathered(json.dumps(ours).encode()) for k, v in json.loads(each).items()
                    }
                    yield from ((photo, Caption(*found[photo.name])) for photo in batch if photo.name in found)
                    show((start + len(batch)) / len(photos))

        return results()

    @torch.no_grad()
    def caption_features(
        self, features: Features, *, language: str | None = None, beam: int | None = None
    ) -> Iterator[Caption]:
        captioner, language, beam = self.check_captioning(language, beam)
        for seen in features.batches(max(256 // beam, 1)):
            texts, signals = choose_captions(captioner, self.embedding, seen, language, beam)
            yield from map(Caption, texts, self.confidence(signals, language).tolist(), strict=True)

    @torch.no_grad()
    def attention(self, photo: Picture, text: str, *, language: str | None = None) -> list[tuple[str, Tensor]]:
        """Each word of a caption, with where the captioner looks for it: (grid, grid). Empty, if it cannot say."""
        captioner, language, _ = self.check_captioning(language)
        return captioner.attention(self.extractor.features([as_photo(photo)])[:], Text(normalise(text), language))

    def check_captioning(self, language: str | None, beam: int | None = None) -> tuple[Captioner, str, int]:
        """The captioner, and the language and beam that are meant: by default the first, and the captioner's own."""
        if self.captioner is None:
            raise TuliError(f"{self.folder} cannot caption: it has no captioner, after --captioner none or --without.")
        beam = self.captioner.beam if beam is None else beam
        if not 1 <= beam <= WIDEST_BEAM:
            raise TuliError(f"--beam must be from 1 to {WIDEST_BEAM}, not {beam}.")
        known = {each.lower(): each for each in self.languages}
        if language is not None and language.lower() not in known:
            raise TuliError(
                f"{self.folder} has no language named {language!r}; it has: {', '.join(self.languages)}. "
                "Languages are named in training, as in `tuli train en=DATA bn=DATA`."
            )
        return self.captioner, self.languages[0] if language is None else known[language.lower()], beam

    def draw(
        self, prompts: str | Iterable[str], n: int = 1, *, seed: int | None = None, guidance: float | None = None
    ) -> list[Image]:
        """`n` pictures for each prompt. Each has its `prompt` and `seed` in its `info`, which draw it again."""
        return Pictures(self.draw_each(prompts, n, seed=seed, guidance=guidance))

    def draw_each(
        self, prompts: str | Iterable[str], n: int = 1, *, seed: int | None = None, guidance: float | None = None
    ) -> Iterator[Image]:
        """Like `draw`, one picture at a time. Every prompt is checked before the first is drawn."""
        if n < 1:
            raise TuliError(f"n must be 1 or more, not {n}.")
        prompts = [prompts] if isinstance(prompts, str) else list(prompts)
        drawn = _pictures(self.check_drawing(prompts, seed), prompts, n, _or_any(seed), guidance)
        return track(drawn, "Drawing", len(prompts) * n)

    def blend(
        self, first: str, last: str, n: int = 8, *, seed: int | None = None, guidance: float | None = None
    ) -> list[Image]:
        """`n` pictures from the same noise, whose text goes in even steps from one prompt to the other."""
        if n < 2:
            raise TuliError(f"n must be 2 or more, not {n}.")
        return Pictures(self.check_drawing([first, last], seed).blend(first, last, n, _or_any(seed), guidance))

    def check_drawing(self, prompts: Sequence[str], seed: int | None = None) -> Painter:
        if self.painter is None:
            raise TuliError(f"{self.folder} cannot draw: it has no painter, after --painter none or --without.")
        if seed is not None and not 0 <= seed < SEEDS:
            raise TuliError(f"--seed must be from 0 to {SEEDS - 1}, not {seed}.")
        for prompt in prompts:
            require_known_word(prompt, self.painter.vocabulary)
        if unknown := unknown_words(" ".join(prompts), self.painter.vocabulary):
            say(f"Words that the model does not know: {', '.join(unknown[:12])}{', …' * (len(unknown) > 12)}")
        return self.painter

    def index(self, paths: Paths) -> Index:
        """The photos in files or folders, ready for many searches."""
        return Index(self.embedding, self.extractor, photos_in(paths))

    def search(self, query: Picture, paths: Paths, k: int = 10) -> list[Match]:
        """The `k` photos in files or folders that best fit a text or a photo, best first."""
        return self.index(paths).search(query, k)


def photos_in(paths: Paths) -> list[Photo]:
    listed = [paths] if isinstance(paths, str | OsPath) else list(paths)
    if not (photos := find_photos(listed)):
        raise TuliError(f"There is no photo in {', '.join(map(str, listed))}.")
    return photos


def _or_any(seed: int | None) -> int:
    return secrets.randbelow(SEEDS) if seed is None else seed


def _pictures(painter: Painter, prompts: list[str], n: int, seed: int, guidance: float | None) -> Iterator[Image]:
    for start in range(0, len(prompts) * n, 64):
        numbers = range(start, min(start + 64, len(prompts) * n))
        texts, seeds = [prompts[number // n] for number in numbers], [_own_seed(seed, number) for number in numbers]
        for picture, text, own in zip(painter.draw(texts, seeds, guidance), texts, seeds, strict=True):
            picture.info.update(prompt=text, seed=own)
            yield picture


def _own_seed(seed: int, number: int) -> int:
    """The first picture takes the seed itself. The others' are hashed, so that seeds 1 and 2 share no picture."""
    return int.from_bytes(hashlib.sha256(b"%d %d" % (seed, number)).digest()[:4]) if number else seed
