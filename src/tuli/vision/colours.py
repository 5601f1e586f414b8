"""A photo's colours, which pretrained backbones are taught to overlook and captions are full of."""

import numpy as np
from PIL import Image

HUES, SATURATIONS, VALUES = 12, 3, 4
BINS = HUES * SATURATIONS * VALUES
COLOURS = 2 * BINS


def colours(image: Image.Image) -> np.ndarray:
    """Root histograms of the whole photo and of its middle, scaled so that their mean square is 1."""
    hue, saturation, value = np.asarray(image.resize((32, 32), Image.Resampling.BOX).convert("HSV"), int).T
    hue = (hue * HUES + 128) // 256 % HUES  # red lies in the middle of its bin, not across two
    bins = (hue * SATURATIONS + saturation * SATURATIONS // 256) * VALUES + value * VALUES // 256
    shares = [np.bincount(part.ravel(), minlength=BINS) / part.size for part in (bins, bins[8:24, 8:24])]
    return np.sqrt(BINS * np.concatenate(shares))
