"""Times each job on 8,000 and on 80,000 distinct photos, which it cuts and tints from Flickr8k's.

python benchmarks/scale.py SETS WORK [--photos 8000 80000]
"""

import argparse
import json
import random
import shutil
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from compare import Comparison, cost, run
from PIL import Image, ImageEnhance

from tuli.data import read_corpus
from tuli.files import csv_row
from tuli.vision.backbone import CHEAPEST, Backbone

SIDE, PHOTOS_A_STEP = 96, 800


def vary(source: str, paths: list[Path]) -> None:
    photo = Image.open(source).convert("RGB")
    for path in paths:
        chance = random.Random(path.name)
        left, top, side = chance.randrange(64), chance.randrange(64), chance.randrange(120, 160)
        varied = ImageEnhance.Color(photo.crop((left, top, left + side, top + side))).enhance(chance.uniform(0.6, 1.4))
        varied.rotate(chance.uniform(-10, 10)).save(path)


def make_set(sets: Path, folder: Path, count: int) -> None:
    examples = read_corpus(sets / "flickr8k").examples
    paths = [folder / "photos" / f"{number:06}.jpg" for number in range(count)]
    paths[0].parent.mkdir(parents=True)
    with ProcessPoolExecutor() as pool:
        own = (paths[number :: len(examples)] for number in range(len(examples)))
        list(pool.map(vary, (each.photo.name for each in examples), own, chunksize=64))
    rows = ((path.name, text) for n, path in enumerate(paths) for text, _ in examples[n % len(examples)].captions)
    (folder / "captions.csv").write_text("image,caption\n" + "".join(map(csv_row, rows)), "utf-8")


def cheapest_backbone(folder: Path) -> Path:
    """The lowest rung of the budget's ladder, which `--steps` would not choose."""
    shutil.copytree(Backbone.named(CHEAPEST).folder, folder, dirs_exist_ok=True)
    config = json.loads((folder / "config.json").read_text())
    config["pretrained_cfg"]["input_size"] = [3, SIDE, SIDE]
    (folder / "config.json").write_text(json.dumps(config))
    return folder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sets", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--photos", type=int, nargs="+", default=[8000, 80000])
    options = parser.parse_args()
    figures, backbone = Comparison(options.sets, options.work), cheapest_backbone(options.work / "backbone")
    for count in options.photos:
        data, folder = options.work / f"set-{count}", figures.empty_folder("run", count)
        if not data.exists():
            make_set(options.sets, data, count)
        train = ["train", data, "--backbone", backbone, "--split", "98/1/1", "--size", 64]
        # One model for all sizes, since the length of its captions decides what they cost.
        model = options.work / f"run-{options.photos[0]}" / "model"
        jobs = {
            "features": [*train, "-o", folder / "first", "--steps", 1, "--captioner", "none", "--painter", "none"],
            "training": [*train, "-o", folder / "model", "--steps", count // PHOTOS_A_STEP],
            "caption": ["caption", model, data, "-o", folder / "captions.csv", "--beam", 2],
            "search": ["search", model, "a dog in snow", "--in", data],
        }
        for job, arguments in jobs.items():
            done = run("-m", "tuli", *arguments, cache=folder / "cache")
            figures.record(job=job, by="tuli", photos=count, **cost([done]), us_a_photo=1e6 * done.seconds / count)


if __name__ == "__main__":
    main()
