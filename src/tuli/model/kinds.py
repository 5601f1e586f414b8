"""The class that a part's name stands for, and the settings that a user may choose for it."""

from collections.abc import Mapping
from dataclasses import Field, fields
from typing import Any

from tuli.captioners import CAPTIONERS
from tuli.embedding import Embedding
from tuli.errors import TuliError
from tuli.painters import PAINTERS
from tuli.training.part import Part

# In the order in which they are trained.
TABLES: dict[str, Mapping[str, type[Part]]] = {
    "embedding": {"default": Embedding},
    "captioner": CAPTIONERS,
    "painter": PAINTERS,
}
OWN = "own:"  # before the name of a user's own class
_TRUTHS = {"true": True, "false": False, "yes": True, "no": False, "1": True, "0": False}

Kind = str | type[Part] | None


def class_of(role: str, kind: Kind) -> type[Part] | None:
    if not isinstance(kind, str):
        return kind
    if kind.lower() != "none" and kind.lower() not in TABLES[role]:
        raise TuliError(f"There is no {role} {kind!r}. Choose from: {', '.join(TABLES[role])}, none.")
    return TABLES[role].get(kind.lower())


def name_of(role: str, cls: type[Part] | None) -> str:
    names = {each: name for name, each in TABLES[role].items()}
    return names.get(cls, OWN + cls.__qualname__) if cls else "none"


def choosable(cls: type[Part]) -> dict[str, Field[Any]]:
    """The settings that are not learnt from the data."""
    return {each.name: each for each in fields(cls.Settings) if not each.metadata.get("learnt")}


def chosen_settings(classes: Mapping[str, type[Part]], given: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    """{"painter.width": "32"} -> {"painter": {"width": 32}}, for every role."""
    known = {f"{role}.{key}": field for role, cls in classes.items() for key, field in choosable(cls).items()}
    chosen: dict[str, dict[str, Any]] = {role: {} for role in classes}
    for name, value in given.items():
        if name not in known:
            raise TuliError(f"There is no setting {name!r}. The settings are: {', '.join(known)}.")
        role, key = name.split(".")
        chosen[role][key] = _like(known[name], name, value)
    return chosen


def _like(field: Field[Any], name: str, value: Any) -> Any:
    default, word = field.default, str(value).strip().lower()
    if isinstance(default, bool) or "choices" in field.metadata:
        choices = _TRUTHS if isinstance(default, bool) else {each: each for each in field.metadata["choices"]}
        if word not in choices:
            raise TuliError(
                f"{name} must be {' or '.join(list(choices)[:2] if choices is _TRUTHS else choices)}, not {value!r}."
            )
        return choices[word]
    if not isinstance(default, int | float):
        return value
    try:
        number = type(default)(str(value))
    except ValueError:
        number = -1
    whole, below = isinstance(default, int), 1 if name.endswith(("dropout", "smoothing")) else float("inf")
    if not whole <= number < below:
        wanted = "a whole number from 1" if whole else "a number from 0" + " to below 1" * (below == 1)
        raise TuliError(f"{name} must be {wanted}, not {value!r}.")
    return number
