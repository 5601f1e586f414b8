"""Pretrained networks as their own libraries run them: for GPUs, and for backbones with no fast path."""

from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F
from safetensors.torch import load_file
from torch import Tensor, nn

from tuli.errors import TuliError
from tuli.files import read_json
from tuli.vision.hub import weights_in

IMAGENET = {"mean": (0.485, 0.456, 0.406), "std": (0.229, 0.224, 0.225)}
VGG_MAP_WIDTH = 512


def is_vgg(config: dict[str, Any]) -> bool:
    return config.get("architecture", "").startswith("vgg")


def is_clip(config: dict[str, Any]) -> bool:
    return config.get("architecture", "").startswith("vit_") and config["pretrained_cfg"].get("tag") == "openai"


def numbers_in(config: dict[str, Any]) -> dict[str, Any]:
    """A network's sizes. The other entries of a stranger's file can name code to fetch and run."""
    return {key: value for key, value in config.items() if isinstance(value, int | float)}


def timm_network(folder: Path, **options: Any) -> Any:
    """The frozen timm model whose files are in `folder`."""
    import timm

    config = read_json(folder / "config.json")
    if ":" in config["architecture"] or not timm.is_model(config["architecture"]):  # timm would follow an address
        raise TuliError(f"{folder} holds a {config['architecture']!r}, which this version of timm does not have.")
    network = timm.create_model(
        config["architecture"],
        pretrained=True,
        pretrained_cfg_overlay={**config["pretrained_cfg"], "state_dict": load_file(weights_in(folder))},
        **options,
    )
    return network.eval().requires_grad_(False)


class PlainBackbone(nn.Module):
    def __init__(self, folder: Path) -> None:
        super().__init__()
        config = read_json(folder / "config.json")
        self.from_timm, self.is_vgg, self.is_clip = "pretrained_cfg" in config, is_vgg(config), is_clip(config)
        if self.from_timm:
            options: dict[str, Any] = {"act_layer": "quick_gelu"} if self.is_clip else {}
            options |= {"dynamic_img_size": True} if config["architecture"].startswith(("vit_", "deit")) else {}
            self.network = timm_network(folder, **options)
            if self.is_vgg:
                self.network.features.to(memory_format=torch.channels_last)
        else:
            from transformers import Dinov2Config, Dinov2Model, logging

            logging.disable_progress_bar()
            sizes = Dinov2Config(**numbers_in(config))
            self.network = Dinov2Model.from_pretrained(folder, config=sizes, use_safetensors=True).eval()
        statistics = config.get("pretrained_cfg", IMAGENET)
        self.mean, self.deviation = (nn.Buffer(255 * torch.tensor(statistics[key])) for key in ("mean", "std"))

    @torch.no_grad()
    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        """uint8 (photos, side, side, 3) -> tokens (photos, 1 + patches, width), a summary first; the dense features."""
        x = ((pixels - self.mean) / self.deviation).permute(0, 3, 1, 2)
        if self.is_clip:
            return self._clip(x), x.new_empty(len(x), 0)
        if self.is_vgg:
            out, dense = self._vgg(x)
        else:
            out = self.network.forward_features(x) if self.from_timm else self.network(x).last_hidden_state
            dense = out.new_empty(len(out), 0)
        if out.ndim == 4:
            patches = out.flatten(1, 2) if getattr(self.network, "output_fmt", "") == "NHWC" else out.flatten(2).mT
        else:
            patches = out[:, getattr(self.network, "num_prefix_tokens", 1) :]
        has_class_token = out.ndim == 3 and patches.shape != out.shape
        return torch.cat([out[:, :1] if has_class_token else patches.mean(1, keepdim=True), patches], 1), dense

    def _clip(self, x: Tensor) -> Tensor:
        """As in the int8 graph, whose positions are scaled without timm's antialiasing."""
        from timm.layers import resample_abs_pos_embed

        network, patches = self.network, self.network.patch_embed(x)
        positions = resample_abs_pos_embed(network.pos_embed, list(patches.shape[1:3]), antialias=False)
        tokens = torch.cat([network.cls_token.expand(len(x), -1, -1), patches.flatten(1, 2)], 1) + positions
        before, last = network.blocks[:-1](network.norm_pre(tokens)), network.blocks[-1]
        return torch.cat([network.norm(last(before)[:, :1]), last.norm1(before[:, 1:])], 1)

    def _vgg(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """The last convolutional map, and fc7."""
        convolutions, pool, head = self.network.features[:-1], self.network.features[-1], self.network.pre_logits
        # A photo's first maps are 13 MB each, so a CPU takes a few at a time.
        maps = torch.cat([convolutions(few) for few in x.split(2 if x.is_cpu else len(x))])
        dense = F.adaptive_avg_pool2d(pool(maps), 7).flatten(1)
        for layer in (head.fc1, head.fc2):  # timm has them as convolutions, which are slower
            dense = F.linear(dense, layer.weight.flatten(1), layer.bias).relu()
        return maps, dense
