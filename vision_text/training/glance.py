"""Training of the glance network."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from itertools import groupby
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from vision_text.reading.glance import ALPHABET, HEIGHT, OTHER, STRETCH, plane
from vision_text.training.fitting import fit, schedule
from vision_text.training.networks import GlanceNetwork
from vision_text.training.synthesis.crops import Crop

BATCH, BATCHES = 48, 40  # so many batches are drawn at once and sorted by length, so that none needs padding
UPSIDE_DOWN = 5  # crops of each batch
HOPELESS = 1.2  # the loss for each character from which a crop counts less
INDICES = {sign: index for index, sign in enumerate(ALPHABET)}


def train_glance(draw: Callable[[Generator], Crop], steps: int, seed: int, out: Path, state: Path) -> None:
    torch.manual_seed(seed)
    network = GlanceNetwork().to(memory_format=torch.channels_last)

    def drawn(number: int) -> list[list[Crop]]:
        rng = np.random.default_rng([seed, number])
        crops = sorted((draw(rng) for _ in range(BATCH * BATCHES)), key=lambda crop: crop.aspect)
        return [
            [crops[BATCH * batch + index] for index in rng.permutation(BATCH)] for batch in rng.permutation(BATCHES)
        ]

    def losses_at(step: int) -> Tensor:
        number = step // BATCHES
        batches, _ = ordered(number), ordered(number + 1)
        crops = batches.result()[step % BATCHES]
        width = 8 * round(np.mean([crop.aspect for crop in crops]) * HEIGHT * STRETCH / 8)
        planes = np.stack([plane(crop.image, width) for crop in crops])
        planes[:UPSIDE_DOWN] = planes[:UPSIDE_DOWN, ::-1, ::-1]
        signs, upside_down = network(torch.from_numpy(planes)[:, None])
        return _losses(signs, upside_down, [crop.text for crop in crops])

    with ThreadPoolExecutor(1) as painter:
        ordered = lru_cache(2)(lambda number: painter.submit(drawn, number))
        fit(network, losses_at, schedule(steps, decay_share=0.8), out, state)


def _losses(signs: Tensor, upside_down: Tensor, texts: list[str]) -> Tensor:
    """Of the spelling (CTC), which the turned crops are spared, and of the way up."""
    spelt = [_spelt(text) for text in texts[UPSIDE_DOWN:]]
    wanted = torch.tensor([index for indices in spelt for index in indices], dtype=torch.long)
    lengths = [signs.shape[1]] * len(spelt), [len(indices) for indices in spelt]
    spelling = functional.ctc_loss(signs[UPSIDE_DOWN:].transpose(0, 1), wanted, *lengths, 0, "none", True)
    # Some crops come out unreadable, and their noise would drown what the others teach.
    bearable = HOPELESS * (torch.tensor(lengths[1]) + 1)
    spelling = spelling @ (bearable / spelling.detach().maximum(bearable)) ** 2
    is_turned, has_text = torch.arange(len(texts)) < UPSIDE_DOWN, torch.tensor([bool(text) for text in texts])
    way_up = functional.binary_cross_entropy_with_logits(upside_down, is_turned.float(), has_text.float())
    return torch.stack([spelling / (len(wanted) + len(spelt)), 0.5 * way_up])


def _spelt(text: str) -> list[int]:
    runs = groupby(text, INDICES.__contains__)
    return [INDICES[sign] for is_known, run in runs for sign in (run if is_known else OTHER)]
