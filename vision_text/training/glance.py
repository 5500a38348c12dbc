"""Training of the glance network."""

from collections.abc import Callable

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from vision_text.reading.text.network import HEIGHT, STRETCH, WAYS, Way, indices, plane
from vision_text.training.crops import Crop
from vision_text.training.feeding import BATCHES
from vision_text.training.fitting import Run, fit
from vision_text.training.networks import GlanceNetwork

# How the crops of a batch lie. Only the upright ones are spelt.
OTHER_WAYS = [Way(is_turned=True)] * 6 + [Way(is_mirrored=True)] * 5 + [Way(is_turned=True, is_mirrored=True)] * 3
UPRIGHT = [Way()] * 82
HOPELESS = 1.2  # the loss for each character from which a crop counts less


def train_glance(crops: Callable[[int, Generator], list[Crop]], run: Run) -> None:
    ways = UPRIGHT * run.batch_scale + OTHER_WAYS * run.batch_scale

    def draw(rng: Generator) -> list[tuple[np.ndarray, ...]]:
        """Crops of like length share a batch, so that none needs padding."""
        by_length = sorted(crops(len(ways) * BATCHES, rng), key=lambda crop: crop.aspect)
        places = rng.permuted(np.arange(len(by_length)).reshape(BATCHES, -1), axis=1)
        return [_batch([by_length[at] for at in row], ways) for row in places]

    fit(GlanceNetwork, draw, _losses, run)


def _batch(crops: list[Crop], ways: list[Way]) -> tuple[np.ndarray, ...]:
    width = 8 * max(2, round(np.mean([crop.aspect for crop in crops]) * HEIGHT * STRETCH / 8))
    planes = np.stack([way.applied(plane(crop.image, width)) for crop, way in zip(crops, ways, strict=True)])
    classes = [WAYS.index(way._replace(is_stacked=crop.is_stacked)) for crop, way in zip(crops, ways, strict=True)]
    spelt = [indices(crop.text) for crop in crops[: ways.count(Way())]]
    signs, lengths = [index for each in spelt for index in each], [len(each) for each in spelt]
    columns = signs, lengths, classes, [bool(crop.text) for crop in crops]
    return planes[:, None], *(np.array(column, np.int64) for column in columns)


def _losses(
    network: GlanceNetwork, planes: Tensor, wanted: Tensor, lengths: Tensor, classes: Tensor, has_text: Tensor
) -> Tensor:
    """Of the spelling (CTC), and of the way up."""
    signs, ways = network(planes)
    steps = [signs.shape[1]] * len(lengths)
    spelling = functional.ctc_loss(
        signs[: len(steps)].transpose(0, 1), wanted, steps, lengths.tolist(), 0, "none", True
    )
    # Some crops come out unreadable, and their noise would drown what the others teach.
    bearable = HOPELESS * (lengths + 1)
    spelling = spelling @ (bearable / spelling.detach().maximum(bearable)) ** 2
    way_up = functional.nll_loss(ways, classes, reduction="none") * has_text
    return torch.stack([spelling / (len(wanted) + len(lengths)), 0.5 * way_up.mean()])
