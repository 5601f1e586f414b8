"""Runs the baselines and tuli one after the other, and has the referee score both.

python benchmarks/compare.py SETS WORK [JOB ...] [--times 0.5 1 2]

SETS holds the unpacked public sets, and WORK keeps the models and `figures.jsonl`. A baseline runs once for each
WORK. tuli then gets that wall time, W, multiplied by each of --times. Use one WORK for one machine.
flowers-256 always gets 30 minutes, and few-flowers, which trains all three parts on 300 photos, gets 3.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from PIL import Image

from tuli import clock
from tuli.data import read_corpus
from tuli.data.corpus import Example
from tuli.files import csv_row
from tuli.text.words import words

SHARED = Path(__file__).resolve().parents[2] / "shared"
TRAINING_SHARE = 0.88  # of a captioning job's time; the rest is for captioning the test photos
CAPTION_JOBS = {  # the set that is scored, the data, and the flags
    "flickr8k": ("flickr8k", ["{sets}/flickr8k"], ["--painter", "none"]),
    "flickr4k-bn": ("flickr4k-bn", ["{sets}/flickr4k-bn"], ["--painter", "none"]),
    "all-parts": ("flickr4k-bn", ["{sets}/flickr4k-bn"], []),
    "two-languages": ("flickr4k-bn", ["bn={sets}/flickr4k-bn", "en={sets}/flickr8k"], ["--painter", "none"]),
}
JOBS = [*CAPTION_JOBS, "flowers", "flowers-256", "few-flowers"]
FEW = 300


@dataclass
class Run:
    output: str
    seconds: float
    peak_gb: float


def run(*arguments: object, cache: Path | None = None) -> Run:
    began = clock.now()
    environment = os.environ | ({"TULI_CACHE": str(cache)} if cache else {})
    process = subprocess.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.PIPE, env=environment)
    output = process.stdout.read().decode()
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {' '.join(map(str, arguments[:6]))}")
    return Run(output, clock.now() - began, usage.ru_maxrss / 2**20)


class Comparison:
    def __init__(self, sets: Path, work: Path) -> None:
        self.sets, self.work, self.figures = sets, work, work / "figures.jsonl"
        work.mkdir(parents=True, exist_ok=True)
        self.figures.touch()

    def record(self, **figures: object) -> dict:
        line = json.dumps({key: round(value, 1) if type(value) is float else value for key, value in figures.items()})
        print(line, flush=True)
        with self.figures.open("a") as file:
            file.write(line + "\n")
        return figures

    def referee(self, script: str, data: str, output: Path) -> dict:
        return json.loads(run(SHARED / "referee" / script, self.sets / data, output).output)

    def prompts(self) -> Path:
        path = self.work / "prompts.txt"
        path.write_text(run(SHARED / "referee" / "score_pictures.py", self.sets / "flowers", "--prompts").output)
        return path

    def baseline(self, data: str) -> dict:
        for figures in map(json.loads, self.figures.read_text().splitlines()):
            if (figures["job"], figures["by"]) == (data, "baseline"):
                return figures
        output = self.work / f"baseline-{data}"
        if data == "flowers-256":
            self.baseline("flowers")
            output.mkdir(exist_ok=True)
            for path in (self.work / "baseline-flowers").glob("*.png"):
                Image.open(path).resize((256, 256), Image.Resampling.BICUBIC).save(output / path.name)
            return self.record(job=data, by="baseline", **self.referee("score_pictures.py", "flowers", output))
        if data == "flowers":
            painted = run(SHARED / "baselines" / "painter.py", self.sets / data, self.prompts(), output)
            times = {"seconds": float(re.search(r"trained: (\d+) s", painted.output)[1])}
        else:
            done = run(SHARED / "baselines" / "captioner.py", self.sets / data, output)
            times = {"seconds": done.seconds, "feature_seconds": int(re.search(r"features: (\d+) s", done.output)[1])}
        scores = self.referee("score_pictures.py" if data == "flowers" else "score_captions.py", data, output)
        return self.record(job=data, by="baseline", **times, **scores)

    def captions(self, job: str, times: float) -> None:
        scored, data, flags = CAPTION_JOBS[job]
        minutes = TRAINING_SHARE * times * self.baseline(scored)["seconds"] / 60
        folder = self.empty_folder(job, times)
        model, cache = folder / "model", folder / "cache"
        names = (self.sets / scored / "Flickr_8k.testImages.txt").read_text().split()
        photos = [self.sets / scored / "Flicker8k_Dataset" / name for name in names]
        data = [each.format(sets=self.sets) for each in data]
        runs = [
            run("-m", "tuli", "train", *data, "-o", model, "--minutes", minutes, *flags, cache=cache),
            run("-m", "tuli", "caption", model, *photos, "-o", folder / "captions.csv", cache=cache),
        ]
        scores = self.referee("score_captions.py", scored, folder / "captions.csv")
        if job == "flickr8k":
            scores |= self.search(folder, photos)
        self.record(job=job, by="tuli", times=times, **cost(runs), captioning_seconds=runs[1].seconds, **scores)

    def search(self, folder: Path, photos: list[Path]) -> dict:
        """Each test caption over the test photos."""
        lines = (self.sets / "flickr8k" / "Flickr8k.token.txt").read_text().splitlines()
        names = {photo.name for photo in photos}
        pairs = [(name, line.split("\t")[1]) for line in lines if (name := line.partition("#")[0]) in names]
        (folder / "queries.txt").write_text("\n".join(caption for _, caption in pairs))
        flags = ["--queries", folder / "queries.txt", *(each for photo in photos for each in ("--in", photo))]
        found = run("-m", "tuli", "search", folder / "model", *flags, cache=folder / "cache").output.splitlines()
        ranked = [[Path(path).name for path in json.loads(line)["images"]] for line in found]
        return {
            f"search_r{k}": 100
            * sum(name in best[:k] for (name, _), best in zip(pairs, ranked, strict=True))
            / len(pairs)
            for k in (1, 10)
        }

    def pictures(self, times: float) -> None:
        minutes, folder = times * self.baseline("flowers")["seconds"] / 60, self.empty_folder("flowers", times)
        figures = self.paint(folder, self.sets / "flowers", "--captioner", "none", "--size", 64, "--minutes", minutes)
        self.record(job="flowers", by="tuli", times=times, **figures)

    def large_pictures(self) -> None:
        self.baseline("flowers-256")
        flags = ["--captioner", "none", "--size", 256, "--minutes", 30]
        figures = self.paint(self.empty_folder("flowers-256", 1), self.sets / "flowers", *flags)
        self.record(job="flowers-256", by="tuli", **figures)

    def few_flowers(self) -> None:
        """A caption has the right colours when it names some, and the photo's own captions name them all."""
        corpus, folder = read_corpus(self.sets / "flowers"), self.empty_folder("few-flowers", 1)
        test = corpus.split("test")[::4]
        write_few(corpus.split("train"), FEW, folder / "photos")
        figures = self.paint(folder, folder / "photos", "--minutes", 3)
        printed = run("-m", "tuli", "caption", folder / "model", *(each.photo.name for each in test)).output
        said = [colour_words(line.partition("\t")[2]) for line in printed.splitlines()]
        true = [colour_words(" ".join(caption.text for caption in each.captions)) for each in test]
        for name, shift in (("right_colours", 0), ("by_chance", len(test) // 2)):
            pairs = zip(said, true[shift:] + true[:shift], strict=True)
            figures[name] = 100 * sum(bool(ours) and ours <= theirs for ours, theirs in pairs) / len(test)
        self.record(job="few-flowers", by="tuli", **figures)

    def paint(self, folder: Path, data: Path, *flags: object) -> dict:
        model, cache = folder / "model", folder / "cache"
        trained = run("-m", "tuli", "train", data, "-o", model, *flags, cache=cache)
        run("-m", "tuli", "draw", model, "--prompts", self.prompts(), "-o", folder / "drawn", "--seed", 0, cache=cache)
        return cost([trained]) | self.referee("score_pictures.py", "flowers", folder / "drawn")

    def empty_folder(self, job: str, times: float) -> Path:
        folder = self.work / f"{job}-{times:g}"
        shutil.rmtree(folder, ignore_errors=True)
        return folder


def write_few(examples: list[Example], count: int, folder: Path) -> list[Example]:
    """A user's folder: that many of the photos, and a table of their captions."""
    folder.mkdir(parents=True)
    few, rows = [examples[n * len(examples) // count] for n in range(count)], [["image", "caption"]]
    for example in few:
        name = Path(shutil.copy(example.photo.name, folder)).name
        rows += [[name, caption.text] for caption in example.captions]
    (folder / "captions.csv").write_text("".join(map(csv_row, rows)))
    return few


def colour_words(text: str) -> set[str]:
    return set(words(text)) & {"red", "orange", "yellow", "green", "blue", "purple", "pink", "white"}


def cost(runs: list[Run]) -> dict:
    return {"seconds": sum(each.seconds for each in runs), "peak_gb": max(each.peak_gb for each in runs)}


def parse(manual: str, jobs: Collection[str], **flags: dict) -> argparse.Namespace:
    """SETS, WORK and some of the jobs, or else all of them."""
    parser = argparse.ArgumentParser(description=manual, formatter_class=argparse.RawTextHelpFormatter)
    for name in ("sets", "work"):
        parser.add_argument(name, type=lambda path: Path(path).resolve())
    parser.add_argument("jobs", nargs="*", default=jobs, metavar="JOB", help=f"{', '.join(jobs)}; by default all")
    for name, details in flags.items():
        parser.add_argument(f"--{name}", **details)
    options = parser.parse_args()
    if unknown := set(options.jobs) - set(jobs):
        parser.error(f"no job {min(unknown)}")
    return options


def main() -> None:
    times = {"type": float, "nargs": "*", "default": [1], "help": "with none, only the baselines run"}
    options = parse(__doc__, JOBS, times=times)
    comparison = Comparison(options.sets, options.work)
    for job in options.jobs:
        if job in (fixed := {"flowers-256": comparison.large_pictures, "few-flowers": comparison.few_flowers}):
            fixed[job]()
            continue
        comparison.baseline(job if job == "flowers" else CAPTION_JOBS[job][0])
        for times in options.times:
            if job == "flowers":
                comparison.pictures(times)
            else:
                comparison.captions(job, times)


if __name__ == "__main__":
    main()
