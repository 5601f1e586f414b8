"""The table of captioners. Adding one takes a module and a row."""

from tuli.captioners.base import Captioner
from tuli.captioners.show_attend_tell import ShowAttendTell
from tuli.captioners.show_tell import ShowTell
from tuli.captioners.transformer import TransformerCaptioner

CAPTIONERS: dict[str, type[Captioner]] = {
    "default": TransformerCaptioner,
    "show-tell": ShowTell,
    "show-attend-tell": ShowAttendTell,
}
