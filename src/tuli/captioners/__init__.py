"""The table of captioners. Adding one takes a module and a row."""

from tuli.captioners.base import Captioner
from tuli.captioners.transformer import TransformerCaptioner

CAPTIONERS: dict[str, type[Captioner]] = {
    "default": TransformerCaptioner,
}
