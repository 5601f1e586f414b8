"""Pretrained networks as their own libraries run them: for GPUs, and for backbones with no fast path."""

from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from tuli.files import read_json

IMAGENET = {"mean": (0.485, 0.456, 0.406), "std": (0.229, 0.224, 0.225)}


def timm_network(folder: Path, **options: Any) -> Any:
    """The frozen timm model whose files are in `folder`."""
    import timm

    config = read_json(folder / "config.json")
    network = timm.create_model(
        config["architecture"],
        pretrained=True,
        pretrained_cfg_overlay={**config["pretrained_cfg"], "state_dict": load_file(folder / "model.safetensors")},
        **options,
    )
    return network.eval().requires_grad_(False)


class PlainBackbone(nn.Module):
    def __init__(self, folder: Path) -> None:
        super().__init__()
        config = read_json(folder / "config.json")
        self.from_timm = "pretrained_cfg" in config
        if self.from_timm:
            flexible = config["architecture"].startswith(("vit_", "deit"))
            self.network = timm_network(folder, **({"dynamic_img_size": True} if flexible else {}))
        else:
            from transformers import AutoModel, logging

            logging.disable_progress_bar()
            self.network = AutoModel.from_pretrained(folder).eval()
        statistics = config.get("pretrained_cfg", IMAGENET)
        self.mean, self.deviation = (nn.Buffer(255 * torch.tensor(statistics[key])) for key in ("mean", "std"))

    @torch.no_grad()
    def forward(self, pixels: Tensor) -> Tensor:
        """uint8 (photos, side, side, 3) -> (photos, 1 + patches, width), a summary of the whole photo first."""
        x = ((pixels - self.mean) / self.deviation).permute(0, 3, 1, 2)
        out = self.network.forward_features(x) if self.from_timm else self.network(x).last_hidden_state
        if out.ndim == 4:
            patches = out.flatten(1, 2) if getattr(self.network, "output_fmt", "") == "NHWC" else out.flatten(2).mT
        else:
            patches = out[:, getattr(self.network, "num_prefix_tokens", 1) :]
        has_class_token = out.ndim == 3 and patches.shape != out.shape
        return torch.cat([out[:, :1] if has_class_token else patches.mean(1, keepdim=True), patches], 1)
