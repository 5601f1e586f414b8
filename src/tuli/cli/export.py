"""`tuli export`."""

from pathlib import Path
from typing import Annotated

import typer

from tuli.cli.options import ModelFolder, flag
from tuli.progress import say


def export(
    model: ModelFolder,
    output: Annotated[Path, typer.Option("-o", "--output", metavar="DIR", help="A new folder.")],
    without: Annotated[
        list[str] | None, typer.Option(metavar="PART", help="Leave out the captioner or painter.")
    ] = None,
    onnx: Annotated[bool, flag("--onnx", "Add ONNX graphs, and an example that runs them.")] = False,
) -> None:
    """Make a copy to share, which works offline and holds no photo or path."""
    from tuli.api.export import export

    folder = export(model, output, without=without or (), onnx=onnx)
    say(f"The copy is in {folder}. It keeps the words of your captions, names too: read {folder / 'README.md'} first.")
