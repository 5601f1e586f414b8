"""`tuli check`."""

import json
from typing import Annotated

import typer

from tuli.cli.data_options import CaptionColumn, DataArgument, Exclude, ImageColumn, Images, SplitShares
from tuli.cli.options import flag
from tuli.cli.output import print_result


def check(
    data: DataArgument,
    as_json: Annotated[bool, flag("--json", "Print the counts and every problem as JSON.")] = False,
    as_list: Annotated[bool, flag("--list", "Print a JSON line for each usable photo.")] = False,
    images: Images = None,
    image_column: ImageColumn = None,
    caption_column: CaptionColumn = None,
    exclude: Exclude = None,
    split: SplitShares = None,
) -> None:
    """Say what would be trained on and what is wrong, without training."""
    from tuli.api.check import check

    if as_json and as_list:
        raise typer.BadParameter("give --json or --list, not both")
    found = check(
        data, images=images, image_column=image_column, caption_column=caption_column, exclude=exclude, split=split
    )
    if as_list:
        for record in found.listing():
            print(json.dumps(record, ensure_ascii=False))
    else:
        print_result(found, as_json)
