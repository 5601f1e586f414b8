"""What each control does, as a function from its inputs to HTML. The templates keep users' text as text."""

import functools
import secrets
import shlex
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import regex

from tuli.api.explain import looks, steps
from tuli.data.photo import Photo, PhotoError
from tuli.embedding.terms import unknown_words
from tuli.errors import TuliError
from tuli.model import Match
from tuli.report.pages import render
from tuli.studio.desk import MOST_PICTURES, MOST_UPLOADS, Desk
from tuli.text.names import mark_particulars

MATCHES, EXPLAINED = 24, 6  # the photos past the first few get only their captions


def view(name: str, **values: Any) -> str:
    return render(f"studio/{name}.html", **values)


def with_messages[**P](show: Callable[P, str]) -> Callable[P, str]:
    @functools.wraps(show)
    def shown(*arguments: P.args, **keywords: P.kwargs) -> str:
        try:
            return show(*arguments, **keywords)
        except TuliError as error:
            return view("message", message=str(error))

    return shown


def uploaded(path: str | None) -> Photo:
    if not path:
        raise TuliError("Drop a photo first.")
    return replace(Photo.from_path(path), name=Path(path).name)


class Views:
    def __init__(self, desk: Desk) -> None:
        self.desk, self.model = desk, desk.model

    @with_messages
    def caption(self, paths: list[str] | None, language: str) -> str:
        if len(paths or ()) > MOST_UPLOADS:
            raise TuliError(f"Drop at most {MOST_UPLOADS} photos at a time. `tuli caption` takes whole folders.")
        results, problems = [], []
        for number, photo in enumerate(map(uploaded, paths or ())):
            try:
                caption = self.model.caption(photo, language=language)
            except PhotoError as error:
                problems.append(str(error))
                continue
            results.append(
                (photo, caption, looks(self.model, photo, caption.text, language) if number < EXPLAINED else [])
            )
        return view("captions", results=results, problems=problems)

    @with_messages
    def draw(self, prompt: str, last: str, count: int, seed: str, guidance: float | None) -> str:
        if not prompt.strip():
            raise TuliError("Type what to draw.")
        if not regex.fullmatch(r"\d{0,10}", seed.strip()):
            raise TuliError("The seed must be a whole number, or empty.")
        count, number = min(int(count), MOST_PICTURES), int(seed) if seed.strip() else secrets.randbelow(10**6)
        if last.strip():
            pictures = self.model.blend(prompt, last, max(count, 2), seed=number, guidance=guidance)
        else:
            pictures = self.model.draw(prompt, count, seed=number, guidance=guidance)
        unknown = unknown_words(f"{prompt} {last}", self.model.check_drawing([]).vocabulary)
        return view("drawn", pictures=pictures, seed=number, unknown=unknown, steps=steps(self.model, prompt, number))

    def redraw(self, path: str | None, language: str, count: int, seed: str, guidance: float | None) -> tuple[str, str]:
        """The photo's caption, and the photo above what is drawn from that."""
        try:
            text = self.model.caption(photo := uploaded(path), language=language).text
        except TuliError as error:
            return "", view("message", message=str(error))
        return text, view("original", photo=photo, text=text) + self.draw(text, "", count, seed, guidance)

    @with_messages
    def search(self, text: str) -> str:
        if not text.strip():
            raise TuliError("Type what to look for.")
        return self._found(
            self.desk.index.search_text(text, MATCHES), unknown_words(text, self.model.embedding.vocabulary)
        )

    @with_messages
    def search_by_photo(self, path: str | None) -> str:
        return self._found(self.desk.index.search(uploaded(path), MATCHES), [])

    def review(self, number: int | None, language: str, message: str = "") -> tuple[str, str, str]:
        """The card for one photo, its caption to edit, and which photo that is."""
        review = self.desk.review
        assert review and self.model.captioner
        facts = {"review": review, "done": review.count_decided(language), "total": len(review.drafts(language))}
        if number is None:
            arguments = [
                "FIRST-DATA",
                str(review.file),
                "--from",
                str(self.model.folder),
                "-o",
                f"{self.model.folder.absolute().name}-reviewed",
            ]
            command = shlex.join(["tuli", "train", *arguments])
            return view("review", **facts, photo=None, message=message, command=command), "", f"-1 {language}"
        photo, draft = review.drafts(language)[number]
        marked, decided = (
            mark_particulars(draft.text, self.model.captioner.vocabulary),
            review.decided(number, language),
        )
        facts |= {"draft": draft, "marked": marked, "decided": decided, "likest": review.likest(photo)}
        return view("review", **facts, photo=photo, message=message), decided or draft.text, f"{number} {language}"

    def begin_review(self, language: str) -> tuple[str, str, str]:
        return self.skip(f"-1 {language}")

    def skip(self, place: str) -> tuple[str, str, str]:
        assert self.desk.review
        number, language = _place(place)
        return self.review(self.desk.review.next_open(number, language), language)

    def back(self, place: str) -> tuple[str, str, str]:
        assert self.desk.review
        number, language = _place(place)
        return self.review(max(number - 1, 0) if number >= 0 else len(self.desk.review.drafts(language)) - 1, language)

    def decide(self, place: str, text: str) -> tuple[str, str, str]:
        """The page sends the text together with the photo that it was typed for, so the two cannot drift apart."""
        assert self.desk.review
        number, language = _place(place)
        try:
            if number >= 0:
                self.desk.review.decide(number, language, text)
        except (TuliError, OSError) as error:
            return self.review(number, language, f"Not saved. {error}")[0], text, place
        return self.skip(place)

    def _found(self, matches: list[Match], unknown: list[str]) -> str:
        return view("found", matches=[(self.desk.photos[path], score) for path, score in matches], unknown=unknown)


def _place(place: str) -> tuple[int, str]:
    number, language = place.split(" ", 1)
    return int(number), language
