"""`tuli cache`."""

from typing import Annotated

from tuli.cli.options import flag
from tuli.progress import printable


def cache(clear: Annotated[bool, flag("--clear", "Delete it. Models are not touched.")] = False) -> None:
    """Show where the cache of features is and how large, or clear it."""
    from tuli.api.cache import cache

    print(printable(cache(clear=clear)))
