"""The scores of several models on the same photos, beside baselines and their differences."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

from tuli.data.corpus import with_language
from tuli.metrics.intervals import Estimate
from tuli.metrics.measures import MEASURES


@dataclass(frozen=True)
class Column:
    name: str
    kind: Literal["model", "baseline", "difference"]
    scores: dict[str, Estimate]


@dataclass
class Table:
    part: Literal["captions", "pictures", "search"]
    language: str
    signature: str = ""
    scored: list[Column] = field(default_factory=list)

    @property
    def title(self) -> str:
        return with_language(self.part.title(), self.language)

    @property
    def measures(self) -> list[str]:
        return list(dict.fromkeys(name for column in self.scored for name in column.scores))

    @property
    def columns(self) -> list[Column]:
        """The models, each later model less the first, and the baselines."""
        first, *others = models = [column for column in self.scored if column.kind == "model"]
        differences = [
            Column(f"{one.name} - {first.name}", "difference", {k: v - first.scores[k] for k, v in one.scores.items()})
            for one in others
        ]
        return [*models, *differences, *(column for column in self.scored if column.kind == "baseline")]

    def records(self) -> Iterator[dict[str, Any]]:
        for column in self.columns:
            yield {
                **{"part": self.part, "language": self.language, "name": column.name, "kind": column.kind},
                **{name: score.value for name, score in column.scores.items()},
                "intervals": {name: score.interval for name, score in column.scores.items()},
                "signature": self.signature,
            }

    def cells(self) -> list[list[str]]:
        """A heading, then a row for each measure. A star marks a difference whose interval leaves out 0."""

        def cell(column: Column, name: str) -> str:
            score = column.scores.get(name)
            return f"{score}{' *' * (column.kind == 'difference' and score.is_clear)}" if score else ""

        columns = self.columns
        rows = ([MEASURES[name].title, *(cell(column, name) for column in columns)] for name in self.measures)
        return [[self.title, *(column.name for column in columns)], *rows]

    def __str__(self) -> str:
        rows = self.cells()
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = ("   ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in rows)
        return "\n".join([*lines, self.signature])
