"""The scanline network, and its training on synthetic profiles."""

from typing import ClassVar

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional

from vision_text.reading.codes import scanline
from vision_text.reading.codes.symbologies import WIDTHS
from vision_text.training.feeding import BATCHES
from vision_text.training.fitting import Run, fit
from vision_text.training.networks import Added, layer
from vision_text.training.synthesis.profiles import LENGTH, Profile, random_profile

BATCH = 32
PLACES = (np.arange(LENGTH // scanline.STEP) + 0.5) * scanline.STEP  # of the outputs, in samples
PEAK, CORE = 3.2, 6.0  # samples from a symbol's centre: the deviation of its peak, and how far it is named
UNNAMED = -100


class ScanlineNetwork(nn.Module):
    """From scan lines to logits at each step: that a symbol is centred there, and which one it is."""

    FORMAT, EXAMPLE = scanline.FORMAT, (1, 1, 1, LENGTH)
    FREE_AXES: ClassVar = {"lines": (0, 3), "logits": (0, 1)}

    def __init__(self) -> None:
        super().__init__()
        self.edges = nn.Sequential(
            layer(1, 24, (1, 10), (1, 2), padding=(0, 4)), layer(24, 64, (1, 6), (1, 2), padding=(0, 2))
        )
        reaches = (1, 2, 4, 8, 1, 3, 6, 2, 1)
        self.context = nn.Sequential(
            *(Added(layer(64, 64, (1, 3), padding=(0, reach), dilation=(1, reach))) for reach in reaches),
            layer(64, 96, 1),
        )
        self.head = nn.Conv2d(96, 1 + len(WIDTHS), 1)

    def forward(self, lines: Tensor) -> Tensor:
        return self.head(self.context(self.edges(lines))).permute(0, 2, 3, 1)[:, 0]


def train_scanline(run: Run) -> None:
    def batch(rng: Generator) -> tuple[np.ndarray, ...]:
        profiles = [random_profile(rng) for _ in range(BATCH * run.batch_scale)]
        lines = scanline.standardised(np.stack([profile.grey for profile in profiles]))
        return lines[:, None, None], *(np.stack(column) for column in zip(*map(_targets, profiles), strict=True))

    fit(ScanlineNetwork, lambda rng: [batch(rng) for _ in range(BATCHES)], _losses, run)


def _losses(network: ScanlineNetwork, lines: Tensor, peaks: Tensor, names: Tensor) -> Tensor:
    logits, named = network(lines), names != UNNAMED
    centring = functional.binary_cross_entropy_with_logits(logits[..., 0], peaks)
    return torch.stack([3 * centring, functional.cross_entropy(logits[named][:, 1:], names[named])])


def _targets(profile: Profile) -> tuple[np.ndarray, np.ndarray]:
    """For each output: how near it is to the centre of a whole symbol, and that symbol if it is near."""
    starts, ends = profile.bounds[:-1], profile.bounds[1:]
    centres = np.append(np.where((starts >= 0) & (ends <= LENGTH), (starts + ends) / 2, -LENGTH), -LENGTH)
    distances = abs(PLACES[:, None] - centres)
    nearest, distance = distances.argmin(axis=1), distances.min(axis=1)
    names = np.where(distance < CORE, np.array([*profile.symbols, UNNAMED])[nearest], UNNAMED)
    return np.exp(-0.5 * (distance / PEAK) ** 2).astype(np.float32), names
