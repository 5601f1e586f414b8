"""Descriptions that photo libraries store in the photos themselves."""

import re
from collections.abc import Iterator
from contextlib import suppress
from xml.etree import ElementTree

from PIL import ExifTags, Image, ImageFile

from tuli.data.corpus import Problem
from tuli.data.decoding import as_text
from tuli.data.entries import Entry, Source
from tuli.data.memory import remembered
from tuli.data.photo import identify
from tuli.data.pixels import PhotoError, opened
from tuli.data.tree import File
from tuli.errors import TuliError

PART = "embedded"
IPTC_CAPTION = (2, 120)
_DESCRIPTION = ".//{http://purl.org/dc/elements/1.1/}description"
_LANGUAGE = "{http://www.w3.org/XML/1998/namespace}lang"
_BOILERPLATE = re.compile(
    r"""
      (?-i:[A-Z ]*) (digital\ (still\ )?camera|\bdsc|camera\ pictures) | <.*>
    | (created|processed|edited|made|generated|optimi[sz]ed)\ (with|by|using)\ (vsco|gimp|snapseed|photoshop|picsart).*
    | default | untitled | screenshot | image | picture | photo | camera | my\ beautiful\ picture | exif_jpeg\w*
    | dav | cof | sdr | mde | ptr | hdr\w* | oznor\w* | nor | rpt | smart | bty | btr | dig | cbt | rbt
    | dcim\S* | (img|dsc[nf]?|p|pxl|gopr|dji|sam)[-_]?\d[\w.-]* | \S+\.(jpe?g|png|heic|tiff?) | [\W_]*
    """,
    re.IGNORECASE | re.VERBOSE,
)


def read(files: list[File]) -> list[Source]:
    digests = [photo.digest for photo in identify(files)]
    found = remembered("descriptions", dict(zip(digests, files, strict=True)), _description, "Reading descriptions")
    source = Source("descriptions stored in the photos", [], part=PART)
    for file, digest in zip(files, digests, strict=True):
        if isinstance(description := found[digest], PhotoError):
            source.problems.append(Problem("unreadable-photo", file.name, description.reason))
        elif description:
            source.entries.append(Entry(file.name, description.decode(), file.name, photo=file))
    return [source] if source.entries else []


def _description(file: File) -> bytes:
    with opened(file.path, file.name) as image:
        exif = Image.Exif()
        with suppress(SyntaxError):  # damaged EXIF
            exif = image.getexif()
        make, model = (str(exif.get(tag, "")).strip("\0 ").lower() for tag in (ExifTags.Base.Make, ExifTags.Base.Model))
        for text in _descriptions(image, exif):
            text = text.replace("\0", " ").strip()
            if not _BOILERPLATE.fullmatch(text[:300]) and text.lower() not in (make, model, f"{make} {model}"):
                return text.encode(errors="ignore")
    return b""


def _descriptions(image: ImageFile.ImageFile, exif: Image.Exif) -> Iterator[str]:
    """XMP comes first, since it holds any script and programs keep it up to date."""
    from PIL.IptcImagePlugin import getiptcinfo

    with suppress(ElementTree.ParseError, ValueError, LookupError):
        for description in ElementTree.fromstring((image.info.get("xmp") or b"").strip(b"\0 \n")).iterfind(
            _DESCRIPTION
        ):
            versions = sorted(description.iter(), key=lambda version: version.get(_LANGUAGE) != "x-default")
            yield from (version.text or "" for version in versions)
    with suppress(TuliError, SyntaxError, OSError):
        if isinstance(caption := (getiptcinfo(image) or {}).get(IPTC_CAPTION), bytes):
            yield as_text(caption.rstrip(b"\0"), "")
    with suppress(TuliError):
        if isinstance(title := exif.get(ExifTags.Base.ImageDescription), str):
            yield as_text(title.encode("latin-1").rstrip(b"\0"), "")  # Pillow takes any bytes for Latin-1
    if isinstance(comment := exif.get(ExifTags.Base.XPComment), bytes):
        yield comment.decode("utf-16-le", errors="ignore")
    yield str(image.info.get("Description", ""))  # PNG's own field
