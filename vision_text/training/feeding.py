"""Brings batches to a network in training. A GPU learns faster than a core draws, so other processes draw for it."""

import multiprocessing
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from itertools import count, islice

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.utils.data import DataLoader

from vision_text.core.workers import cores

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
BATCHES = 50  # in each draw

Draw = Callable[[Generator], Sequence[Sequence[np.ndarray]]]


def batches(draw: Draw, seed: int, echoes: int, done: int) -> Iterator[list[Tensor]]:
    """From the step after `done`. Each comes `echoes` times, mixed with those of other draws (Choi et al., 2019)."""
    first, skipped = divmod(done, BATCHES * echoes)
    draws = _draws(draw, seed, first)
    recent = deque(islice(draws, echoes - 1), echoes)
    for number, drawn in enumerate(draws, first):
        recent.append(drawn)
        held = [batch for each in recent for batch in each]
        yield from (held[at] for at in np.random.default_rng([seed, number]).permutation(len(held))[skipped:])
        skipped = 0


def _draws(draw: Draw, seed: int, first: int) -> Iterator[list[list[Tensor]]]:
    helpers = _helpers()
    if helpers:
        cv2.setNumThreads(0)  # its threads do not survive a fork
        torch.multiprocessing.set_sharing_strategy("file_system")  # the default holds a file open for each tensor
    loader = DataLoader(
        _Drawing(draw, seed),
        batch_size=None,
        sampler=count(first),
        num_workers=helpers,
        multiprocessing_context="fork" if helpers else None,
    )
    return ([[column.to(DEVICE) for column in batch] for batch in drawn] for drawn in loader)


def _helpers() -> int:
    """They share the pictures with this process, so they must be forked."""
    return (cores() - 1) * (DEVICE.type == "cuda" and "fork" in multiprocessing.get_all_start_methods())


class _Drawing:
    def __init__(self, draw: Draw, seed: int) -> None:
        self._draw, self._seed = draw, seed

    def __getitem__(self, number: int) -> Sequence[Sequence[np.ndarray]]:
        return self._draw(np.random.default_rng([self._seed, number, 1]))
