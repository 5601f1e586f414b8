"""`tuli eval`."""

from pathlib import Path
from typing import Annotated

import typer

from tuli.cli.data_options import CaptionColumn, Exclude, ImageColumn, Images, SplitShares
from tuli.cli.options import Device, Json
from tuli.cli.output import print_result


def evaluate(
    models: Annotated[list[str], typer.Argument(metavar="MODEL", help="The others are compared with the first.")],
    data: Annotated[list[str], typer.Option("--data", metavar="DATA", help="Captioned photos. May be repeated.")],
    output: Annotated[
        Path | None, typer.Option("-o", "--output", metavar="DIR", help="Also write a report, tables and plots.")
    ] = None,
    as_json: Json = False,
    device: Device = None,
    images: Images = None,
    image_column: ImageColumn = None,
    caption_column: CaptionColumn = None,
    exclude: Exclude = None,
    split: SplitShares = None,
) -> None:
    """Score models on the test split, side by side, with 95% intervals."""
    from tuli.api.evaluate import evaluate

    evaluation = evaluate(
        models,
        data,
        output,
        device=device,
        images=images,
        image_column=image_column,
        caption_column=caption_column,
        exclude=exclude,
        split=split,
    )
    print_result(evaluation, as_json)
