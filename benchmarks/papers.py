"""Trains the published systems within their budgets, and has the referee score them.

python benchmarks/papers.py SETS WORK [JOB ...]

Features come from the usual cache, so fill it first with a short run on the same backbone. WORK keeps the models and
`figures.jsonl`. A painter is also scored as it was a third of the way through its last stage.
"""

import shutil
import threading
import time
from pathlib import Path

from compare import Comparison, cost, parse, run
from PIL import Image

import tuli
from tuli.api.draw import draw
from tuli.data import read_corpus
from tuli.files import csv_row
from tuli.metrics.baselines import nearest_photos
from tuli.training.checkpoints import Checkpoints, within
from tuli.training.log import read_history

CAPTIONERS = {
    "show-tell": ("flickr8k", "show-tell", 15),
    "show-attend-tell": ("flickr8k", "show-attend-tell", 30),
    "show-tell-bn": ("flickr4k-bn", "show-tell", 10),
}
PROJECTED = ["--set", "painter.critic=projected"]
# BERT's tuning and encoding come on top of the others' 20 or 45 minutes.
PAINTERS = {
    "canvasgan": ("canvasgan", 20, 64, []),
    "gan-int-cls": ("gan-int-cls", 20, 64, []),
    "stackgan": ("stackgan", 20, 64, []),
    "stackgan-bert": ("stackgan-bert", 23, 64, []),
    "canvasgan-projected": ("canvasgan", 20, 64, PROJECTED),
    "stackgan-bert-projected": ("stackgan-bert", 45, 256, PROJECTED),
}
JOBS = [*CAPTIONERS, "epoch", *PAINTERS]


class Papers(Comparison):
    def captioner(self, job: str) -> None:
        data, kind, minutes = CAPTIONERS[job]
        folder, corpus = self.empty_folder(job, minutes), read_corpus(self.sets / data)
        flags = ["--captioner", kind, "--painter", "none", "--minutes", minutes]
        trained = run("-m", "tuli", "train", self.sets / data, "-o", folder / "model", *flags)
        train, test = corpus.split("train"), [example.photo for example in corpus.split("test")]
        run("-m", "tuli", "caption", folder / "model", *(each.name for each in test), "-o", folder / "captions.csv")
        scores = self.referee("score_captions.py", data, folder / "captions.csv")

        features = tuli.load(folder / "model").extractor.features
        nearest = nearest_photos(features(test), features([example.photo for example in train]))
        rows = [[photo.name, train[number].captions[0].text] for photo, number in zip(test, nearest, strict=True)]
        (folder / "nearest.csv").write_text("".join(map(csv_row, [["image", "caption"], *rows])))
        scores["nearest_cider"] = self.referee("score_captions.py", data, folder / "nearest.csv")["cider"]
        self.record(job=job, by="tuli", **cost([trained]), **scores, stages=stages(folder / "model"))

    def epoch(self) -> None:
        """An epoch of the show-tell job, against the time that VGG16 alone would take once for each caption."""
        model = tuli.load(self.work / "show-tell-15" / "model")
        photos = [example.photo for example in read_corpus(self.sets / "flickr8k").split("train")[:160]]
        list(model.extractor.compute(photos[:32]))
        began = time.monotonic()
        list(model.extractor.compute(photos[32:]))
        rerun = (time.monotonic() - began) / 128 * model.training["captions"]
        steps, seconds = stages(model.folder)["Learning to caption"]
        epoch = seconds / steps * model.training["captions"] / model.captioner.settings.batch
        self.record(job="epoch", by="tuli", seconds=epoch, rerunning_vgg=rerun, times=(rerun + epoch) / epoch)

    def painter(self, job: str) -> None:
        kind, minutes, size, flags = PAINTERS[job]
        folder, prompts = self.empty_folder(job, minutes), self.prompts().read_text().splitlines()
        flags = [*flags, "--painter", kind, "--size", size, "--minutes", minutes, "--captioner", "none"]
        threading.Thread(target=keep_early_weights, args=(folder,), daemon=True).start()
        backbone = ["--backbone", "timm/resnet18.a1_in1k"]
        trained = run("-m", "tuli", "train", self.sets / "flowers", "-o", folder / "model", *flags, *backbone)
        model = tuli.load(folder / "model")

        def scores(name: str) -> dict:
            for path in list(draw(model, prompts, folder / name, seed=0)):
                Image.open(path).resize((size, size), Image.Resampling.BICUBIC).save(path)
            return self.referee("score_pictures.py", "flowers", folder / name)

        self.record(job=job, by="tuli", **cost([trained]), **scores("drawn"), stages=stages(model.folder))
        if job == "canvasgan":
            judged = tuli.score_images(sorted((folder / "drawn").glob("*.png"))[:-100], folder / "drawn")
            self.record(job=job, by="tuli", inception_score=f"{judged['inception_score']:.2f}")
        if size > 64:
            model.painter.sketches_only = True
            self.record(job=job, by="stage I, scaled up", **scores("sketched"))
        elif not flags.count(PROJECTED[1]):
            early = Checkpoints(folder).read("early")
            model.painter.generator.load_state_dict(within("best", early.tensors))
            step = early.facts["position"]["best_step"]
            self.record(job=job, by="early weights", step=step, **scores("early"))


def keep_early_weights(folder: Path) -> None:
    """Copies the first checkpoint after the second of the painter's six reviews."""
    checkpoints = Checkpoints(folder / "model" / "run" / "unfinished" / "checkpoints")
    while True:
        time.sleep(30)
        if (
            (saved := checkpoints.read("stage"))
            and saved.facts["stage"] == 2
            and saved.facts["position"]["done"] > 1 / 3
        ):
            shutil.copy(checkpoints.folder / "stage.safetensors", folder / "early.safetensors")
            return


def stages(model: Path) -> dict:
    """Each stage's steps and seconds."""
    return {line["stage"]: (line["step"], line["seconds"]) for line in read_history(model / "run") if "ended" in line}


def main() -> None:
    options = parse(__doc__, JOBS)
    papers = Papers(options.sets, options.work)
    for job in options.jobs:
        if job == "epoch":
            papers.epoch()
        else:
            (papers.captioner if job in CAPTIONERS else papers.painter)(job)


if __name__ == "__main__":
    main()
