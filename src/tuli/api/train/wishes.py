"""The options of `train`, in the form in which a run records them."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Self

from tuli.data import ReadOptions
from tuli.errors import TuliError

_FLAGS = {"settings": "--set", "start": "--from"}
_PATHS = ("backbone", "config", "start", "word_vectors", "images", "exclude")  # may lie elsewhere when a run is resumed


@dataclass(frozen=True)
class Wishes:
    """None means that an option is not given."""

    minutes: float | None = None
    steps: int | None = None
    captioner: str | None = None
    painter: str | None = None
    size: int | None = None
    backbone: str | None = None
    settings: dict[str, str] | None = None
    config: str | None = None
    start: str | None = None
    word_vectors: str | None = None
    hide_words: list[str] | None = None
    seed: int | None = None
    images: str | None = None
    image_column: str | None = None
    caption_column: str | None = None
    exclude: str | None = None
    split: str | None = None

    @property
    def reading(self) -> Any:
        return {name: getattr(self, name) for name in ReadOptions.__annotations__}

    def carrying_on(self, earlier: Self) -> Self:
        """What is not given again is as it was. What is given must be so too."""
        given: dict[str, Any] = {name: value for name, value in asdict(self).items() if value is not None}
        for name, value in given.items():
            was = getattr(earlier, name)
            if value != was and not (name in _PATHS and was and Path(value).name == Path(was).name):
                flag = _FLAGS.get(name, f"--{name.replace('_', '-')}")
                raise TuliError(
                    f"The run was started with {f'no {flag}' if was is None else f'{flag} {_shown(was)}'}, not with "
                    f"{_shown(value)}. To resume it, leave {flag} as it was. To start again, give --overwrite instead."
                )
        return replace(earlier, **given)


def _shown(value: Any) -> str:
    if isinstance(value, dict):
        return " ".join(f"{key}={each}" for key, each in value.items())
    return f"({', '.join(value[:8])})" if isinstance(value, list) else str(value)
