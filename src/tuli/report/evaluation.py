"""What `eval` found, as text, JSON, a page, and the files that a thesis needs."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from tuli.errors import TuliError
from tuli.files import as_bytes, csv_row, read_json, spreadsheet_text, write_json
from tuli.metrics.measures import MEASURES
from tuli.metrics.table import Table
from tuli.progress import counted
from tuli.report.findings import Findings, machine
from tuli.report.pages import render, write_page
from tuli.report.plots import Plot, headline
from tuli.text.words import slug
from tuli.training.batches import evenly

PAGE, RECORD, SCORES, LATEX, PHOTOS, PLOTS = (
    "report.html",
    "scores.json",
    "scores.csv",
    "scores.tex",
    "photos.csv",
    "plots",
)
GALLERY_ROWS = 12
_LATEX = {ord(mark): rf"\{mark}" for mark in "&%$#_{}"} | {
    ord(mark): rf"\text{name}{{}}"
    for mark, name in zip("\\~^<>|", ("backslash", "asciitilde", "asciicircum", "less", "greater", "bar"), strict=True)
}


def check_output(folder: Path) -> list[Path]:
    """The files of an earlier evaluation, which alone may be replaced."""
    if folder.exists() and not folder.is_dir():
        raise TuliError(f"{folder} is a file. Choose a folder for -o.")
    try:
        ours = {*read_json(folder / RECORD)["written_by_tuli"], RECORD}
    except OSError, ValueError, KeyError, TypeError:
        ours = set()
    paths = [*(folder / name for name in (PAGE, RECORD, SCORES, LATEX, PHOTOS)), *folder.glob(f"{PLOTS}/*")]
    present = [path for path in paths if path.exists()]
    if foreign := [path for path in present if path.relative_to(folder).as_posix() not in ours]:
        raise TuliError(f"{foreign[0]} exists, and `tuli eval` did not write it. Choose another -o.")
    return present


@dataclass(repr=False)
class Evaluation:
    """Printing gives the tables, and `as_dict` gives every figure."""

    models: list[Findings]
    tables: list[Table]
    photos: int
    left_out: list[str]  # test photos that a model has learnt from

    @cached_property
    def differing_settings(self) -> dict[str, list[Any]]:
        """Each model's value, of the settings in which they differ."""
        keys = dict.fromkeys(key for each in self.models for key in each.settings)
        values = {key: [each.settings.get(key) for each in self.models] for key in keys}
        parts_differ = tuple(f"{role}." for role in ("captioner", "painter") if len(set(values[role])) > 1)
        return {k: v for k, v in values.items() if len(set(map(json.dumps, v))) > 1 and not k.startswith(parts_differ)}

    @cached_property
    def plots(self) -> list[Plot]:
        return list(map(headline, self.tables))

    @property
    def galleries(self) -> Iterator[tuple[list[str], list[tuple[str, list[Any]]]]]:
        """For each set of prompts: the painters' names, and rows of a prompt, its pictures and its real photo."""
        alike = defaultdict(list)
        for findings in self.models:
            for sketches in findings.sketches:
                alike[tuple(sketches.prompts)].append((findings.name, sketches))
        for prompts, drawn in alike.items():
            columns = [*(sketches.pictures for _, sketches in drawn), drawn[0][1].real]
            rows = [(prompts[at], [column[at] for column in columns]) for at in evenly(len(prompts), GALLERY_ROWS)]
            yield [name for name, _ in drawn], rows

    @property
    def summary(self) -> str:
        left_out = f", leaving out {len(self.left_out):,} that a model has learnt from" if self.left_out else ""
        star = " A star marks a difference that is beyond chance." if len(self.models) > 1 else ""
        return f"Scored on {counted(self.photos, 'test photo')}{left_out}. Brackets hold 95% intervals.{star}"

    def __repr__(self) -> str:
        differing = [f"  {key}: {', '.join(map(str, values))}" for key, values in self.differing_settings.items()]
        settings = ["\n".join(["The models differ in:", *differing])] if differing else []
        remarks = [f"{each.name}: {remark}" for each in self.models for remark in each.remarks]
        return "\n\n".join([*map(str, self.tables), *settings, *remarks, self.summary])

    def _repr_html_(self) -> str:
        return render("scores.html", evaluation=self, models=self.models, measures=MEASURES)

    def as_dict(self) -> dict[str, Any]:
        return {
            "models": [each.name for each in self.models],
            "photos": self.photos,
            "left_out": len(self.left_out),
            "left_out_photos": self.left_out,
            "results": [record for table in self.tables for record in table.records()],
            "differing_settings": self.differing_settings,
            "remarks": {each.name: each.remarks for each in self.models if each.remarks},
        }

    def write(self, folder: Path) -> Path:
        """Writes the page, tables and plots, and gives the page's path."""
        files = {SCORES: _csv(self._score_rows()), LATEX: "\n".join(map(_latex, self.tables)).encode(errors="replace")}
        if any(each.trials for each in self.models):
            files[PHOTOS] = _csv(self._photo_rows())
        named = [("", self.plots), *((f"{n} {each.name[:30]} ", each.plots) for n, each in enumerate(self.models, 1))]
        for prefix, plots in named:
            for plot in plots:
                files |= {
                    f"{PLOTS}/{slug(prefix + plot.title, 200)}.{kind}": plot.file(kind) for kind in ("svg", "pdf")
                }
        for path in check_output(folder):
            path.unlink()
        write_json(folder / RECORD, self.as_dict() | {"written_by_tuli": [PAGE, *files]})
        (folder / PLOTS).mkdir(exist_ok=True)
        for name, content in files.items():
            (folder / name).write_bytes(content)
        values = {"models": self.models, "evaluation": self, "measures": MEASURES, "machine": machine()}
        write_page(folder / PAGE, "report.html", split="test", **values)
        return folder / PAGE

    def _score_rows(self) -> Iterator[list[Any]]:
        yield ["part", "language", "name", "kind", "measure", "value", "low", "high", "signature"]
        for table in self.tables:
            for column in table.columns:
                for measure, score in column.scores.items():
                    labels = table.part, table.language, column.name, column.kind, measure
                    yield [*labels, score.value, *score.interval, table.signature]

    def _photo_rows(self) -> Iterator[list[Any]]:
        yield ["model", "language", "image", "caption", "confidence", "cider", "rouge_l"]
        for findings in self.models:
            for trial in findings.trials:
                for one, rouge in zip(findings.captioned(trial), trial.comparison.rouge_l, strict=True):
                    yield [findings.name, trial.language, one.photo.name, one.text, one.confidence, one.cider, rouge]


def _csv(rows: Iterable[list[Any]]) -> bytes:
    cells = ((spreadsheet_text(cell) if isinstance(cell, str) else round(cell, 4) for cell in row) for row in rows)
    return as_bytes("\ufeff" + "".join(map(csv_row, cells)))


def _latex(table: Table) -> str:
    """For the booktabs package."""
    cells = table.cells()
    heading, *rows = (" & ".join(" ".join(cell.split()).translate(_LATEX) for cell in row) + r" \\" for row in cells)
    begin = rf"\begin{{tabular}}{{l{'r' * (len(cells[0]) - 1)}}}"
    lines = [f"% {table.signature}", begin, r"\toprule", heading, r"\midrule", *rows, r"\bottomrule", r"\end{tabular}"]
    return "\n".join(lines) + "\n"
