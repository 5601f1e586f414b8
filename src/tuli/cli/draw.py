"""`tuli draw`."""

from pathlib import Path
from typing import Annotated

import typer

from tuli.cli.imports import import_quickly
from tuli.cli.options import Device, ModelFolder
from tuli.cli.output import print_row


def draw(
    model: ModelFolder,
    output: Annotated[Path, typer.Option("-o", "--output", metavar="DIR", help="The folder for the PNG files.")],
    text: Annotated[str | None, typer.Argument(metavar="TEXT", help="What to draw.")] = None,
    prompts: Annotated[Path | None, typer.Option(metavar="FILE", help="Prompts, one a line.")] = None,
    n: Annotated[int, typer.Option("-n", metavar="N", min=1, help="Pictures for each prompt.")] = 1,
    seed: Annotated[int | None, typer.Option(metavar="N", help="The same seed draws the same pictures.")] = None,
    guidance: Annotated[
        float | None, typer.Option(metavar="G", min=0, max=20, help="Higher follows the text more, with less variety.")
    ] = None,
    explain: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Show CanvasGAN's steps or StackGAN's stages.")
    ] = None,
    device: Device = None,
) -> None:
    """Draw pictures from text. Prints the path of each."""
    from tuli.cli.texts import texts

    wanted = texts(text, prompts, "TEXT or --prompts FILE")
    import_quickly("tuli.api.draw")
    from tuli.api.draw import draw
    from tuli.model import load

    for path in draw(load(model, device=device), wanted, output, n, seed=seed, guidance=guidance, explain=explain):
        print_row(path)
