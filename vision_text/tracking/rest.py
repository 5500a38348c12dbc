"""Lets the tracker of a small window skip the frames in which nothing happens."""

from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from vision_text.core.frame import Frame
from vision_text.core.pyramid import Pyramid
from vision_text.tracking.camera import NOTICEABLE
from vision_text.tracking.clock import Moment
from vision_text.tracking.memory import Memory
from vision_text.tracking.states import State

LONGEST = 0.5  # seconds
LOWEST = 20  # pixels of the picture that is compared; small enough to average out noise, and it still shows a point
SHARE = 0.1  # of its contrast by which a pixel may differ, so that a dim display is watched more closely


class Rest(NamedTuple):
    picture: np.ndarray
    tolerance: float
    size: tuple[int, ...]
    since: Moment

    @classmethod
    def begun(cls, image: np.ndarray, memory: Memory) -> "Rest | None":
        """None while a track waits for something."""
        is_settled = all(t.state is State.VISIBLE and not (t.doubted or t.rival) for t in memory.tracks)
        if not (is_settled and memory.scene):
            return None
        picture = _small(image)
        middle = picture[len(picture) // 4 : -(len(picture) // 4) or None]
        contrast = 3 * cv2.meanStdDev(middle[:, middle.shape[1] // 4 : -(middle.shape[1] // 4) or None])[1].max()
        return cls(picture.copy(), min(SHARE * contrast, NOTICEABLE), image.shape, memory.scene.now)

    def goes_on(self, image: np.ndarray, memory: Memory) -> bool:
        if image.shape != self.size or not memory.scene or memory.scene.now.since(self.since) >= LONGEST:
            return False
        return cv2.norm(_small(image), self.picture, cv2.NORM_INF) <= self.tolerance


def rested(memory: Memory, frame: Frame) -> Memory:
    """Only the clock goes on."""
    return memory._replace(scene=memory.scene and replace(memory.scene, now=memory.scene.now.next(frame)))


def _small(image: np.ndarray) -> np.ndarray:
    pyramid = Pyramid(image)
    return pyramid.colour[pyramid.level_for(len(image) / LOWEST)]
