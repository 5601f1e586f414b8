"""`tuli serve`."""

from pathlib import Path
from typing import Annotated

import typer

from tuli.cli.options import Device, ModelFolder


def serve(
    model: ModelFolder,
    photos: Annotated[Path | None, typer.Option(metavar="DIR", help="A folder to search and to review.")] = None,
    port: Annotated[int | None, typer.Option(metavar="N", min=0, max=65535, help="By default 7860, if free.")] = None,
    reviews: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Where decisions go. By default, reviewed.csv in DIR.")
    ] = None,
    device: Device = None,
) -> None:
    """Caption, draw, search and review in your browser. Only this machine can reach the page."""
    from tuli.studio import serve

    serve(model, photos, port=port, reviews=reviews, device=device)
