"""A made-up set for the demo and the tests: flowers of several colours, shapes and sizes, in English and Bangla."""

import csv
import itertools
import math
import random
from pathlib import Path
from typing import NamedTuple

from PIL import Image, ImageDraw, ImageFilter

from tuli.errors import TuliError
from tuli.files import PathLike

SIDE, SMOOTHING = 128, 3
COLOURS = {
    "red": (215, 35, 40),
    "orange": (250, 140, 25),
    "yellow": (250, 220, 40),
    "blue": (50, 100, 230),
    "purple": (145, 60, 195),
    "white": (245, 245, 240),
}
# Petals in a flower, and a petal's width against its length.
SHAPES = {"round": (5, 0.8), "pointed": (7, 0.45), "thin": (16, 0.16)}
SIZES = {"small": 0.25, "large": 0.43}
BANGLA = {
    **dict(zip(COLOURS, ("লাল", "কমলা", "হলুদ", "নীল", "বেগুনি", "সাদা"), strict=True)),
    **dict(zip(SHAPES, ("গোল", "সুচালো", "সরু"), strict=True)),
    **dict(zip(SIZES, ("ছোট", "বড়"), strict=True)),
}
SENTENCES = {
    "en": ("A {size} {colour} flower with {shape} petals.", "This {size} flower has {shape} {colour} petals."),
    "bn": ("{shape} পাপড়ির একটি {size} {colour} ফুল।", "এই {size} ফুলের পাপড়ি {shape} এবং {colour}।"),
}


class Flower(NamedTuple):
    colour: str
    shape: str
    size: str

    def captions(self, language: str) -> list[str]:
        names = {key: BANGLA[value] if language == "bn" else value for key, value in self._asdict().items()}
        return [sentence.format(**names) for sentence in SENTENCES[language]]


def plant(folder: Path, count: int, seed: int = 0) -> dict[Path, Flower]:
    """Paints `count` flowers into `folder`, going through every kind in turn."""
    folder.mkdir(parents=True, exist_ok=True)
    chance = random.Random(seed)
    kinds = [Flower(colour, shape, size) for size, shape, colour in itertools.product(SIZES, SHAPES, COLOURS)]
    # Seven has no factor in common with their number, so that even a few flowers differ in every way.
    planted = {folder / f"{number + 1:04}.jpg": kinds[7 * number % len(kinds)] for number in range(count)}
    for path, flower in planted.items():
        _paint(flower, chance).save(path, quality=92)
    return planted


def grow_garden(folder: PathLike, count: int = 432) -> dict[str, Path]:
    """Writes photos and a captions file for each language, and gives those files by language."""
    folder = Path(folder)
    if folder.exists() and any(folder.iterdir()):
        raise TuliError(f"{folder} is not empty. Choose a new folder.")
    planted = plant(folder / "photos", count)
    files = {language: folder / f"{language}.csv" for language in SENTENCES}
    for language, path in files.items():
        with path.open("w", encoding="utf-8-sig", newline="") as file:
            rows = (
                (f"photos/{photo.name}", text) for photo, each in planted.items() for text in each.captions(language)
            )
            csv.writer(file).writerows([("image", "caption"), *rows])
    return files


def _paint(flower: Flower, chance: random.Random) -> Image.Image:
    def varied(colour: tuple[int, ...], by: int) -> tuple[int, ...]:
        light = chance.randint(-by, by)
        return tuple(min(max(value + light + chance.randint(-by, by) // 2, 0), 255) for value in colour)

    side = SIDE * SMOOTHING
    leaves = Image.new("RGB", (5, 5))
    leaves.putdata([varied((45, 95, 50), 26) for _ in range(25)])
    picture = leaves.resize((side, side), Image.Resampling.BICUBIC)
    pen = ImageDraw.Draw(picture)
    radius = side * SIZES[flower.size] * chance.uniform(0.92, 1.08)
    x, y = (side * chance.uniform(0.43, 0.57) for _ in range(2))
    pen.line([x, y, x + side * chance.uniform(-0.15, 0.15), side], varied((70, 140, 60), 10), side // 40)
    (petals, breadth), colour, turn = SHAPES[flower.shape], varied(COLOURS[flower.colour], 10), chance.uniform(0, 7)
    for petal in range(petals):
        angle = turn + math.tau * petal / petals
        outline = [_petal_edge(math.tau * step / 32, breadth, flower.shape == "pointed") for step in range(32)]
        points = [point * radius * complex(math.cos(angle), math.sin(angle)) + complex(x, y) for point in outline]
        edge = tuple(value * 3 // 4 for value in colour)
        pen.polygon([(point.real, point.imag) for point in points], varied(colour, 6), edge, SMOOTHING)
    pen.circle((x, y), radius * 0.17, varied((95, 60, 25), 12))
    return picture.reduce(SMOOTHING).filter(ImageFilter.GaussianBlur(0.4))


def _petal_edge(angle: float, breadth: float, pointed: bool) -> complex:
    """A point on the outline of a petal that runs from 0 to 1 along the real axis."""
    along = (1 - math.cos(angle)) / 2
    across = math.copysign(math.sin(math.pi * along), math.sin(angle)) if pointed else math.sin(angle)
    return complex(along, across * breadth / 2)
