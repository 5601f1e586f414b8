"""`tuli caption`."""

from pathlib import Path
from typing import Annotated

import typer

from tuli.cli.data_options import CaptionColumn, Exclude, ImageColumn, Images
from tuli.cli.imports import import_quickly
from tuli.cli.options import Device, ModelFolder, flag
from tuli.cli.output import print_row


def caption(
    model: ModelFolder,
    paths: Annotated[list[Path] | None, typer.Argument(metavar="PATH", help="Photos, or folders of them.")] = None,
    output: Annotated[
        Path | None, typer.Option("-o", "--output", metavar="FILE", help="Also write a .csv or .jsonl file.")
    ] = None,
    sidecars: Annotated[bool, flag("--sidecars", "Also write a .txt file beside each photo that has none.")] = False,
    language: Annotated[str | None, typer.Option(metavar="L", help="One of the model's languages.")] = None,
    beam: Annotated[int | None, typer.Option(metavar="N", help="How many captions to weigh for each photo.")] = None,
    explain: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Show where the model looked for each word.")
    ] = None,
    missing_from: Annotated[
        list[str] | None, typer.Option(metavar="DATA", help="Caption the photos that have no caption in DATA.")
    ] = None,
    device: Device = None,
    images: Images = None,
    image_column: ImageColumn = None,
    caption_column: CaptionColumn = None,
    exclude: Exclude = None,
) -> None:
    """Caption photos. Prints each path, a tab and the caption."""
    if not paths and not missing_from:
        raise typer.BadParameter("give photos or folders, or --missing-from DATA")
    import_quickly("tuli.api.caption")
    from tuli.api.caption import caption_each

    for path, result in caption_each(
        model,
        paths or [],
        output,
        sidecars=sidecars,
        device=device,
        language=language,
        beam=beam,
        explain=explain,
        missing_from=missing_from,
        images=images,
        image_column=image_column,
        caption_column=caption_column,
        exclude=exclude,
    ):
        print_row(path, result.text)
