"""Pages that are one file each: pictures and plots are inside them, and they run no script."""

import re
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from tuli.data.inline import inline
from tuli.files import as_bytes, write_bytes
from tuli.progress import printable


def write_page(path: Path, template: str, **values: Any) -> None:
    write_bytes(path, as_bytes(render(template, **values)))


def render(template: str, **values: Any) -> str:
    return _templates().get_template(template).render(values)


def _markdown(text: object) -> str:
    """Users' text on one line, with nothing in it that Markdown would act on."""
    return re.sub(r"([\\`*_\[\]|#!~])", r"\\\1", " ".join(printable(text).split()))


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("tuli.report"), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    templates.filters.update(inline=inline, markdown=_markdown)
    return templates
