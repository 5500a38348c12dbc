"""From the line network's maps to rotated lines."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from vision_text.locating.network import END_MARGIN, SHAPE_STRIDE, STRIP_STRIDE, UNIT_HEIGHT

ON_STRIP = -0.4  # the logit from which a pixel belongs to a strip
LEAST_SCORE = 0.7
LEAST_BEND = 0.25  # of the height; below it a line counts as straight


class Line(NamedTuple):
    quad: np.ndarray
    score: float
    height: float
    forwards: float  # the log-odds that it is read from the quad's left to its right
    bend: float


def lines_in(strip: np.ndarray, shape: np.ndarray) -> Iterator[Line]:
    """A line for each connected strip, in the pixels of the network's input."""
    count, owners, boxes, _ = cv2.connectedComponentsWithStats((strip > ON_STRIP).view(np.uint8), connectivity=4)
    for owner in range(1, count):
        left, top, width, height, pixels = boxes[owner]
        if pixels >= 3:
            y, x = np.nonzero(owners[top : top + height, left : left + width] == owner)
            y, x = y + top, x + left
            chances = 1 / (1 + np.exp(-strip[y, x]))
            if (score := float(chances @ chances / chances.sum())) >= LEAST_SCORE:
                coarse = SHAPE_STRIDE // STRIP_STRIDE
                points = (np.column_stack([x, y]) + 0.5) * STRIP_STRIDE
                yield _fitted(points, chances / chances.sum(), shape[:, y // coarse, x // coarse], score)


def _fitted(points: np.ndarray, weights: np.ndarray, shapes: np.ndarray, score: float) -> Line:
    log_height, cos_2, sin_2, *forwards = shapes @ weights
    height, centre = UNIT_HEIGHT * np.exp(log_height), weights @ points
    offsets = points - centre
    (xx, xy), (_, yy) = (offsets.T * weights) @ offsets
    # A long strip gives its own angle precisely; for a short one the network knows better.
    doubt = 2 * max(0.0, 1 - np.hypot(cos_2, sin_2))  # where neither knows, level wins
    angle = np.arctan2(2 * xy + 0.3 * height**2 * sin_2, xx - yy + 0.3 * height**2 * (cos_2 + doubt)) / 2
    basis = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    along, across = basis @ offsets.T
    reach = END_MARGIN * height + STRIP_STRIDE / 2
    ends = np.array([along.min() - reach, along.max() + reach])
    middles, heights, bend = np.zeros(2), np.full(2, height), 0.0
    if ends[1] - ends[0] > 3 * height:
        heights *= np.exp(np.clip(ends * ((weights * along) @ shapes[0]) / (weights @ along**2), -0.4, 0.4))
        powers = np.vander(along, 3).T
        curve = np.linalg.solve((powers * weights) @ powers.T + 1e-9 * np.eye(3), (powers * weights) @ across)
        sag = -curve[0] * (ends[1] - ends[0]) ** 2 / 4
        if abs(sag) > LEAST_BEND * height:
            middles, bend = np.polyval(curve, ends), float(sag)
    corners = np.column_stack(
        [ends[[0, 1, 1, 0]], middles[[0, 1, 1, 0]] + heights[[0, 1, 1, 0]] * (-0.5, -0.5, 0.5, 0.5)]
    )
    return Line((centre + corners @ basis).astype(np.float32), score, float(height), float(basis[0] @ forwards), bend)
