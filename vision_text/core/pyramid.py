"""A frame at every scale."""

import math
from collections.abc import Callable
from contextlib import nullcontext
from threading import Lock
from typing import Generic, TypeVar

import cv2
import numpy as np

T = TypeVar("T")

SMALLEST_SIDE = 12  # pixels; a line as high as the frame is of the size that the models look for here


class Levels(Generic[T]):
    """A value for each pyramid level, made on first use and only once."""

    def __init__(self, make: Callable[[int], T]) -> None:
        self._make = make
        self._locks: dict[int, Lock] = {}
        self._made: dict[int, T] = {}

    def __getitem__(self, level: int) -> T:
        with self._locks.setdefault(level, Lock()):
            if level not in self._made:
                self._made[level] = self._make(level)
            return self._made[level]


class Pyramid:
    """Ever smaller copies of a BGR image. A point of level `n`, times `scale(n)`, is that point in the frame."""

    def __init__(self, image: np.ndarray, per_octave: int = 1) -> None:
        self.per_octave = per_octave
        self.size = image.shape[1], image.shape[0]
        self.depth = 1 + max(0, int(per_octave * math.log2(min(self.size) / SMALLEST_SIDE)))

        # No closure refers to `self` or to its own `Levels`: a cycle would keep each frame alive until a collection.
        octaves, halving = [image], Lock()

        def shrunk(level: int) -> np.ndarray:
            octave, step = divmod(level, per_octave)
            with halving if octave else nullcontext():
                while len(octaves) <= octave:
                    octaves.append(_halved(octaves[-1]))
            factor = 2 ** (-step / per_octave)
            return cv2.resize(octaves[octave], None, fx=factor, fy=factor) if step else octaves[octave]

        self.colour = colour = Levels(shrunk)
        self.grey = Levels(lambda level: cv2.cvtColor(colour[level], cv2.COLOR_BGR2GRAY))

    def scale(self, level: int) -> float:
        return 2 ** (level / self.per_octave)

    def level_for(self, shrink: float) -> int:
        """The smallest level that is not shrunk by more than `shrink`."""
        return min(self.depth - 1, int(self.per_octave * math.log2(max(shrink, 1))))


def _halved(image: np.ndarray) -> np.ndarray:
    height, width = (max(1, side // 2) for side in image.shape[:2])
    return cv2.resize(image[: 2 * height, : 2 * width], (width, height), interpolation=cv2.INTER_AREA)
