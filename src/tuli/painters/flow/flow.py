"""A rectified flow from noise to codes, steered by text."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from tuli.embedding.terms import TextEncoder

TEXT_WIDTH, FREQUENCIES, SAMPLING_STEPS = 64, 8, 16


class Flow(nn.Module):
    def __init__(self, terms: int, code: int, width: int, layers: int) -> None:
        super().__init__()
        self.text = TextEncoder(terms, TEXT_WIDTH)
        self.first, self.last = nn.Linear(code + TEXT_WIDTH + 2 * FREQUENCIES, width), nn.Linear(width, code)
        self.blocks = nn.ModuleList(
            nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 2 * width), nn.SiLU(), nn.Linear(2 * width, width))
            for _ in range(layers)
        )
        self.skip = nn.Linear(2 * FREQUENCIES, code)

    def forward(self, point: Tensor, time: Tensor, text: Tensor) -> Tensor:
        """The velocity at `point` (batch, code) and `time` (batch, 1), which runs from noise at 0 to a code at 1."""
        angles = time * torch.arange(1, FREQUENCIES + 1, device=time.device) * 1.5
        clock = torch.cat([angles.sin(), angles.cos()], 1)
        x = self.first(torch.cat([point, clock, text * TEXT_WIDTH**0.5], 1))
        for block in self.blocks:
            x = x + block(x)
        # The skip alone can carry noise to a Gaussian, which leaves the blocks only what is not Gaussian to learn.
        return self.last(x) + self.skip(clock) * point

    def loss(self, codes: Tensor, text: Tensor) -> Tensor:
        noise, time = torch.randn_like(codes), torch.rand_like(codes[:, :1])
        # One text in ten is blanked, so that sampling can steer away from the flow that has none.
        text = text * (torch.rand_like(time) > 0.1)
        return F.mse_loss(self(noise.lerp(codes, time), time, text).float(), codes - noise)

    def sample(self, noise: Tensor, text: Tensor, guidance: float) -> Tensor:
        guided, plain, texts = noise, noise, torch.cat([torch.zeros_like(text), text, text])
        for step in range(SAMPLING_STEPS):
            time = torch.full_like(texts[:, :1], (step + 0.5) / SAMPLING_STEPS)
            free, steered, unguided = self(torch.cat([guided, guided, plain]), time, texts).chunk(3)
            guided, plain = guided + free.lerp(steered, guidance) / SAMPLING_STEPS, plain + unguided / SAMPLING_STEPS
        # Guidance sets the direction alone: its longer codes would come out in colours that no photo has.
        return F.normalize(guided) * plain.norm(dim=1, keepdim=True)
