"""Decoding a photo of any usual format into upright RGB."""

import functools
import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from PIL import Image, ImageFile, ImageOps, UnidentifiedImageError

from tuli.errors import TuliError

Box = tuple[int, int, int, int]  # left, top, right, bottom

MAX_PIXELS = 300_000_000  # phones reach 200 million
# Pillow knows many more, and hands some of them to other programs.
FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "TIFF", "BMP", "GIF")


class PhotoError(TuliError):
    """A photo that cannot be used."""

    def __init__(self, name: str, reason: str) -> None:
        super().__init__(name, reason)
        self.reason = reason

    def __str__(self) -> str:
        return ": ".join(self.args)


@functools.cache
def _prepare_pillow() -> None:
    import pillow_heif

    pillow_heif.register_heif_opener()
    Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS and max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)
    # Pillow warns of flaws in metadata without naming the file, and the pixels are sound.
    warnings.filterwarnings("ignore", module=r"PIL\.")


@contextmanager
def opened(path: Path, name: str) -> Iterator[ImageFile.ImageFile]:
    """The photo, not yet decoded. Whatever goes wrong with it in the block is a PhotoError."""
    _prepare_pillow()
    try:
        with Image.open(path, formats=FORMATS) as image:
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            yield image
    except Image.DecompressionBombError:
        raise PhotoError(name, f"has more than {MAX_PIXELS:,} pixels; scale it down") from None
    except UnidentifiedImageError:
        reason = f"is damaged, or none of {', '.join(FORMATS)}" if path.stat().st_size else "is an empty file"
        raise PhotoError(name, reason) from None
    except Exception as error:  # decoders raise errors of every type
        raise PhotoError(name, f"cannot be read: {getattr(error, 'strerror', None) or error}") from error


def decode(image: Image.Image, at_least: int | None = None, box: Box | None = None) -> Image.Image:
    """Upright RGB, cut to `box`, and as small as is cheap while both sides stay `at_least`."""
    if at_least and not box:
        image.draft(None, (at_least, at_least))
    image = as_rgb(upright(image))
    if box:
        left, top, right, bottom = max(box[0], 0), max(box[1], 0), min(box[2], image.width), min(box[3], image.height)
        if left < right and top < bottom:
            image = image.crop((left, top, right, bottom))
    factor = min(image.size) // at_least if at_least else 1
    return image.reduce(factor) if factor > 1 else image


def upright(image: Image.Image) -> Image.Image:
    """Turns the image itself as its EXIF says. Damaged EXIF is no reason to lose the pixels."""
    image.load()
    with suppress(Exception):
        ImageOps.exif_transpose(image, in_place=True)
    return image


def as_rgb(image: Image.Image) -> Image.Image:
    """A new image with the tones that a viewer shows, on white. Pillow's own conversion clips deep ones."""
    if image.mode.startswith(("I", "F")):
        image = _eight_bits(image)
    elif image.mode == "CMYK" and image.info.get("icc_profile"):
        from PIL import ImageCms

        inks, screen = io.BytesIO(image.info["icc_profile"]), ImageCms.createProfile("sRGB")
        with suppress(ImageCms.PyCMSError):  # a damaged profile
            image = ImageCms.profileToProfile(image, inks, screen, outputMode="RGB") or image
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")


def _eight_bits(image: Image.Image) -> Image.Image:
    import numpy as np

    tones = np.nan_to_num(np.asarray(image, dtype=np.float32))
    # Only the 16-bit modes say what white is.
    whites = (65535,) if image.mode.startswith("I;16") else (1, 255, 65535)
    white = next((white for white in whites if tones.max() <= white), tones.max())
    return Image.fromarray((tones * (255 / white)).round().clip(0, 255).astype(np.uint8))
