"""The models that know one language, and the photos that are captioned in it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

from tuli.data.corpus import UNNAMED_LANGUAGE, Example
from tuli.errors import TuliError
from tuli.metrics.intervals import Resampling
from tuli.model import Model
from tuli.progress import say
from tuli.report.findings import Findings
from tuli.training.part import Sample


@dataclass(frozen=True)
class Contest:
    language: str
    entrants: list[tuple[Findings, str]]  # each with its own name for the language
    train: list[Example]  # may be empty
    test: list[Example]

    @classmethod
    def of(cls, language: str, entrants: list[Findings], train: list[Example], test: list[Example]) -> Self | None:
        able = [(each, spoken) for each in entrants if (spoken := _spoken(each.model, language))]
        train, test = ([each for each in split if each.texts(language)] for split in (train, test))
        return cls(language, able, train, test) if able and len(test) > 1 else None

    @cached_property
    def resampling(self) -> Resampling:
        return Resampling(len(self.test))

    @cached_property
    def references(self) -> list[list[str]]:
        return [example.texts(self.language) for example in self.test]

    def seen_by(self, model: Model) -> Sample:
        return Sample(self.test, model.extractor.features([example.photo for example in self.test]))


def _spoken(model: Model, language: str) -> str | None:
    if found := next((each for each in model.languages if each.lower() == language.lower()), None):
        return found
    if len(model.languages) == 1 and UNNAMED_LANGUAGE in (language, *model.languages):
        return model.languages[0]
    if language == UNNAMED_LANGUAGE:
        raise TuliError(
            f"{model.folder} has the languages {', '.join(model.languages)}. "
            f"Name the data's, as in --data {model.languages[0]}=DATA."
        )
    say(f"{model.folder} has no language {language!r}, and is not scored in it.")
    return None
