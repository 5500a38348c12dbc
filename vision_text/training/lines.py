"""Training of the line network."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from vision_text.training.fitting import fit, schedule, start_from
from vision_text.training.labels import Scene
from vision_text.training.line_targets import example
from vision_text.training.networks import LineNetwork
from vision_text.training.synthesis.paint import pick

# The width and height of a crop, and how many make a batch. Small tiles have padding on every side, so they come too.
BATCHES = (128, 112, 16), (144, 64, 24), (128, 112, 16), (80, 64, 36), (128, 112, 16), (112, 48, 28), (48, 48, 48)


def train_lines(
    groups: Sequence[Sequence[Scene]],
    shares: np.ndarray,
    steps: int,
    seed: int,
    start: Path | None,
    out: Path,
    state: Path,
) -> None:
    """Trains on crops from each group by its share."""
    torch.manual_seed(seed)
    network = LineNetwork().to(memory_format=torch.channels_last)
    nn.init.constant_(network.head.bias[:4], -3)

    def losses_at(step: int) -> Tensor:
        width, height, count = BATCHES[step % len(BATCHES)]
        image, *wanted = _batch(groups, shares, (width, height), count, np.random.default_rng([seed, step]))
        return _losses(*network(image.permute(0, 3, 1, 2).float()), *wanted)

    if start:
        start_from(start, network, losses_at)
    fit(network, losses_at, schedule(steps, decay_share=0.7, peak=0.7 if start else 1), out, state)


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
