"""Finding pretrained weights, which are downloaded once."""

import hashlib
import io
import shutil
from functools import cache
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save

from tuli import clock
from tuli.errors import TuliError
from tuli.files import copy_file, replacing
from tuli.progress import say

FILES = ("config.json", "model.safetensors")
# CLIP is published under another name, in one file with its text network, which a trained model does not need.
BOTH_TOWERS, IMAGE_TOWER, TOKENIZER = "open_clip_model.safetensors", "visual.", "tokenizer.json"


@cache
def fetch(name: str, revision: str | None = None, files: tuple[str, ...] = ()) -> Path:
    """The folder that holds a Hugging Face model, or `name` itself if that is such a folder."""
    has_both = (Path(name) / BOTH_TOWERS).exists() if Path(name).is_dir() else name.endswith(".openai")
    files = files or ((FILES[0], BOTH_TOWERS, TOKENIZER) if has_both else FILES)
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


def weights_in(folder: Path) -> Path:
    return folder / (FILES[1] if (folder / FILES[1]).exists() else BOTH_TOWERS)


def copy_network(folder: Path, to: Path) -> None:
    copy_file(folder / FILES[0], to / FILES[0])
    with _open_weights(folder) as weights, replacing(to / FILES[1]) as copy:
        shutil.copyfileobj(weights, copy)


def revision_of(name: str) -> str:
    """The commit of a downloaded model, or a hash of the files in a folder."""
    folder = fetch(name)
    if folder != Path(name):
        return folder.name
    with _open_weights(folder) as weights:
        return hashlib.file_digest(weights, lambda: hashlib.sha1((folder / FILES[0]).read_bytes())).hexdigest()


def _open_weights(folder: Path) -> io.BufferedIOBase:
    """Those that a model needs."""
    if (path := weights_in(folder)).name == FILES[1]:
        return path.open("rb")
    tower = {name: value for name, value in load_file(path).items() if name.startswith(IMAGE_TOWER)}
    # Most were trained in 16 bits, and lose nothing in them.
    halved = {name: half for name, value in tower.items() if np.array_equal(half := value.astype(np.float16), value)}
    return io.BytesIO(save(tower | halved))
