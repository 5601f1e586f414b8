"""The commands. Each parses its flags, calls one function of the library and prints the result."""

import io
import sys

import typer

from tuli.cli import cache, caption, check, demo, draw, evaluate, export, score, search, serve, train
from tuli.errors import TuliError
from tuli.progress import say

app = typer.Typer(
    help="Learn from your captioned photos, in any language, then caption, draw and search.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (demo.demo, check.check, train.train, caption.caption, draw.draw, search.search):
    app.command()(command)
app.command("eval")(evaluate.evaluate)
app.add_typer(score.app, name="score")
app.command()(serve.serve)
app.command()(export.export)
app.command()(cache.cache)


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        app(prog_name="tuli")
    except (TuliError, OSError) as error:
        say(f"Error: {error}", by_any=True)
        sys.exit(1)
