"""A discriminator on the features of a frozen ResNet, after Projected GAN (Sauer and colleagues, 2021).

Pretrained features tell real from drawn from the first step, which is what makes minutes enough.
"""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval
from torch.nn.utils.parametrizations import spectral_norm

from tuli.layers.devices import channels_last, fast_dtype
from tuli.vision.backbone import CHEAPEST
from tuli.vision.hub import fetch
from tuli.vision.plain import IMAGENET, timm_network

SHIFT = 4  # pixels


def shifted(*batches: Tensor) -> list[Tensor]:
    """All moved alike, so that a critic cannot learn where on its grid a painter's flaws lie."""
    left, top = torch.randint(-SHIFT, SHIFT + 1, (2,)).tolist()
    return [F.pad(pictures, (left, -left, top, -top), "reflect") for pictures in batches]


class Views(nn.Module):
    """A picture, and its standardised maps from the first three stages of ResNet-18."""

    CHANNELS = (3, 64, 128, 256)

    def __init__(self, real: Tensor) -> None:
        """`real` is a sample of photos, (photos, 3, side, side) from -1 to 1, by which the maps are standardised."""
        super().__init__()
        resnet = timm_network(fetch(CHEAPEST))
        self.stages = nn.ModuleList([resnet.layer1, resnet.layer2, resnet.layer3])
        for block in (*resnet.layer1, *resnet.layer2, *resnet.layer3):
            block.conv1, block.bn1 = fuse_conv_bn_eval(block.conv1, block.bn1), nn.Identity()
            block.conv2, block.bn2 = fuse_conv_bn_eval(block.conv2, block.bn2), nn.Identity()
            if block.downsample:
                block.downsample = fuse_conv_bn_eval(*block.downsample)
        self.stem = nn.Sequential(fuse_conv_bn_eval(resnet.conv1, resnet.bn1), nn.MaxPool2d(3, 2, 1), nn.ReLU())
        self.dtype = fast_dtype(real.device)
        channels_last(self.requires_grad_(False).to(real.device, self.dtype))
        mean, deviation = (torch.tensor(IMAGENET[key]).view(3, 1, 1) for key in ("mean", "std"))
        self.gain, self.shift = (
            each.to(real.device, self.dtype) for each in (0.5 / deviation, (0.5 - mean) / deviation)
        )
        self.scales = []
        for maps in self._maps(real.to(self.dtype)):
            deviation, mean = torch.std_mean(maps.float(), (0, 2, 3), keepdim=True)
            scale = 1 / (deviation + 0.1 * deviation.mean() + 1e-3)
            self.scales.append(((-mean * scale).to(self.dtype), scale.to(self.dtype)))

    def forward(self, pictures: Tensor) -> list[Tensor]:
        pictures = pictures.to(self.dtype).contiguous(memory_format=torch.channels_last)
        pairs = zip(self._maps(pictures), self.scales, strict=True)
        return [pictures, *(torch.addcmul(shift, maps, scale) for maps, (shift, scale) in pairs)]

    def _maps(self, pictures: Tensor) -> list[Tensor]:
        maps = [self.stem(torch.addcmul(self.shift, pictures, self.gain))]
        for stage in self.stages:
            maps.append(stage(maps[-1]))
        return maps[1:]


class Head(nn.Module):
    """Scores each patch of one view for being real and for fitting the condition."""

    def __init__(self, channels: int, width: int, halvings: int, condition: int) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        for _ in range(halvings):
            layers += [spectral_norm(nn.Conv2d(channels, width, 4, 2, 1)), nn.GroupNorm(8, width), nn.LeakyReLU(0.2)]
            channels = width
        last = nn.Conv2d(channels, width, 3 if halvings else 1, padding=1 if halvings else 0)
        self.body = nn.Sequential(*layers, spectral_norm(last), nn.LeakyReLU(0.2))
        self.direction = nn.Linear(condition, width)

    def forward(self, view: Tensor) -> Tensor:
        """(pictures, patches, width)."""
        return self.body(view).permute(0, 2, 3, 1).flatten(1, 2)

    def scores(self, patches: Tensor, condition: Tensor) -> Tensor:
        return (patches * self.direction(condition)[:, None]).sum(2).float() / patches.shape[2] ** 0.5


class Critic(nn.Module):
    def __init__(self, condition: int) -> None:
        super().__init__()
        shapes = zip(Views.CHANNELS, (32, 64, 96, 192), (3, 1, 1, 0), strict=True)
        self._heads = [Head(*shape, condition) for shape in shapes]
        self.heads = nn.ModuleList(self._heads)
        channels_last(self)

    def own_loss(
        self,
        drawn: Sequence[Tensor],
        real: Sequence[Tensor],
        asked: Tensor,
        condition: Tensor,
        wrong: Tensor | None = None,
    ) -> Tensor:
        """The hinge loss, on pictures with what was `asked`, and photos with their own condition and a `wrong` one."""
        losses = []
        for head, fake, true in zip(self._heads, drawn, real, strict=True):
            ours, theirs = head(torch.cat([fake.detach(), true])).chunk(2)
            refused = [head.scores(ours, asked), *([] if wrong is None else [head.scores(theirs, wrong)])]
            losses.append(F.relu(1 - head.scores(theirs, condition)).mean() + F.relu(1 + torch.cat(refused)).mean())
        return torch.stack(losses).sum()

    def painter_loss(self, drawn: Sequence[Tensor], condition: Tensor) -> Tensor:
        pairs = zip(self._heads, drawn, strict=True)
        return -torch.stack([head.scores(head(view), condition).mean() for head, view in pairs]).sum()
