"""The table of painters. Adding one takes a module and a row."""

from tuli.painters.base import Painter
from tuli.painters.flow import FlowPainter

PAINTERS: dict[str, type[Painter]] = {
    "default": FlowPainter,
}
