"""Training of the line network."""

from collections.abc import Sequence
from itertools import cycle, islice

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from vision_text.training.feeding import BATCHES
from vision_text.training.fitting import Run, fit
from vision_text.training.labels import Scene, mixed
from vision_text.training.line_targets import example
from vision_text.training.networks import LineNetwork
from vision_text.training.synthesis.paint import pick

# The width and height of a crop, and how many make a batch. Small tiles have padding on every side, so they come too.
SHAPES = (128, 112, 16), (144, 64, 24), (128, 112, 16), (80, 64, 36), (128, 112, 16), (112, 48, 28), (48, 48, 48)
SCENES = 30  # synthetic ones for each draw, which are then forgotten


def train_lines(photos: list[list[Scene]], synthetic: Sequence[Scene], run: Run) -> None:
    def draw(rng: Generator) -> list[list[np.ndarray]]:
        fresh = [Scene(pick(synthetic, rng).make) for _ in range(min(len(synthetic), SCENES * run.batch_scale))]
        groups, shares = mixed(photos, fresh)

        def batch(width: int, height: int, count: int) -> list[np.ndarray]:
            chosen = (groups[at] for at in rng.choice(len(groups), count * run.batch_scale, p=shares))
            examples = [example(pick(group, rng), (width, height), rng) for group in chosen]
            return [np.stack(column) for column in zip(*examples, strict=True)]

        return [batch(*shape) for shape in islice(cycle(SHAPES), BATCHES)]

    fit(LineNetwork, draw, _losses, run)


def _losses(
    network: LineNetwork,
    image: Tensor,
    true_strip: Tensor,
    strip_weight: Tensor,
    true_shape: Tensor,
    shape_weight: Tensor,
) -> Tensor:
    """Of the strip (cross-entropy and Dice), the height, the axis and the direction of reading."""
    logits, shape = network(image.permute(0, 3, 1, 2).float())
    chance = logits.sigmoid()
    entropy = functional.binary_cross_entropy_with_logits(logits, true_strip, strip_weight)
    dice = 1 - (2 * (chance * true_strip * strip_weight).sum() + 1) / (((chance + true_strip) * strip_weight).sum() + 1)

    def on_lines(error: Tensor) -> Tensor:
        return (error * shape_weight).sum() / (shape_weight.sum() + 1)

    misfit = functional.smooth_l1_loss(shape[:, :3], true_shape[:, :3], reduction="none", beta=0.05)
    forwards = (shape[:, 3:] * true_shape[:, 3:]).sum(dim=1, keepdim=True)  # the log-odds of the true direction
    direction = on_lines(functional.softplus(-forwards))
    return torch.stack([4 * entropy, dice, on_lines(misfit[:, :1]), 0.4 * on_lines(misfit[:, 1:]), 0.3 * direction])
