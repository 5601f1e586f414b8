"""Reading anyone's captions, and finding the reference that each one speaks of."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from tuli.data import Reference
from tuli.data.entries import Entry
from tuli.data.readers import find_sources
from tuli.data.sites import locate
from tuli.data.tree import File, Tree
from tuli.errors import TuliError
from tuli.files import PathLike, from_spreadsheet


def read_predictions(path: PathLike) -> list[Entry]:
    """A file in any layout that DATA may have, or a folder of sidecars. An empty caption is kept, to score 0."""
    (site,) = locate(path, {}, need_photos=False)
    sources, problems = find_sources(site)
    if problems := problems + [problem for source in sources for problem in source.problems]:
        raise TuliError(f"{problems[0].where}: {problems[0].message}.")
    return [entry for source in sources for entry in source.entries]


def pair_up(predictions: Sequence[Entry], references: Sequence[Reference]) -> tuple[dict[int, str], list[str]]:
    """The caption for each reference that has one, by its number; and the names that are no reference's."""
    names = _Names(references)
    claims, strangers = defaultdict(list), []
    for entry in predictions:
        numbers, closeness = names.find(entry.name)
        if len(numbers) > 1:
            first, second = (references[number].place for number in numbers[:2])
            raise TuliError(f"{entry.where}: {entry.name} may be {first} or {second}. Write its folder and suffix too.")
        if numbers:
            claims[numbers[0]].append((closeness, entry))
        else:
            strangers.append(entry.name or entry.where)
    captions = {}
    for number, claimed in claims.items():
        # `cats/1.jpg` may mean a lone `1.jpg`, unless another row names that photo better.
        best = max(closeness for closeness, _ in claimed)
        entry, *rivals = (entry for closeness, entry in claimed if closeness == best)
        strangers += [entry.name for closeness, entry in claimed if closeness < best]
        if rival := next((other for other in rivals if other.caption != entry.caption), None):
            raise TuliError(
                f"{rival.where}: {rival.name} gives {references[number].name} a second caption, after {entry.name} "
                f"at {entry.where}. Give one caption for each photo, under a name that tells it from the others."
            )
        captions[number] = entry.caption
    return captions, list(dict.fromkeys(strangers))


class _Names:
    """Finds references as photos are found: by the end of their path, in any letter case, with or without suffix."""

    def __init__(self, references: Sequence[Reference]) -> None:
        self._by_id, self._by_place = defaultdict(list), defaultdict(list)
        for number, reference in enumerate(references):
            self._by_id[reference.key].append(number)
            self._by_place[_relative(reference.place)].append(number)
        self._tree = Tree("", Path(), [File(place, Path(), place) for place in self._by_place])

    def find(self, name: str) -> tuple[list[int], int]:
        """The references that a name may mean, and how closely."""
        if name and name in self._by_id:
            return self._by_id[name], 0
        files, closeness = self._tree.find(_relative(from_spreadsheet(name)))
        return [number for file in files for number in self._by_place[file.place]], closeness


def _relative(name: str) -> str:
    """Without a root, for which a tree would look on the disk."""
    return re.sub(r"^(?:[A-Za-z]:/|\.{0,2}/)+", "", name.replace("\\", "/"))
