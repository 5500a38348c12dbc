"""The training loop that all networks share."""

import copy
import logging
import time
from collections.abc import Callable, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.optim.swa_utils import get_ema_multi_avg_fn

from vision_text.training.exporting import export, start_from
from vision_text.training.feeding import DEVICE, Draw, batches

log = logging.getLogger(__name__)

SAVE_EVERY = 60  # seconds
WARM_UP = 100  # steps
DECAY_SHARE = 0.8  # of the steps, over which the learning rate falls to zero
FURTHER = 0.6  # of the learning rate, for a network that was trained before
SETTLING_SHARE = 0.1  # of the steps; in these last ones a batch is normalised as in use, and not by its own statistics
AVERAGING = 0.997


class Run(NamedTuple):
    steps: int
    seed: int
    batch_scale: int
    echoes: int
    start: Path | None
    out: Path
    state: Path  # the checkpoint


class Muon(torch.optim.Optimizer):
    """Momentum with orthogonalised updates (Jordan et al., 2024). PyTorch's own uses bfloat16, slow on most CPUs."""

    def __init__(self, kernels: list[nn.Parameter], lr: float, weight_decay: float) -> None:
        super().__init__(kernels, {"lr": lr, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self) -> None:
        group = self.param_groups[0]
        for kernel in group["params"]:
            momentum = self.state[kernel].setdefault("momentum", torch.zeros_like(kernel)).lerp_(kernel.grad, 0.05)
            update = kernel.grad.lerp(momentum, 0.95).flatten(1)
            update /= update.norm() + 1e-8
            for _ in range(5):
                gram = update @ update.T
                update = update.addmm(gram.addmm(gram, gram, beta=-4.775, alpha=2.0315), update, beta=3.4445)
            kernel.mul_(1 - group["lr"] * group["weight_decay"]).sub_(update.view(kernel.shape), alpha=group["lr"])


def fit(make: Callable[[], nn.Module], draw: Draw, losses_of: Callable[..., Tensor], run: Run) -> None:
    """Writes the running mean of the weights. `losses_of` takes the network and a batch's columns."""
    torch.manual_seed(run.seed)
    network = make().to(DEVICE, memory_format=torch.channels_last)
    if run.start:
        samples = islice(batches(draw, run.seed, 1, 0), WARM_UP // 5)
        start_from(run.start, network, lambda: [losses_of(network, *batch) for batch in samples])
    average = copy.deepcopy(network).eval()
    kernels = [p for p in network.parameters() if p.ndim == 4 and p is not network.head.weight]
    others = [p for p in network.parameters() if all(p is not kernel for kernel in kernels)]
    optimisers = [Muon(kernels, lr=0.01, weight_decay=0.03), torch.optim.AdamW(others, lr=0.003, weight_decay=0)]
    parts, step = [network, average, *optimisers], 0
    if run.state.exists():
        step, saved = torch.load(run.state, DEVICE, weights_only=True)
        for part, values in zip(parts, saved, strict=True):
            part.load_state_dict(values)

    means, weights = _floats(average), _floats(network)
    feed, recent, saved_at = batches(draw, run.seed, run.echoes, step), [], time.monotonic()
    while step < run.steps:
        step += 1
        pace = min(step / WARM_UP, 1, (run.steps + 1 - step) / (DECAY_SHARE * run.steps))
        if network.training and step > max(WARM_UP, (1 - SETTLING_SHARE) * run.steps):
            network.load_state_dict(average.state_dict())
            network.eval()
        losses = losses_of(network, *next(feed))
        network.zero_grad()
        losses.sum().backward()
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = optimiser.defaults["lr"] * pace * (FURTHER if run.start else 1)
            optimiser.step()
        get_ema_multi_avg_fn(min(AVERAGING, (step - 1) / (step + 9)))(means, weights, step)
        recent.append(losses.detach())
        if time.monotonic() > saved_at + SAVE_EVERY or step == run.steps:
            log.info("step %d of %d, losses %s", step, run.steps, torch.stack(recent).mean(0).cpu().numpy().round(4))
            export(average, run.out)  # first, so that a run whose checkpoint is complete has its output
            _save(step, parts, run.state)
            recent, saved_at = [], time.monotonic()


def _floats(network: nn.Module) -> list[Tensor]:
    return [each for each in network.state_dict().values() if each.is_floating_point()]


def _save(step: int, parts: Sequence[nn.Module | torch.optim.Optimizer], state: Path) -> None:
    torch.save((step, [part.state_dict() for part in parts]), state.with_suffix(".part"))
    state.with_suffix(".part").replace(state)
