"""The default painter. A flow turns text into a short code, and a decoder turns that code into a picture."""

from tuli.painters.flow.painter import FlowPainter

__all__ = ["FlowPainter"]
