"""Plots quality against minutes from the figures that `compare.py` has kept.

python benchmarks/plot.py WORK docs/quality.svg
"""

import json
import sys
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from tuli.report.plots import STYLE

PANELS = {
    "flickr8k": ("cider", "Flickr8k captions: CIDEr-D"),
    "flickr4k-bn": ("cider", "Bangla captions: CIDEr-D"),
    "flowers": ("fid", "Flowers: FID, lower is better"),
}


def main(work: str, output: str) -> None:
    lines = map(json.loads, Path(work, "figures.jsonl").read_text().splitlines())
    latest = {(line["job"], line["by"], line.get("times")): line for line in lines}.values()
    with matplotlib.rc_context(STYLE):
        figure = Figure((10, 3), layout="constrained")
        for axes, (job, (measure, title)) in zip(figure.subplots(1, len(PANELS)), PANELS.items(), strict=True):
            for by, style in (("tuli", "o-"), ("baseline", "s")):
                runs = [line for line in latest if (line["job"], line["by"]) == (job, by)]
                points = sorted((line["seconds"] / 60, line[measure]) for line in runs)
                axes.plot([x for x, _ in points], [y for _, y in points], style, label=by)
            axes.set(title=title, xlabel="minutes on two cores")
            axes.margins(0.15)
            axes.set_xlim(left=0)
            axes.legend()
        figure.savefig(output, metadata={"Date": None})


if __name__ == "__main__":
    main(*sys.argv[1:]) if len(sys.argv) == 3 else sys.exit(__doc__)
