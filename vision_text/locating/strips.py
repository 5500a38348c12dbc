"""From the line network's maps to rotated lines."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from vision_text.core.kernels import kernel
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
    if strip.max() < math.log(LEAST_SCORE / (1 - LEAST_SCORE)):
        return
    count, owners, boxes, _ = cv2.connectedComponentsWithStats((strip > ON_STRIP).view(np.uint8), connectivity=4)
    for owner in range(1, count):
        if (pixels := boxes.item(owner, cv2.CC_STAT_AREA)) >= 3:
            points = np.empty((3 + len(shape), pixels))
            _collect(strip, shape, owners, owner, boxes[owner], points)
            if (score := float(points[0] @ points[0] / points[0].sum())) >= LEAST_SCORE:
                yield _fitted(points[1:3], points[0] / points[0].sum(), points[3:], score)


@kernel
def _collect(
    strip: np.ndarray, shape: np.ndarray, owners: np.ndarray, owner: int, box: np.ndarray, points: np.ndarray
) -> None:
    """A column for each pixel of a strip: its chance, x, y and shape."""
    count, coarse = 0, SHAPE_STRIDE // STRIP_STRIDE
    for y in range(box[1], box[1] + box[3]):
        for x in range(box[0], box[0] + box[2]):
            if owners[y, x] == owner:
                points[0, count] = 1 / (1 + math.exp(-strip[y, x]))
                points[1, count], points[2, count] = (x + 0.5) * STRIP_STRIDE, (y + 0.5) * STRIP_STRIDE
                for channel in range(len(shape)):
                    points[3 + channel, count] = shape[channel, y // coarse, x // coarse]
                count += 1


def _fitted(points: np.ndarray, weights: np.ndarray, shapes: np.ndarray, score: float) -> Line:
    log_height, cos_2, sin_2, forwards_x, forwards_y = (shapes @ weights).tolist()
    height, centre = UNIT_HEIGHT * math.exp(log_height), points @ weights
    offsets = points - centre[:, None]
    (xx, xy), (_, yy) = ((offsets * weights) @ offsets.T).tolist()
    # A long strip gives its own angle precisely; for a short one the network knows better.
    doubt = 2 * max(0.0, 1 - math.hypot(cos_2, sin_2))  # where neither knows, level wins
    angle = math.atan2(2 * xy + 0.3 * height**2 * sin_2, xx - yy + 0.3 * height**2 * (cos_2 + doubt)) / 2
    cos, sin = math.cos(angle), math.sin(angle)
    basis = np.array([[cos, sin], [-sin, cos]])
    along, across = basis @ offsets
    reach = END_MARGIN * height + STRIP_STRIDE / 2
    ends = float(along.min()) - reach, float(along.max()) + reach
    middles, heights, bend = [0.0, 0.0], [height, height], 0.0
    if ends[1] - ends[0] > 3 * height:
        powers = np.array([along * along, along, np.ones(len(along))])
        weighted = powers * weights
        moments = weighted @ powers.T
        widening = float(weighted[1] @ shapes[0] / moments[1, 1])
        heights = [height * math.exp(min(max(end * widening, -0.4), 0.4)) for end in ends]
        curve = cv2.solve(moments, weighted @ across[:, None])[1].ravel()
        sag = -curve[0] * (ends[1] - ends[0]) ** 2 / 4
        if abs(sag) > LEAST_BEND * height:
            middles, bend = np.polyval(curve, ends).tolist(), float(sag)
    corners = [(ends[end], middles[end] + side * heights[end] / 2) for end, side in ((0, -1), (1, -1), (1, 1), (0, 1))]
    return Line((centre + corners @ basis).astype(np.float32), score, height, cos * forwards_x + sin * forwards_y, bend)
