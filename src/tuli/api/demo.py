"""The whole job on a made-up garden, with nothing to download but the backbone."""

import itertools
import shlex
from dataclasses import dataclass
from pathlib import Path

from tuli.api.draw import draw
from tuli.api.garden import COLOURS, Flower, grow_garden, plant
from tuli.api.train import train
from tuli.errors import TuliError
from tuli.files import PathLike
from tuli.model import Caption, Match
from tuli.model.folder import REPORT
from tuli.progress import say

MINUTES, PHOTOS, NEW_PHOTOS = 2.0, 432, 12
QUERIES = ("a blue flower", "লাল ফুল")


@dataclass(frozen=True)
class Demo:
    folder: Path
    truth: dict[Path, Flower]  # the new photos, which the model never saw
    captions: dict[Path, dict[str, Caption]]  # by language
    drawn: dict[Path, str]  # each picture's prompt
    found: dict[str, list[Match]]

    def __str__(self) -> str:
        lines = ["", "Captions for photos that the model never saw:"]
        for path, captions in list(self.captions.items())[:4]:
            lines += [f"  {path}", *(f"    {caption.text}" for caption in captions.values())]
        lines += ["", "Pictures drawn from text:", *(f"  {path}" for path in self.drawn)]
        for query, matches in self.found.items():
            lines += ["", f'The best photos for "{query}":']
            lines += [f"  {match.path} ({' '.join(self.truth[Path(match.path)])})" for match in matches]
        model, drawn = (shlex.quote(str(self.folder / name)) for name in ("model", "drawn"))
        lines += ["", f"Open {self.folder / 'model' / REPORT} in a browser, and look in {self.folder / 'drawn'}."]
        return "\n".join([*lines, f'Then try: tuli draw {model} "a small blue flower" -n 4 -o {drawn}'])


def demo(output: PathLike | None = None, *, minutes: float | None = None, device: str | None = None) -> Demo:
    """Trains on flowers that it paints itself, then captions new ones, draws and searches. It replaces nothing."""
    names = (Path("tuli-demo" if number == 1 else f"tuli-demo-{number}") for number in itertools.count(1))
    folder = Path(output).expanduser() if output else next(name for name in names if not name.exists())
    if taken := [name for name in ("garden", "new-photos", "model", "drawn") if (folder / name).exists()]:
        raise TuliError(f"{folder} already holds {taken[0]}. Choose a new folder with -o.")
    say(f"Painting {PHOTOS} flowers into {folder / 'garden'}, with captions in English and Bangla.")
    data = grow_garden(folder / "garden", PHOTOS)
    model = train(data, folder / "model", minutes=MINUTES if minutes is None else minutes, device=device)

    truth = plant(folder / "new-photos", NEW_PHOTOS, seed=1)
    written = {language: model.caption(truth, language=language) for language in model.languages}
    captions = {path: {language: each[n] for language, each in written.items()} for n, path in enumerate(truth)}
    wanted = zip(COLOURS, itertools.cycle(("round", "pointed", "thin")), itertools.cycle(model.languages))
    prompts = [Flower(colour, shape, "large").captions(language)[0] for colour, shape, language in wanted]
    drawn = dict(zip(draw(model, prompts, folder / "drawn", seed=0), prompts, strict=True))
    found = {query: model.search(query, folder / "new-photos", k=2) for query in QUERIES}
    return Demo(folder, truth, captions, drawn, found)
