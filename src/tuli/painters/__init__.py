"""The table of painters. Adding one takes a module and a row."""

from tuli.painters.base import Painter
from tuli.painters.canvasgan import CanvasGan
from tuli.painters.flow import FlowPainter
from tuli.painters.gan_int_cls import GanIntCls
from tuli.painters.stackgan import StackGan, StackGanBert

PAINTERS: dict[str, type[Painter]] = {
    "default": FlowPainter,
    "canvasgan": CanvasGan,
    "stackgan-bert": StackGanBert,
    "stackgan": StackGan,
    "gan-int-cls": GanIntCls,
}
