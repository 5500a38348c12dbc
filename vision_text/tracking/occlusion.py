"""Tells something in front of a line from a change of the line.

New text is written on the old ground, but a passer-by hides the ground too. With the ink taken away by a
morphological closing, the passer-by's outline remains as a step in the ground.
"""

from typing import NamedTuple

import cv2
import numpy as np

from vision_text.core.crops import cut, pixel_size
from vision_text.core.geometry import axes, grown, sides
from vision_text.core.pyramid import Pyramid

HEIGHT, RIM = 20, 4  # pixels of the line in its crop, and above and below it
ROOM = 1.25  # line heights beyond an end; more than the widest space between words
TOUCHING, NEAR = 0.25, 0.45  # and less than any space, and than the margin of a sign
STROKE = np.ones((13, 13), np.uint8)  # thicker than any
STEP = 0.1  # the least step in the ground, as a share of the ink's contrast
LEAST_STEP = 12  # and in grey levels
SHADOW = 0.7  # the share of the light below which it is no change of exposure
SHIFT = 0.075  # line heights by which a step must move to count as moving


class Ground(NamedTuple):
    is_dark: bool
    least_step: float
    pixels: np.ndarray  # under the line
    # Heights from each end to the nearest step or the frame's edge, at most ROOM: for faint, plain and strong steps.
    room: np.ndarray
    has_step: bool  # under the line, or within ROOM of it
    to_edges: np.ndarray  # the room that the frame alone leaves

    @property
    def is_open(self) -> bool:
        """Whether nothing is near enough to hide a part of the line."""
        return bool(self.room[1].min() >= ROOM)

    @property
    def is_framed(self) -> bool:
        """Whether it has the same clear margin at both ends, as on a sign."""
        return bool(self.room[1].min() >= NEAR and np.ptp(self.room[1]) < TOUCHING and self.to_edges.min() >= ROOM)

    @property
    def is_cut_twice(self) -> bool:
        return bool(self.to_edges.max() < NEAR)

    @property
    def is_abutted(self) -> bool:
        """Whether something touches the line, which no label's edge does."""
        return self.has_step and bool(self.room[1].min() < TOUCHING)

    def is_crossed(self, clear: "Ground") -> bool:
        """Whether a part of it differs from a clear view, by more than a change of exposure explains."""
        before = cv2.resize(clear.pixels, self.pixels.shape[::-1]).astype(np.float32) + 1
        excess = self.pixels - before * max(np.median(self.pixels / before), SHADOW)
        return cv2.norm(cv2.blur(excess, (3, 3)), cv2.NORM_INF) > 1.5 * clear.least_step

    def has_shifted(self, before: "Ground") -> bool:
        """A label's own edge keeps its distance from the text, while one that hides text does not."""
        return bool(((self.room[0] > before.room[1] + SHIFT) | (self.room[2] < before.room[1] - SHIFT)).any())


def ground_of(pyramid: Pyramid, line: np.ndarray, clear: Ground | None = None) -> Ground:
    """`clear` is from an earlier view, which knows the ink better than a covered one can."""
    height = max(sides(line)[1], 1)
    outline, end = grown(line, ROOM * height, RIM / HEIGHT * height), round(ROOM * HEIGHT)
    width = pixel_size(outline, HEIGHT / height, 2 * end + 4, 4096)[0]
    crop = cut(pyramid, outline, (width, HEIGHT + 2 * RIM), grey=True)
    if clear is None:
        low, high = np.percentile(crop[RIM:-RIM:2, end:-end], (3, 97))
        rim = np.median(crop[(RIM - 1, -RIM), end:-end])
        is_dark, least_step = bool(rim - low < high - rim), max(LEAST_STEP, STEP * float(high - low))
    else:
        is_dark, least_step = clear.is_dark, clear.least_step
    to_edges = _to_edges(line, pyramid.size)
    # Beyond the frame's edge a stroke is smeared into a band, so the last ground inside stands for it.
    first, last = (int(np.clip(end - HEIGHT * each, 0, width // 2 - 1)) for each in to_edges)
    crop = (~crop if is_dark else crop)[:, first : width - last]
    # A pole is as thin as a stroke, but leaves no ground above or below.
    ground = np.minimum(cv2.morphologyEx(crop, cv2.MORPH_CLOSE, STROKE), crop.max(axis=0))[RIM + 1 : -RIM - 1]
    ground = cv2.copyMakeBorder(~ground if is_dark else ground, 0, 0, first, last, cv2.BORDER_REPLICATE)
    steps = cv2.morphologyEx(ground, cv2.MORPH_GRADIENT, np.ones((4, 4), np.uint8)).max(axis=0)
    halves = steps[width // 2 :: -1], steps[width // 2 :]
    levels = np.multiply((0.5, 1, 2), least_step)
    to_steps = np.transpose([np.searchsorted(np.maximum.accumulate(h), levels) - len(h) + end for h in halves]) / HEIGHT
    has_step = bool(to_steps[1].min() < ROOM)
    return Ground(is_dark, least_step, ground[:, end:-end], np.minimum(to_steps, to_edges), has_step, to_edges)


def _to_edges(line: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """How many heights the line could go on at each end before it met the frame's edge."""
    length, height = sides(line)
    outwards = np.outer((-1, 1), axes(line)[0] * height / max(length, 1)) + 1e-6
    ends = (line[:2] + line[:1:-1]) / 2
    return np.maximum(-ends / outwards, (size - ends) / outwards).min(axis=1)
