"""`tuli score captions` and `tuli score images`."""

from pathlib import Path
from typing import Annotated

import typer

from tuli.cli.data_options import CaptionColumn, Exclude, ImageColumn, Images, SplitShares
from tuli.cli.options import Device, Json
from tuli.cli.output import print_result

app = typer.Typer(help="Score anyone's captions or pictures.", no_args_is_help=True)


@app.command()
def captions(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="One caption for each photo: CSV, JSONL or JSON.")],
    references: Annotated[list[str], typer.Option(metavar="DATA", help="People's captions. No photos are needed.")],
    on: Annotated[
        str | None,
        typer.Option(metavar="SPLIT", help="train, validation, test or all. By default test, if DATA gives one."),
    ] = None,
    language: Annotated[str | None, typer.Option(metavar="L", help="Which of the references' languages.")] = None,
    as_json: Json = False,
    images: Images = None,
    image_column: ImageColumn = None,
    caption_column: CaptionColumn = None,
    exclude: Exclude = None,
    split: SplitShares = None,
) -> None:
    """BLEU, ROUGE-L, CIDEr-D and chrF, times 100, in any script."""
    from tuli.api.score import score_captions

    scores = score_captions(
        file,
        references,
        on=on,
        language=language,
        images=images,
        image_column=image_column,
        caption_column=caption_column,
        exclude=exclude,
        split=split,
    )
    print_result(scores, as_json)


@app.command()
def images(
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="The pictures to judge.")],
    real: Annotated[Path, typer.Option(metavar="FOLDER", help="Real photos to compare them with.")],
    size: Annotated[
        int | None, typer.Option(metavar="PIXELS", help="The side at which all are judged. By default, the pictures'.")
    ] = None,
    as_json: Json = False,
    device: Device = None,
) -> None:
    """FID, KID (times 1000) and the Inception score."""
    from tuli.api.score import score_images

    print_result(score_images(folder, real, size=size, device=device), as_json)
