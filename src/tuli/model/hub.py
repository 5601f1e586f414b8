"""Models that have been shared on Hugging Face."""

import os
import re
from pathlib import Path

from tuli.errors import TuliError
from tuli.files import PathLike

_REPOSITORY = re.compile(r"(?P<scheme>hf://)?(?P<name>(?P<owner>\w[\w.-]*)/\w[\w.-]*)(?:@(?P<revision>.+))?", re.ASCII)


def find_model(model: PathLike) -> Path:
    """The folder itself. `OWNER/NAME` is downloaded, unless there is a folder `OWNER` here."""
    found = _REPOSITORY.fullmatch(model) if isinstance(model, str) else None
    if not found or (not found["scheme"] and os.path.lexists(found["owner"])):
        return Path(model).expanduser()
    from huggingface_hub import snapshot_download

    try:
        wanted = ["*.json", "*.safetensors"]
        return Path(snapshot_download(found["name"], revision=found["revision"], allow_patterns=wanted))
    except Exception as error:  # the hub's errors and its transports' have no common base
        raise TuliError(
            f"{model} is not a model folder here, and Hugging Face did not give it ({type(error).__name__})."
        ) from error
