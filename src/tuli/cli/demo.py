"""`tuli demo`."""

from pathlib import Path
from typing import Annotated

import typer

from tuli.cli.options import Device, Minutes
from tuli.progress import printable


def demo(
    output: Annotated[
        Path | None, typer.Option("-o", "--output", metavar="DIR", help="A new folder. By default, tuli-demo.")
    ] = None,
    minutes: Minutes = None,
    device: Device = None,
) -> None:
    """Train on a garden of made-up flowers in English and Bangla, then caption, draw and search."""
    from tuli.api.demo import demo

    print(printable(demo(output, minutes=minutes, device=device)))
