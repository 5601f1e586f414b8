"""The web studio. It has no logic of its own, and calls the same functions as the commands."""

from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from tuli.errors import TuliError
from tuli.files import PathLike

if TYPE_CHECKING:
    from tuli.model import Model


def serve(
    model: "Model | PathLike",
    photos: PathLike | None = None,
    *,
    port: int | None = None,
    reviews: PathLike | None = None,
    device: str | None = None,
) -> None:
    """Serves the studio on loopback until it is interrupted. `photos` is a folder to search and to review."""
    if not find_spec("gradio"):
        raise TuliError('The studio needs one more library: pip install "tuli[studio]"')
    from tuli.model import Model, load
    from tuli.studio.desk import Desk
    from tuli.studio.server import listen, run

    with listen(port) as socket:
        model = model if isinstance(model, Model) else load(model, device=device)
        folder, file = (Path(each).expanduser() if each else None for each in (photos, reviews))
        run(Desk.of(model, folder, file), socket)
