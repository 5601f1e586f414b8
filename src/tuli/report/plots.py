"""Learning curves, and scores with their intervals."""

import io
import math
import warnings
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from tuli.metrics.measures import MEASURES
from tuli.metrics.table import Table

# Text stays text in an SVG, so that the browser shapes it; and a name with `$` in it is no formula.
STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "text.parse_math": False,
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
}
HEADLINES = {"captions": "cider", "pictures": "fid", "search": "caption_to_photo_r1"}

Series = dict[str, list[tuple[int, float]]]


class Plot(NamedTuple):
    title: str
    figure: Figure

    def file(self, kind: str = "svg") -> bytes:
        file = io.BytesIO()
        with matplotlib.rc_context(STYLE), warnings.catch_warnings(action="ignore"):  # of glyphs that a font lacks
            self.figure.savefig(file, format=kind)
        return file.getvalue()


def learning_curves(stage: str, lines: list[dict[str, Any]]) -> Iterator[Plot]:
    """Each term of one stage's loss, and its perplexity where it has one."""
    series: Series = defaultdict(list)
    for line in lines:
        for name, value in line.get("train", {}).items():
            series["training" if name == "loss" else name].append((line["step"], value))
        if "loss" in line.get("validation", {}):
            series["validation"].append((line["step"], line["validation"]["loss"]))
    yield _curves(f"{stage}: loss", series)
    if any("perplexity" in line.get("validation", {}) for line in lines):
        raised = {name: [(step, math.exp(loss)) for step, loss in points] for name, points in series.items()}
        yield _curves(f"{stage}: perplexity", raised, top=3 * raised["validation"][-1][1])


@matplotlib.rc_context(STYLE)
def headline(table: Table) -> Plot:
    measure, columns = HEADLINES[table.part], table.scored
    title = f"{table.title}: {MEASURES[measure].title}"
    figure, axes = _blank(title, left=0.42)
    for place, column in enumerate(columns):
        score = column.scores[measure]
        axes.barh(place, score.value, 0.6, color="C0" if column.kind == "model" else "0.75")
        axes.plot(score.interval, (place, place), "k|-")
    axes.set_yticks(
        range(len(columns)), [column.name if len(column.name) < 24 else f"…{column.name[-21:]}" for column in columns]
    )
    axes.set(
        xlabel=f"{'lower' if MEASURES[measure].lower_is_better else 'higher'} is better",
        ylim=(len(columns) - 0.3, -0.7),
    )
    return Plot(title, figure)


@matplotlib.rc_context(STYLE)
def _curves(title: str, series: Series, top: float = math.inf) -> Plot:
    figure, axes = _blank(title, left=0.14)
    for name, points in series.items():
        axes.plot(*zip(*points, strict=True), label=name, marker="o" if len(points) < 10 else None, markersize=3)
    axes.set_xlabel("step")
    if top < axes.get_ylim()[1]:  # the first steps would flatten the rest
        axes.set_ylim(0, top)
    axes.legend(loc="upper right")
    return Plot(title, figure)


def _blank(title: str, left: float) -> tuple[Figure, Axes]:
    figure = Figure((4.2, 2.8))
    axes = figure.add_axes((left, 0.17, 0.96 - left, 0.72))
    axes.locator_params(nbins=5)
    figure.suptitle(title, fontsize=10)
    return figure, axes
