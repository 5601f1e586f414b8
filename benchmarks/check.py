"""Times `tuli check` with an empty and a full cache, on ten times the photos, and opening a 24-megapixel JPEG.

python benchmarks/check.py SETS     # the folder that holds flickr8k
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from PIL import Image

from tuli.data import read_corpus
from tuli.data.corpus import Example
from tuli.data.photo import Photo
from tuli.files import cores

TIMES_AS_MANY = 10
BACKBONE_SIDE = 224


def time_check(data: Path, cache: Path) -> tuple[float, int]:
    """Seconds for the whole command, and the photos that it found."""
    began = time.perf_counter()
    command = [sys.executable, "-m", "tuli", "check", str(data), "--json"]
    run = subprocess.run(command, env=os.environ | {"TULI_CACHE": str(cache)}, capture_output=True, check=True)
    return time.perf_counter() - began, json.loads(run.stdout)["images"]


def best_time(call: Callable[[], object]) -> float:
    return min(timeit.repeat(call, number=1, repeat=7))


def write_larger_set(examples: list[Example], folder: Path) -> None:
    """Each photo with its columns rolled round by ten amounts, so that no two files look the same."""

    def write(number: int) -> str:
        image, lines = examples[number].photo.open(), ""
        for turn in range(TIMES_AS_MANY):
            rolled, shift, name = image.copy(), image.width * turn // TIMES_AS_MANY, f"{number}-{turn}.jpg"
            rolled.paste(image, (shift, 0))
            rolled.paste(image, (shift - image.width, 0))
            rolled.save(folder / name, quality=95)
            lines += "".join(f"{name}#0\t{text}\n" for text, _ in examples[number].captions)
        return lines

    folder.mkdir()
    with ThreadPoolExecutor(cores()) as pool:
        (folder / "token.txt").write_text("".join(pool.map(write, range(len(examples)))), encoding="utf-8")


def write_large_photo(examples: list[Example], path: Path) -> None:
    """A mosaic of photos at twice their size, which has about as much detail as a camera's file."""
    mosaic, side = Image.new("RGB", (6000, 4000)), 500
    for number, example in enumerate(examples[:96]):
        mosaic.paste(example.photo.open().resize((side, side)), (number % 12 * side, number // 12 * side))
    mosaic.save(path, quality=92)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", type=Path)
    flickr = parser.parse_args().sets / "flickr8k"
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        os.environ["TULI_CACHE"] = str(scratch / "cache")
        examples = read_corpus(flickr).examples
        (cold, photos), (warm, _) = (time_check(flickr, scratch / "small") for _ in range(2))
        print(f"check on {photos:,} photos: {cold:.1f} s, and {warm:.1f} s the second time")

        write_larger_set(examples, scratch / "larger")
        (larger, photos), (again, _) = (time_check(scratch / "larger", scratch / "large") for _ in range(2))
        print(f"check on {photos:,} photos: {larger:.1f} s ({larger / cold:.1f} times), and {again:.1f} s")

        write_large_photo(examples, path := scratch / "large.jpg")
        photo = Photo.from_path(path)
        reduced = best_time(lambda: photo.open(BACKBONE_SIDE))
        print(f"a 24-megapixel JPEG of {path.stat().st_size / 1e6:.1f} MB, for the backbone: {reduced * 1000:.0f} ms")
        whole, bare = best_time(photo.open), best_time(lambda: Image.open(path).load())
        for way, full in {"Photo.open()": whole, "Pillow's bare load()": bare}.items():
            print(f"  in full, by {way}: {full * 1000:.0f} ms ({full / reduced:.1f} times)")


if __name__ == "__main__":
    main()
