"""Trains a Flickr8k model further on 300 Bangla photos, and trains in two processes beside one.

python benchmarks/going_on.py SETS WORK [from] [processes]

Features come from the usual cache. The referee scores every model on the test photos.
"""

import os
import subprocess
import sys
from pathlib import Path

from compare import Comparison, parse, run
from papers import stages

from tuli.data import read_corpus
from tuli.files import csv_row

NEW_PHOTOS = 300


class GoingOn(Comparison):
    def train(self, name: str, *arguments: object) -> Path:
        run("-m", "tuli", "train", *arguments, "-o", self.work / name, "--painter", "none", "--overwrite")
        return self.work / name

    def cider(self, model: Path, data: str, *flags: str) -> float:
        photos = [example.photo.name for example in read_corpus(self.sets / data).split("test")]
        (written := model.with_suffix(".csv")).unlink(missing_ok=True)
        run("-m", "tuli", "caption", model, *photos, "-o", written, *flags)
        return self.referee("score_captions.py", data, written)["cider"]

    def further(self) -> None:
        few = read_corpus(self.sets / "flickr4k-bn").split("train")[:NEW_PHOTOS]
        rows = [(example.photo.name, text) for example in few for text, _ in example.captions]
        (new := self.work / "few" / "bangla.csv").parent.mkdir(exist_ok=True)
        new.write_text("image,caption\n" + "".join(map(csv_row, rows)), "utf-8")
        english, bangla = f"en={self.sets / 'flickr8k'}", [f"bn={new}", "--split", "100/0/0"]
        first = self.train("english", english, "--minutes", 4)
        self.record(job="from", by="the English model", english=self.cider(first, "flickr8k"))
        for name, flags in (("from-nothing", ["--config", first]), ("from-english", ["--from", first])):
            model = self.train(name, *bangla, *flags, "--minutes", 1)
            self.record(job="from", by=name, bangla=self.cider(model, "flickr4k-bn"), stages=stages(model))
        both = self.train("with-both", english, *bangla, "--from", first, "--minutes", 2)
        scores = {
            "english": self.cider(both, "flickr8k"),
            "bangla": self.cider(both, "flickr4k-bn", "--language", "bn"),
        }
        self.record(job="from", by="with-both", **scores)

    def processes(self) -> None:
        """The same steps in one process on two cores, and in two nodes on loopback with a core each."""
        flags = [self.sets / "flickr4k-bn", "--steps", 200]
        one, two = self.train("one", *flags), self.work / "two"
        launch = ["-m", "torch.distributed.run", "--nnodes=2", "--master-addr=127.0.0.1", "--master-port=29517"]
        job = ["-m", "tuli", "train", *flags, "-o", two, "--painter", "none", "--overwrite"]
        environment = os.environ | {"OMP_NUM_THREADS": "1"}
        commands = ([sys.executable, *launch, f"--node-rank={rank}", *map(str, job)] for rank in range(2))
        nodes = [subprocess.Popen(command, env=environment) for command in commands]
        if [node.wait() for node in nodes] != [0, 0]:
            sys.exit("a node failed")
        for model in (one, two):
            self.record(job="processes", by=model.name, cider=self.cider(model, "flickr4k-bn"), stages=stages(model))


def main() -> None:
    options = parse(__doc__, ("from", "processes"))
    bench = GoingOn(options.sets, options.work)
    for job in options.jobs:
        {"from": bench.further, "processes": bench.processes}[job]()


if __name__ == "__main__":
    main()
