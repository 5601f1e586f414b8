"""One text from the command line, or many from a file."""

from pathlib import Path

import typer

from tuli.data.decoding import read_lines
from tuli.errors import TuliError


def texts(text: str | None, file: Path | None, usage: str) -> list[str]:
    if text is not None and file is None:
        return [text]
    if text is not None or file is None:
        raise typer.BadParameter(f"give either {usage}")
    if not (lines := read_lines(file)):
        raise TuliError(f"{file} is empty. Write one text on each line.")
    return lines
