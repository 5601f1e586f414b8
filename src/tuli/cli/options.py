"""Arguments and options that several commands share."""

from typing import Annotated, Any

import typer


def flag(name: str, meaning: str) -> Any:
    """Typer would show `<bool>` beside it, as if it took a value."""
    return typer.Option(name, metavar="", help=meaning)


ModelFolder = Annotated[
    str, typer.Argument(metavar="MODEL", help="A model's folder, or its name on Hugging Face.", show_default=False)
]
Device = Annotated[
    str | None, typer.Option("--device", metavar="NAME", help="cpu, cuda or mps. By default, the fastest one here.")
]
Json = Annotated[bool, flag("--json", "Print the results as JSON.")]
Minutes = Annotated[float | None, typer.Option("--minutes", metavar="M", help="Wall-clock time for the whole command.")]
