"""Finding pretrained weights, which are downloaded once."""

import hashlib
from functools import cache
from pathlib import Path

from tuli import clock
from tuli.errors import TuliError
from tuli.progress import say

FILES = ("config.json", "model.safetensors")


@cache
def fetch(name: str, revision: str | None = None, files: tuple[str, ...] = FILES) -> Path:
    """The folder that holds a Hugging Face model, or `name` itself if that is such a folder."""
    if Path(name).is_dir():
        if absent := [file for file in files if not (Path(name) / file).is_file()]:
            raise TuliError(f"{name} is not a pretrained network: it has no {absent[0]}.")
        return Path(name)
    import huggingface_hub as hub

    try:
        found = [hub.try_to_load_from_cache(name, file, revision=revision) for file in files]
        if not all(isinstance(path, str) for path in found):
            say(f"Downloading {name}")
            with clock.downloading():
                found = [hub.hf_hub_download(name, file, revision=revision) for file in files]
    except Exception as error:  # the hub's errors and its transports' have no common base
        pinned = f" --revision {revision}" if revision else ""
        raise TuliError(
            f"Could not get the pretrained network {name} ({type(error).__name__}). Check its name and your "
            "connection. To work offline, run this on a machine that is online:\n"
            f"  hf download {name} {' '.join(files)}{pinned} --cache-dir FOLDER\n"
            "Then copy FOLDER here, and point tuli at it by setting HF_HUB_CACHE=FOLDER. "
            "`train --backbone` also takes a plain folder with those files."
        ) from error
    return Path(str(found[-1])).parent


def revision_of(name: str) -> str:
    """The commit of a downloaded model, or a hash of the files in a folder."""
    folder = fetch(name)
    if folder != Path(name):
        return folder.name
    with (folder / FILES[1]).open("rb") as weights:
        return hashlib.file_digest(weights, lambda: hashlib.sha1((folder / FILES[0]).read_bytes())).hexdigest()
