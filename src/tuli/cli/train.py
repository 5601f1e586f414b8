"""`tuli train`."""

from pathlib import Path
from typing import Annotated

import typer

from tuli.cli.data_options import CaptionColumn, DataArgument, Exclude, ImageColumn, Images, SplitShares
from tuli.cli.options import Device, Minutes, flag


def train(
    data: DataArgument,
    output: Annotated[Path, typer.Option("-o", "--output", metavar="MODEL", help="The folder to write.")],
    minutes: Minutes = None,
    steps: Annotated[int | None, typer.Option(metavar="N", help="Steps for each stage, instead of --minutes.")] = None,
    captioner: Annotated[
        str | None, typer.Option(metavar="NAME", help="default, show-tell, show-attend-tell or none.")
    ] = None,
    painter: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="default, canvasgan, stackgan-bert, stackgan, gan-int-cls or none."),
    ] = None,
    size: Annotated[
        int | None,
        typer.Option(metavar="PIXELS", help="The side of drawn pictures: 64, 128 or 256. By default, by the budget."),
    ] = None,
    backbone: Annotated[
        str | None, typer.Option(metavar="NAME", help="A timm or DINOv2 model, or its folder. By default, CLIP.")
    ] = None,
    word_vectors: Annotated[
        Path | None, typer.Option(metavar="FILE", help="GloVe, fastText or word2vec text, for the papers' models.")
    ] = None,
    settings: Annotated[
        list[str] | None, typer.Option("--set", metavar="PART.KEY=VALUE", help="Any setting. May be repeated.")
    ] = None,
    config: Annotated[Path | None, typer.Option(metavar="FILE", help="Repeat the settings of a config.json.")] = None,
    from_model: Annotated[str | None, typer.Option("--from", metavar="MODEL", help="Train that model further.")] = None,
    hide_words: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Words to keep out of captions, one a line.")
    ] = None,
    seed: Annotated[
        int | None, typer.Option(metavar="N", help="With --steps, the same seed gives the same weights.")
    ] = None,
    device: Device = None,
    resume: Annotated[bool, flag("--resume", "Carry on with a run that was cut off.")] = False,
    overwrite: Annotated[bool, flag("--overwrite", "Replace the model that is there.")] = False,
    images: Images = None,
    image_column: ImageColumn = None,
    caption_column: CaptionColumn = None,
    exclude: Exclude = None,
    split: SplitShares = None,
) -> None:
    """Learn to caption, draw and search from captioned photos."""
    from tuli.api.train import train

    if malformed := [each for each in settings or () if "=" not in each]:
        raise typer.BadParameter(f"write PART.KEY=VALUE, not {malformed[0]!r}", param_hint="--set")
    train(
        data,
        output,
        minutes=minutes,
        steps=steps,
        captioner=captioner,
        painter=painter,
        size=size,
        backbone=backbone,
        settings=dict(each.split("=", 1) for each in settings or ()),
        word_vectors=word_vectors,
        config=config,
        from_model=from_model,
        resume=resume,
        hide_words=hide_words,
        seed=seed,
        device=device,
        overwrite=overwrite,
        images=images,
        image_column=image_column,
        caption_column=caption_column,
        exclude=exclude,
        split=split,
    )
