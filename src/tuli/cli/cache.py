"""`tuli cache`."""

from typing import Annotated

import typer

from tuli.progress import printable


def cache(clear: Annotated[bool, typer.Option("--clear", help="Delete it. Models are not touched.")] = False) -> None:
    """Show where the cache of features is and how large, or clear it."""
    from tuli.api.cache import cache

    print(printable(cache(clear=clear)))
