"""Training of the glance network."""

from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from vision_text.reading.text.network import HEIGHT, STRETCH, WAYS, Way, indices, plane
from vision_text.training.crops import Crop
from vision_text.training.fitting import fit, schedule, start_from
from vision_text.training.networks import GlanceNetwork

BATCH, BATCHES = 96, 100  # so many batches are drawn at once and sorted by length, so that none needs padding
# How the first crops of each batch lie. The others are upright, and only they are spelt.
OTHER_WAYS = [Way(is_turned=True)] * 6 + [Way(is_mirrored=True)] * 5 + [Way(is_turned=True, is_mirrored=True)] * 3
HOPELESS = 1.2  # the loss for each character from which a crop counts less


def train_glance(
    draw: Callable[[int, Generator], list[Crop]], steps: int, seed: int, start: Path | None, out: Path, state: Path
) -> None:
    torch.manual_seed(seed)
    network = GlanceNetwork().to(memory_format=torch.channels_last)

    @lru_cache(1)
    def drawn(number: int) -> list[list[Crop]]:
        rng = np.random.default_rng([seed, number])
        crops = sorted(draw(BATCH * BATCHES, rng), key=lambda crop: crop.aspect)
        return [
            [crops[BATCH * batch + index] for index in rng.permutation(BATCH)] for batch in rng.permutation(BATCHES)
        ]

    def losses_at(step: int) -> Tensor:
        crops = drawn(step // BATCHES)[step % BATCHES]
        ways = OTHER_WAYS + [Way()] * (BATCH - len(OTHER_WAYS))
        width = 8 * max(2, round(np.mean([crop.aspect for crop in crops]) * HEIGHT * STRETCH / 8))
        planes = np.stack([way.applied(plane(crop.image, width)) for crop, way in zip(crops, ways, strict=True)])
        classes = [WAYS.index(way._replace(is_stacked=crop.is_stacked)) for crop, way in zip(crops, ways, strict=True)]
        signs, found = network(torch.from_numpy(planes)[:, None])
        return _losses(signs, found, [crop.text for crop in crops], classes)

    if start:
        start_from(start, network, losses_at)
    fit(network, losses_at, schedule(steps, decay_share=0.8, peak=0.5 if start else 1), out, state)


def _losses(signs: Tensor, ways: Tensor, texts: list[str], classes: list[int]) -> Tensor:
    """Of the spelling (CTC), and of the way up."""
    spelt = [indices(text) for text in texts[len(OTHER_WAYS) :]]
    wanted = torch.tensor([index for each in spelt for index in each], dtype=torch.long)
    lengths = [signs.shape[1]] * len(spelt), [len(each) for each in spelt]
    spelling = functional.ctc_loss(signs[len(OTHER_WAYS) :].transpose(0, 1), wanted, *lengths, 0, "none", True)
    # Some crops come out unreadable, and their noise would drown what the others teach.
    bearable = HOPELESS * (torch.tensor(lengths[1]) + 1)
    spelling = spelling @ (bearable / spelling.detach().maximum(bearable)) ** 2
    way_up = functional.nll_loss(ways, torch.tensor(classes), reduction="none") * torch.tensor([*map(bool, texts)])
    return torch.stack([spelling / (len(wanted) + len(spelt)), 0.5 * way_up.mean()])
