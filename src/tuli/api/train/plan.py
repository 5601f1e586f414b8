"""What is settled before a run starts, and holds when it is resumed: `run/plan.json` and `run/split.json`."""

import hashlib
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Self

from tuli.api.train.ladder import choose_backbone
from tuli.api.train.recipe import Recipe
from tuli.api.train.wishes import Wishes
from tuli.data.corpus import SPLITS, UNNAMED_LANGUAGE, Corpus, Example, Text
from tuli.errors import TuliError
from tuli.files import read_json, write_json
from tuli.model import split_record
from tuli.model.folder import BACKBONE, RUN
from tuli.progress import counted, say
from tuli.training.batches import evenly
from tuli.training.budget import Budget
from tuli.vision.backbone import Backbone

FILE = "plan.json"
MOST_VALIDATION_PHOTOS = 500


@dataclass(frozen=True)
class Plan:
    """JSON values throughout."""

    wishes: dict[str, Any]
    hidden_words: list[str]  # the earlier model's too
    earlier_languages: list[str]
    data: str  # a digest of the photos and their captions
    splits: split_record.Record
    backbone: dict[str, Any]
    backbone_copy: str | None

    @classmethod
    def make(cls, wishes: Wishes, recipe: Recipe, corpus: Corpus, budget: Budget, device: Any) -> Self:
        known, hidden = dict[str, str](), wishes.hide_words or []
        if start := recipe.start:
            if earlier := cls.read(start.folder / RUN):
                known, hidden = split_record.known_photos(start.folder / RUN) or {}, hidden + earlier.hidden_words
            elif start.training.get("hidden_words") and not hidden:
                raise TuliError(
                    f"{start.folder} was trained to hide some words, and has no list of them. Give --hide-words."
                )
            else:
                say(f"{start.folder} has no record of its photos, so scores cannot leave out those that it has seen.")
        splits = split_record.record_of(corpus, known)
        plan = cls(asdict(wishes), hidden, start.languages if start else [], _digest(corpus), splits, {}, None)
        photos = [example.photo for split in plan.examples(corpus) for example in split]
        if any(each.sees_mirror_images(recipe.settings[role]) for role, each in recipe.classes.items()):
            photos += [photo.mirrored() for photo in photos]
        backbone = choose_backbone(recipe.backbone, photos, budget, recipe.feature_share, device)
        return replace(plan, backbone=backbone.as_dict(), backbone_copy=str(backbone.copy) if backbone.copy else None)

    @classmethod
    def read(cls, run: Path) -> Self | None:
        if not (run / FILE).exists():
            return None
        try:
            return cls(**read_json(run / FILE), splits=read_json(run / split_record.FILE))
        except (OSError, ValueError, TypeError) as error:
            raise TuliError(f"The record in {run} is damaged ({error}).") from error

    def write(self, run: Path) -> None:
        write_json(run / split_record.FILE, self.splits)
        write_json(run / FILE, {name: value for name, value in vars(self).items() if name != "splits"})

    def require_same_data(self, corpus: Corpus) -> None:
        if _digest(corpus) != self.data:
            before = {digest for split in SPLITS for digest in self.splits[split]}
            now = {example.photo.digest.hex() for example in corpus.examples}
            change = f"{counted(len(now - before), 'photo')} new, {len(before - now):,} gone"
            raise TuliError(
                f"The data has changed since the run began: {change if now != before else 'its captions differ'}. "
                "Give the same data to resume, or start again with --overwrite."
            )

    def chosen_backbone(self, wishes: Wishes) -> Backbone:
        """A folder that was given for it may have moved since."""
        folders = [wishes.backbone, wishes.start and Path(wishes.start, BACKBONE), self.backbone_copy]
        present = [Path(each) for each in folders if each and Path(each).is_dir()]
        return Backbone(**self.backbone, copy=[*present, Path(self.backbone_copy)][0] if self.backbone_copy else None)

    def examples(self, corpus: Corpus) -> tuple[list[Example], list[Example]]:
        """Those to train on and those to validate on, as the plan has split and ordered them."""
        examples = {example.photo.digest.hex(): self._in_language(example) for example in corpus.examples}
        train = [examples[digest] for digest in self.splits["train"]]
        unseen = [examples[each] for each in self.splits["validation"] if each not in self.splits[split_record.EARLIER]]
        # Their features cost as much as training photos' do, so a short run takes only as many as it can use.
        most = min(MOST_VALIDATION_PHOTOS, max(len(train) // 20, 120))
        return train, [unseen[index] for index in evenly(len(unseen), most)]

    def languages(self, corpus: Corpus) -> list[str]:
        """Those that are trained on, in the order given, and then those that only the earlier model was."""
        taught = {caption.language for example in self.examples(corpus)[0] for caption in example.captions}
        ours = [each for each in map(self._spoken, corpus.languages) if each in taught]
        # An unnamed language is taken to be among those that now have names.
        return list(dict.fromkeys([*ours, *(each for each in self.earlier_languages if each != UNNAMED_LANGUAGE)]))

    def _spoken(self, language: str) -> str:
        known = {each.lower(): each for each in self.earlier_languages}
        if language == UNNAMED_LANGUAGE and known and language not in known:
            if len(known) > 1:
                names = self.earlier_languages
                raise TuliError(
                    f"The model has the languages {', '.join(names)}. Name the data's, as in {names[0]}=DATA."
                )
            return self.earlier_languages[0]
        return known.get(language.lower(), language)

    def _in_language(self, example: Example) -> Example:
        if not self.earlier_languages:
            return example
        return replace(example, captions=tuple(Text(text, self._spoken(each)) for text, each in example.captions))


def _digest(corpus: Corpus) -> str:
    digest = hashlib.sha256()
    for example in sorted(corpus.examples, key=lambda example: example.photo.digest):
        digest.update(example.photo.digest + ascii([tuple(caption) for caption in example.captions]).encode())
    return digest.hexdigest()
