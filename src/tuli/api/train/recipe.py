"""The parts that a user asked `train` for, checked before any time is spent."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from tuli.api.train.wishes import Wishes
from tuli.errors import TuliError
from tuli.model import Model, load
from tuli.model.folder import CONFIG
from tuli.model.kinds import TABLES, Kind, choosable, chosen_settings, class_of
from tuli.model.model import SEEDS
from tuli.painters.base import Painter
from tuli.text.words import finder
from tuli.training.part import PAPER, Material, Part
from tuli.vision.backbone import Backbone

FULL_GRID = 14  # VGG's last map, which a paper's preset does not average down


@dataclass(frozen=True)
class Recipe:
    classes: dict[str, type[Part]]  # by role
    settings: dict[str, dict[str, Any]]  # by role: those that the user chose
    backbone: Backbone | str | None  # a name leaves the resolution to the budget
    start: Model | None  # the model that is trained further

    @classmethod
    def of(cls, wishes: Wishes, own: Mapping[str, Any]) -> Self:
        """What is given wins over what the earlier model has, and that over the defaults."""
        if wishes.start and wishes.config:
            raise TuliError("Give --from or --config, not both: --from brings its model's settings along.")
        if not 0 <= (wishes.seed or 0) < SEEDS:
            raise TuliError(f"--seed must be from 0 to {SEEDS - 1}, not {wishes.seed}.")
        source = wishes.start or (wishes.config and wishes.config.removesuffix(CONFIG))
        earlier = None if source is None else load(source or ".", device="cpu", **own)
        kinds: dict[str, Kind] = {"captioner": wishes.captioner, "painter": wishes.painter, **own}
        classes, inherited, given = {}, dict[str, Any](), wishes.settings or {}
        for role in TABLES:
            part = getattr(earlier, role, None)
            usual = "default" if earlier is None else type(part) if part else "none"
            if found := class_of(role, kinds.get(role) or usual):
                classes[role] = found
                preset = getattr(getattr(part, "settings", None), "preset", "")
                if type(part) is found and given.get(f"{role}.preset", preset).lower() == preset:
                    inherited |= {f"{role}.{key}": getattr(part.settings, key) for key in choosable(found)}
        chosen = chosen_settings(classes, inherited | given)
        if (drawing := classes.get("painter")) and issubclass(drawing, Painter):
            chosen["painter"] |= {} if wishes.size is None else {"size": wishes.size}
            if chosen["painter"].get("size", drawing.sizes[0]) not in drawing.sizes:
                raise TuliError(f"This painter draws at --size {' or '.join(map(str, drawing.sizes))} only.")
        if wishes.word_vectors:
            if not any(each.takes_word_vectors for each in classes.values()):
                takers = [name for table in TABLES.values() for name, each in table.items() if each.takes_word_vectors]
                raise TuliError(f"None of these parts takes --word-vectors. Those that do are: {', '.join(takers)}.")
            if not Path(wishes.word_vectors).is_file():
                raise TuliError(f"{wishes.word_vectors}: no such file")
        recipe = cls(classes, chosen, None, earlier if wishes.start else None)
        return replace(recipe, backbone=recipe._backbone(wishes.backbone, earlier))

    @property
    def feature_share(self) -> float:
        """The most of the budget that the backbone may take. Captions gain much from it, and pictures little."""
        if "painter" not in self.classes:
            return 0.7
        return 0.3 if "captioner" in self.classes else 0.1

    @property
    def follows_a_paper(self) -> bool:
        return any(each.get("preset") == PAPER for each in self.settings.values())

    def parts(self, material: Material) -> dict[str, Part]:
        parts = {}
        whole, shares = material.effort, self._shares()
        for role, cls in self.classes.items():
            material = replace(material, effort=whole * shares.get(role, 1))
            if (old := getattr(self.start, role, None)) is None or type(old) is not cls:
                parts[role] = cls.create(material, **self.settings[role])
            else:
                _require_same_shapes(role, old, new := cls.create_like(old, material, **self.settings[role]))
                parts[role] = new.starting_from(old)
        if self.start and self.start.captioner and "captioner" in parts:
            hidden = finder(material.hidden_words)
            if known := [word for word in self.start.captioner.vocabulary.tokens if hidden.fullmatch(word)]:
                raise TuliError(f'{self.start.folder} has learnt to write "{known[0]}". To hide it, leave out --from.')
        return parts

    def _shares(self) -> dict[str, float]:
        """Of the effort, by role. A captioner has soon had enough, but a painter misses all time that others take."""
        if "painter" not in self.classes:
            return {}
        if "captioner" not in self.classes:
            return {"embedding": 0.2}
        return {"embedding": 0.5, "captioner": 1 / 3, "painter": 2 / 3}

    def _backbone(self, given: str | None, earlier: Model | None) -> Backbone | str | None:
        if self.start:
            if given and Backbone.named(given).name != self.start.backbone.name:
                raise TuliError(
                    f"{self.start.folder} has learnt from {self.start.backbone.name}. Leave out --backbone."
                )
            return self.start.backbone
        if earlier and not given and type(earlier.captioner) is self.classes.get("captioner", type(None)):
            return earlier.backbone
        name = given or next((each.backbone for each in self.classes.values() if each.backbone), None)
        if name and self.settings.get("captioner", {}).get("preset") == PAPER:
            return replace(Backbone.named(name), grid=FULL_GRID)
        return name


def _require_same_shapes(role: str, old: Part, new: Part) -> None:
    changed = {key: getattr(new.settings, key) for key in choosable(type(old))}
    changed = {key: value for key, value in changed.items() if value != getattr(old.settings, key)}
    if changed:
        resized = type(old)(replace(old.settings, **changed), old.vocabulary).state_dict()
        if any(name in resized and resized[name].shape != value.shape for name, value in old.state_dict().items()):
            names = ", ".join(f"{role}.{key}" for key in changed)
            raise TuliError(f"--from keeps the sizes of its model's networks, which these would change: {names}.")
