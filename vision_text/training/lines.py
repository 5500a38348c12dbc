"""Training of the line network."""

import copy
import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from vision_text.training.labels import Scene
from vision_text.training.line_targets import example
from vision_text.training.network import LineNetwork, export
from vision_text.training.synthesis.paint import pick

log = logging.getLogger(__name__)

CROP = (128, 112), 16  # the size of a crop, and how many make a batch
# The network meets small tiles, with padding on every side, so a short second phase shows it those too.
TILES = CROP, ((112, 48), 28), ((64, 64), 32), ((48, 48), 40)
TILE_SHARE, TILE_PACE = 1 / 15, 0.2  # its steps and its first learning rate, as shares of the first phase's
SAVE_EVERY = 500  # steps
DECAY_SHARE = 0.5  # the learning rate falls to zero over this last part of the steps
AVERAGING = 0.997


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
                update = 3.4445 * update + (-4.775 * gram + 2.0315 * gram @ gram) @ update
            kernel.mul_(1 - group["lr"] * group["weight_decay"]).sub_(update.view(kernel.shape), alpha=group["lr"])


def train_lines(
    groups: Sequence[Sequence[Scene]], shares: np.ndarray, steps: int, seed: int, out: Path, state: Path
) -> None:
    """Trains on crops from each group by its share. A second call goes on from the checkpoint `state`."""
    torch.manual_seed(seed)
    network = LineNetwork().to(memory_format=torch.channels_last)
    nn.init.constant_(network.head.bias[:4], -3)
    average = copy.deepcopy(network).eval()
    kernels = [p for p in network.parameters() if p.ndim == 4 and p is not network.head.weight]
    others = [p for p in network.parameters() if all(p is not kernel for kernel in kernels)]
    optimisers = [Muon(kernels, lr=0.01, weight_decay=0.03), torch.optim.AdamW(others, lr=0.003, weight_decay=0)]
    parts, done = [network, average, *optimisers], 0
    if state.exists():
        done, saved = torch.load(state, weights_only=True)
        for part, values in zip(parts, saved, strict=True):
            part.load_state_dict(values)

    recent, total = [], steps + round(TILE_SHARE * steps)
    for step in range(done + 1, total + 1):
        if step <= steps:
            crops, pace = CROP, min(step / 100, 1, (steps + 1 - step) / (DECAY_SHARE * steps))
        else:
            crops, pace = TILES[step % len(TILES)], TILE_PACE * (total + 1 - step) / (total - steps)
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = optimiser.defaults["lr"] * pace
        image, *wanted = _batch(groups, shares, *crops, np.random.default_rng([seed, step]))
        losses = _losses(*network(image.permute(0, 3, 1, 2).float()), *wanted)
        network.zero_grad()
        losses.sum().backward()
        for optimiser in optimisers:
            optimiser.step()
        for mean, value in zip(average.state_dict().values(), network.state_dict().values(), strict=True):
            if value.is_floating_point():
                mean.lerp_(value, max(1 - AVERAGING, 10 / (step + 9)))
        recent.append(losses.detach().numpy())
        if step % SAVE_EVERY == 0 or step == total:
            log.info("step %d of %d, losses %s", step, total, np.mean(recent, axis=0).round(4))
            recent.clear()
            torch.save((step, [part.state_dict() for part in parts]), state.with_suffix(".part"))
            state.with_suffix(".part").replace(state)
            export(average, out)
    export(average, out)


def _batch(
    groups: Sequence[Sequence[Scene]], shares: np.ndarray, size: tuple[int, int], count: int, rng: np.random.Generator
) -> list[Tensor]:
    chosen = (groups[index] for index in rng.choice(len(groups), count, p=shares))
    examples = [example(pick(group, rng), size, rng) for group in chosen]
    return [torch.from_numpy(np.stack(column)) for column in zip(*examples, strict=True)]


def _losses(
    logits: Tensor, shape: Tensor, true_strip: Tensor, strip_weight: Tensor, true_shape: Tensor, shape_weight: Tensor
) -> Tensor:
    """Of the strip (cross-entropy and Dice), the height, the axis and the direction of reading."""
    chance = logits.sigmoid()
    entropy = functional.binary_cross_entropy_with_logits(logits, true_strip, strip_weight)
    dice = 1 - (2 * (chance * true_strip * strip_weight).sum() + 1) / (((chance + true_strip) * strip_weight).sum() + 1)

    def on_lines(error: Tensor) -> Tensor:
        return (error * shape_weight).sum() / (shape_weight.sum() + 1)

    misfit = functional.smooth_l1_loss(shape[:, :3], true_shape[:, :3], reduction="none", beta=0.05)
    forwards = (shape[:, 3:] * true_shape[:, 3:]).sum(dim=1, keepdim=True)  # the log-odds of the true direction
    direction = on_lines(functional.softplus(-forwards))
    return torch.stack([4 * entropy, dice, on_lines(misfit[:, :1]), 0.4 * on_lines(misfit[:, 1:]), 0.3 * direction])
