"""CLIP and DINOv2 in int8 in ONNX Runtime: the fast path on a CPU."""

import zlib
from functools import cache
from pathlib import Path

import numpy as np

from tuli.files import cache_folder, write_bytes
from tuli.vision.vit import Vit

FOLDER = "graphs"


class Int8Vit:
    """Takes one photo at a time on one core, so that its features never depend on other photos."""

    def __init__(self, folder: Path, identity: str) -> None:
        import onnxruntime

        vit = Vit(folder)
        self.patch, self._offsets = vit.patch, cache(vit.offsets)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        self._session = onnxruntime.InferenceSession(_graph(vit, identity), options, ["CPUExecutionProvider"])

    def __call__(self, pixels: np.ndarray) -> np.ndarray:
        """uint8 (side, side, 3) -> (1 + patches, width), the class token first."""
        across = len(pixels) // self.patch
        cut = pixels[: across * self.patch, : across * self.patch].reshape(across, self.patch, across, self.patch, 3)
        patches = np.zeros((1, 1 + across**2, 3 * self.patch**2), np.float32)
        patches[0, 1:] = cut.swapaxes(1, 2).reshape(across**2, -1)
        return self._session.run(None, {"patches": patches, "offsets": self._offsets(across)})[0][0]


def _graph(vit: Vit, identity: str) -> bytes:
    """Rounding the weights takes longer than captioning a photo, so the result is cached, under its checksum."""
    folder = cache_folder() / FOLDER
    for path in folder.glob(f"{identity}-*.onnx"):
        if path.name == _name(identity, content := path.read_bytes()):
            return content
    from tuli.vision.graph import from_patches

    content = from_patches(vit)
    write_bytes(folder / _name(identity, content), content)
    return content


def _name(identity: str, content: bytes) -> str:
    return f"{identity}-{zlib.crc32(content):08x}.onnx"
