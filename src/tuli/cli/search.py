"""`tuli search`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from tuli.cli.imports import import_quickly
from tuli.cli.options import Device, ModelFolder
from tuli.cli.output import print_row


def search(
    model: ModelFolder,
    within: Annotated[list[Path], typer.Option("--in", metavar="PATH", help="A folder to search. May be repeated.")],
    query: Annotated[str | None, typer.Argument(metavar="QUERY", help="Text, or the path of a photo.")] = None,
    queries: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Queries, one a line. Prints a JSON line for each.")
    ] = None,
    k: Annotated[int, typer.Option("-k", metavar="N", min=1, help="How many photos to give.")] = 10,
    device: Device = None,
) -> None:
    """Find photos by text or by photo. Prints each path, a tab and its score, best first."""
    from tuli.cli.texts import texts

    wanted = texts(query, queries, "QUERY or --queries FILE")
    import_quickly("tuli.model")
    from tuli.model import load

    loaded = load(model, device=device)
    if queries is None:
        for match in loaded.search(wanted[0], within, k):
            print_row(match.path, f"{match.score:.4f}")
    else:
        for text, matches in zip(wanted, loaded.index(within).search_each(wanted, k), strict=True):
            print(json.dumps({"query": text, "images": [match.path for match in matches]}, ensure_ascii=False))
