"""Times every feature through the command line and through Python, on a small and a large input, with peak memory.

python benchmarks/everything.py SETS WORK [JOB ...]

Each figure is a process of its own, with no photo's features cached. The command's time is the whole command's.
Python's is the call's alone, with the libraries imported and the model loaded and used once. It prints a table.
The model is trained on 300 flowers for a minute and a half, and draws at 256 pixels.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from compare import Run, parse, run, write_few

from tuli import clock
from tuli.data import read_corpus
from tuli.files import csv_row

PROMPT = "a red flower with thin petals"
# `{n}` is a folder of that many photos with their captions, and `{out}` a path that does not exist.
PYTHON = f"""
import torch, tuli, tuli.api.train.start
from tuli import cache, check, clock, evaluate, export, score_captions, score_images, train
model = tuli.load("model")
model.draw({PROMPT!r}), model.caption(model.draw({PROMPT!r})[0])
{{setup}}
began = clock.now()
{{call}}
print(clock.now() - began)
"""
MADE_UP_INDEX = """
index = model.index("photos-1")
index.vectors, index.photos = torch.randn({n}, index.vectors.shape[1]), index.photos * {n}
index.search("a blue flower")
"""


class Feature(NamedTuple):
    unit: str
    sizes: tuple[int, ...]
    command: str | None  # its arguments, with | between them
    call: str | None
    setup: str = ""


FEATURES = {
    "check": Feature("photos", (30, 3000), "check|photos-{n}", "check('photos-{n}')"),
    "train": Feature(
        "photos, 10 steps",
        (30, 300),
        "train|photos-{n}|-o|{out}|--steps|10",
        "train('photos-{n}', '{out}', steps=10)",
    ),
    "caption": Feature("photos", (1, 300), "caption|model|photos-{n}", "list(model.caption_files('photos-{n}'))"),
    "draw": Feature("pictures", (1, 100), f"draw|model|{PROMPT}|-n|{{n}}|-o|{{out}}", f"model.draw({PROMPT!r}, {{n}})"),
    "search": Feature(
        "new photos", (1, 300), f"search|model|{PROMPT}|--in|photos-{{n}}", f"model.search({PROMPT!r}, 'photos-{{n}}')"
    ),
    "query": Feature("indexed photos", (1000, 100_000), None, f"index.search({PROMPT!r})", MADE_UP_INDEX),
    "eval": Feature(
        "photos, a tenth scored", (100, 300), "eval|model|--data|photos-{n}", "evaluate(model, 'photos-{n}')"
    ),
    "score captions": Feature(
        "photos",
        (30, 3000),
        "score|captions|first-{n}.csv|--references|photos-{n}",
        "score_captions('first-{n}.csv', 'photos-{n}')",
    ),
    "score images": Feature(
        "pictures", (10, 100), "score|images|photos-{n}|--real|photos-30", "score_images('photos-{n}', 'photos-30')"
    ),
    "export": Feature("model", (1,), "export|model|-o|{out}", "export(model, '{out}')"),
    "export --onnx": Feature("model", (1,), "export|model|-o|{out}|--onnx", "export(model, '{out}', onnx=True)"),
    "serve": Feature("photo, until it answers", (1,), "serve|model|--photos|photos-{n}|--port|0", None),
    "cache": Feature("cache", (1,), "cache", "cache()"),
}


def prepare(sets: Path) -> None:
    """The photos that are timed are others than those that the model learns from."""
    train = read_corpus(sets / "flowers").split("train")
    for count in {count for feature in FEATURES.values() if feature.command for count in feature.sizes}:
        if not Path(f"photos-{count}").exists():
            examples = write_few(train[1::2], count, Path(f"photos-{count}"))
            rows = [["image", "caption"], *([Path(each.photo.name).name, each.captions[0].text] for each in examples)]
            Path(f"first-{count}.csv").write_text("".join(map(csv_row, rows)))
    if not Path("model").exists():
        write_few(train[::2], 300, Path("training"))
        run("-m", "tuli", "train", "training", "-o", "model", "--size", 256, "--minutes", 1.5)


def measured(*arguments: object) -> Run:
    for path in ("cache/features", "out"):
        shutil.rmtree(path, ignore_errors=True)
    Path("cache/photos.sqlite").unlink(missing_ok=True)
    if "serve" not in arguments:
        return run(*arguments)
    began = clock.now()
    server = subprocess.Popen([sys.executable, *arguments], stderr=subprocess.PIPE, text=True)
    next(line for line in server.stderr if "http://" in line)
    seconds = clock.now() - began
    server.terminate()
    return Run("", seconds, os.wait4(server.pid, 0)[2].ru_maxrss / 2**20)


def row(name: str, feature: Feature, n: int) -> str:
    unit = feature.unit.removesuffix("s") if n == 1 else feature.unit
    cells, fields = [name, f"{n:,} {unit}", "", ""], {"n": n, "out": "out"}
    if feature.command:
        done = measured("-m", "tuli", *feature.command.format(**fields).split("|"))
        cells[2] = f"{done.seconds:.1f} s, {done.peak_gb:.1f} GB"
    if feature.call:
        done = measured("-c", PYTHON.format(setup=feature.setup.format(**fields), call=feature.call.format(**fields)))
        cells[3] = f"{float(done.output.split()[-1]):.3g} s, {done.peak_gb:.1f} GB"
    return f"| {' | '.join(cells)} |"


def main() -> None:
    options = parse(__doc__, FEATURES)
    sets, work = options.sets, options.work / "everything"
    work.mkdir(parents=True, exist_ok=True)
    os.chdir(work)
    os.environ["TULI_CACHE"] = str(work / "cache")
    prepare(sets)
    print("| Feature | Input | Command | Python |\n|---|---|---|---|")
    for name in options.jobs:
        for n in FEATURES[name].sizes:
            print(row(name, FEATURES[name], n), flush=True)


if __name__ == "__main__":
    main()
