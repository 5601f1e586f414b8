"""One stage's networks, optimisers and average: taking a step, and all that a step changes."""

from collections.abc import Iterator

import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from tuli import team
from tuli.layers.devices import mixed_precision
from tuli.training.average import Average
from tuli.training.checkpoints import Tensors, under, within
from tuli.training.stage import Stage, Terms


class Turn(nn.Module):
    """The weights that one loss trains, as the module that DistributedDataParallel needs."""

    def __init__(self, weights: list[Tensor]) -> None:
        super().__init__()
        self.weights = nn.ParameterList(weights)

    def forward(self, losses: Iterator[Terms]) -> Terms:
        return next(losses)


class Learner:
    def __init__(self, stage: Stage, device: torch.device) -> None:
        self.stage, self.device, self.turns = stage, device, stage.prepare()
        self.optimisers = [optimiser for turn in self.turns for optimiser in turn]
        self.rates = [(group, group["lr"]) for each in self.optimisers for group in each.param_groups]
        self.weights = [[w for each in turn for g in each.param_groups for w in g["params"]] for turn in self.turns]
        self.modules: list[nn.Module] = [Turn(weights) for weights in self.weights]
        if team.size > 1:
            self.modules = [DistributedDataParallel(module) for module in self.modules]
        self.average = Average(stage.network, stage.averaged)
        self.networks = nn.ModuleList([stage.network, *stage.aides]).train()

    def learn(self, step: int, rate: float) -> Terms:
        """Takes each turn of a step, with the learning rates times `rate`."""
        for group, usual in self.rates:
            group["lr"] = usual * rate
        losses, found = self.stage.losses(step), Terms()
        for optimisers, weights, module in zip(self.turns, self.weights, self.modules, strict=True):
            with mixed_precision(self.device):
                terms = module(losses)
            for optimiser in optimisers:
                optimiser.zero_grad()
            torch.stack([term.float() for term in terms.values()]).sum().backward(inputs=weights)
            if self.stage.clip:
                torch.nn.utils.clip_grad_norm_(weights, self.stage.clip, foreach=True)
            for optimiser in optimisers:
                optimiser.step()
            found |= {name: term.detach() for name, term in terms.items()}
        self.average.update(step)
        return found

    def state(self) -> Tensors:
        """A copy."""
        state = under("networks", self.networks.state_dict())
        state |= {f"mean/{number}": mean for number, mean in enumerate(self.average.means)}
        for name, optimiser, weight in self._optimised():
            kept = optimiser.state.get(weight, {})
            state |= under(name, {key: torch.as_tensor(value) for key, value in kept.items() if value is not None})
        return {name: value.clone() for name, value in state.items()}

    def restore(self, state: Tensors) -> None:
        self.networks.load_state_dict(within("networks", state))
        for number, mean in enumerate(self.average.means):
            mean.copy_(state[f"mean/{number}"])
        for name, optimiser, weight in self._optimised():
            # Fused optimisers take the layout in memory to be the weight's own, and count steps on its device.
            counts_on = weight.device if optimiser.defaults.get("fused") else "cpu"
            optimiser.state[weight] = {
                key: value.to(counts_on, copy=True) if key == "step" else torch.empty_like(weight).copy_(value)
                for key, value in within(name, state).items()
            }

    def _optimised(self) -> Iterator[tuple[str, torch.optim.Optimizer, Tensor]]:
        pairs = ((each, weight) for each in self.optimisers for g in each.param_groups for weight in g["params"])
        return ((f"optimiser/{number}", *pair) for number, pair in enumerate(pairs))
