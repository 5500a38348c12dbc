"""Sub-pixel corners for a decoded code. Readers give whole pixels of a small crop, which is too coarse for a pose."""

import cv2
import numpy as np

from vision_text.core.geometry import quad_of_xyxy, sides, transformed
from vision_text.core.kernels import kernel
from vision_text.core.pyramid import Pyramid

MODULE = 5  # samples across an edge
RIM = 4  # samples on each side of an edge; less than a module, or an inner edge would count
PLACES = 64  # along each side
SQUARE = quad_of_xyxy(0, 0, 1, 1)
INWARDS = np.roll(SQUARE, -2, axis=0) - np.roll(SQUARE, -1, axis=0)  # from the top, the right, the bottom, the left
ALONG = SQUARE[:, None] + (np.arange(PLACES)[:, None] + 0.5) / PLACES * np.roll(INWARDS, 1, axis=0)[:, None]
ON_SIDES = np.repeat(ALONG, 2 * RIM, axis=1).astype(np.float32)
ACROSS = np.tile((np.arange(2 * RIM)[:, None] + 0.5 - RIM) * INWARDS[:, None], (1, PLACES, 1)).astype(np.float32)


def refined(pyramid: Pyramid, quad: np.ndarray, module: float) -> np.ndarray:
    """Fits a line to the step from ink to margin along each side."""
    shortest = min(sides(quad))
    sample = 1 / min(max(MODULE * shortest / module, 50), 250)  # as a share of a side
    level = pyramid.level_for(1.1 * sample * shortest)
    scale = np.float32(pyramid.scale(level))
    to_level = cv2.getPerspectiveTransform(SQUARE, quad.astype(np.float32) / scale - np.float32(0.5))
    places = cv2.perspectiveTransform(cv2.scaleAdd(ACROSS, sample, ON_SIDES), to_level)
    bands = cv2.remap(pyramid.colour[level], places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    ends = np.empty((4, 2))
    _fit_edges(cv2.cvtColor(bands, cv2.COLOR_BGR2GRAY).reshape(4, PLACES, -1), np.empty((2, PLACES)), ends)
    shifts = ends[:, :1] * INWARDS + (ends[:, 1:] * INWARDS)[[3, 0, 1, 2]]
    corners = (transformed(SQUARE + sample * shifts, to_level) + np.float32(0.5)) * scale
    return corners if abs(ends).max() < RIM and cv2.isContourConvex(corners) else quad


@kernel
def _fit_edges(bands: np.ndarray, scratch: np.ndarray, ends: np.ndarray) -> None:
    """For each side, how many samples inwards its edge starts and ends. Outliers lose their weight."""
    weights, depths, polarity = scratch[0], scratch[1], 0.0
    for side in range(4):
        for place in range(PLACES):
            polarity += float(bands[side, place, 0]) - float(bands[side, place, -1])
    for side in range(4):
        for place in range(PLACES):
            weight, moment, line = 1e-6, 0.0, bands[side, place]
            for i in range(2 * RIM - 1):
                step = max((float(line[i]) - float(line[i + 1])) * np.sign(polarity), 0.0) ** 2
                weight, moment = weight + step, moment + step * (i + 1 - RIM)
            weights[place], depths[place] = weight, moment / weight
        middle = slope = 0.0
        for is_robust in range(2):
            total = x = y = xx = xy = 0.0
            for place in range(PLACES):
                at, depth = (2 * place + 1) / PLACES - 1, depths[place]
                weight = weights[place] / (1 + is_robust * (2 * (depth - middle - slope * at)) ** 4)
                total, x, y = total + weight, x + weight * at, y + weight * depth
                xx, xy = xx + weight * at * at, xy + weight * at * depth
            slope = (total * xy - x * y) / (total * xx - x * x)
            middle = (y - slope * x) / total
        ends[side, 0], ends[side, 1] = middle - slope, middle + slope
