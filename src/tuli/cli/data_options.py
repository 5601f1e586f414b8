"""The argument and options of every command that reads DATA."""

from pathlib import Path
from typing import Annotated

import typer

PANEL = "Reading the data"

DataArgument = Annotated[
    list[str],
    typer.Argument(
        metavar="DATA",
        help="A folder, a captions file, a zip or an hf://datasets address. Name languages so: en=one bn=other.",
        show_default=False,
    ),
]
Images = Annotated[
    Path | None,
    typer.Option(
        "--images", metavar="DIR", help="Where the photos are, if not with the captions.", rich_help_panel=PANEL
    ),
]
ImageColumn = Annotated[
    str | None,
    typer.Option(
        "--image-column", metavar="NAME", help="The column of photos, by name or number.", rich_help_panel=PANEL
    ),
]
CaptionColumn = Annotated[
    str | None,
    typer.Option(
        "--caption-column",
        metavar="NAME",
        help="The column of captions, by name or number. Put commas between several.",
        rich_help_panel=PANEL,
    ),
]
Exclude = Annotated[
    Path | None,
    typer.Option("--exclude", metavar="FILE", help="Photos to leave out, one a line.", rich_help_panel=PANEL),
]
SplitShares = Annotated[
    str | None,
    typer.Option(
        "--split",
        metavar="80/10/10",
        help="Shares for training, validation and test, where the data gives no splits.",
        rich_help_panel=PANEL,
    ),
]
