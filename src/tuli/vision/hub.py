"""Finding pretrained weights, which are downloaded once."""

import hashlib
import time
from functools import cache
from pathlib import Path

from tuli.errors import TuliError
from tuli.progress import say

FILES = ("config.json", "model.safetensors")
_download_seconds = 0.0


def download_seconds() -> float:
    """How long this process has waited for downloads, which no budget counts."""
    return _download_seconds


@cache
def fetch(name: str, revision: str | None = None) -> Path:
    """The folder that holds a Hugging Face model, or `name` itself if that is such a folder."""
    global _download_seconds
    if all((Path(name) / file).is_file() for file in FILES):
        return Path(name)
    import huggingface_hub as hub

    began = time.monotonic()
    try:
        found = [hub.try_to_load_from_cache(name, file, revision=revision) for file in FILES]
        if not all(isinstance(path, str) for path in found):
            say(f"Downloading {name}")
            found = [hub.hf_hub_download(name, file, revision=revision) for file in FILES]
            _download_seconds += time.monotonic() - began
    except (OSError, ValueError) as error:
        raise TuliError(
            f"Could not get the pretrained network {name} ({type(error).__name__}). Check its name and your "
            f"connection, or run `hf download {name} {' '.join(FILES)}` on another machine and copy its "
            "Hugging Face cache here."
        ) from error
    return Path(str(found[-1])).parent


def revision_of(name: str) -> str:
    """The commit of a downloaded model, or a hash of the weights in a folder."""
    folder = fetch(name)
    if folder != Path(name):
        return folder.name
    with (folder / FILES[1]).open("rb") as weights:
        return hashlib.file_digest(weights, "sha1").hexdigest()
