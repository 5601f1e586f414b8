"""StackGAN (Zhang and colleagues, 2017), on a trained text encoder or on a fine-tuned BERT."""

from tuli.painters.stackgan.painter import StackGan
from tuli.painters.stackgan.with_bert import StackGanBert

__all__ = ["StackGan", "StackGanBert"]
