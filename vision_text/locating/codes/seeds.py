"""A closer look at one window of the cascade for bars: the angle of its edges, and the runs between them."""

import math
from typing import NamedTuple

import numpy as np

from vision_text.core.kernels import inlined, kernel
from vision_text.core.pyramid import Pyramid

MEAN_RUN = 1.8  # modules in a bar or a space
SAMPLES, APART = 200, 3.0  # along a scan line, two to a pixel of the window's level; pixels to the line on each side
CLEAR = 0.12  # the height of an edge, as a share of the highest
WIDEST = 3.0  # times the mean run; a wider one is a quiet zone


class Seed(NamedTuple):
    """A place that may lie inside a barcode."""

    centre: np.ndarray
    across: complex  # the step over one module, at a right angle to the bars
    coherence: float  # of the gradients, from 0 to 1
    likeness: float  # the correlation of the edges on two scan lines
    runs: int
    variety: float  # the deviation of the runs' widths over their mean
    periodicity: float  # the correlation of a scan line's edges with themselves, a bar and a space on

    def to_frame(self, points: np.ndarray) -> np.ndarray:
        """From modules across and along the bars."""
        x, y = self.across.real, self.across.imag
        return (points @ np.array([[x, y], [-y, x]]) + self.centre).astype(np.float32)


def seed_at(pyramid: Pyramid, centre: np.ndarray, level: int) -> Seed:
    """It is measured an octave below the window's level, where there is one, as bars there are a pixel or two wide."""
    finer = max(level - pyramid.per_octave, 0)
    scale, lines = pyramid.scale(finer), np.zeros((3, SAMPLES))
    x, y = (centre / scale - 0.5).tolist()
    angle, coherence, likeness = _scan(pyramid.colour[finer], x, y, pyramid.scale(level) / scale, lines)
    runs, mean, deviation = _runs(lines[1], lines[0], lines[2])
    periodicity = _periodicity(lines[1], int(2.8 * mean) + 2)
    module = mean / 2 * pyramid.scale(level) / MEAN_RUN
    across = module * complex(math.cos(angle), math.sin(angle))
    return Seed(centre, across, coherence, likeness, runs, deviation / mean, periodicity)


def _periodicity(steps: np.ndarray, reach: int) -> float:
    products = np.correlate(steps[:-2], steps[:-2], "full")[SAMPLES - 3 :][:reach]
    return float(products[reach // 3 :].max() / (products[0] + 1))


@inlined
def _grey(image: np.ndarray, x: float, y: float) -> float:
    """Interpolated, and four times too large. What is outside the image takes its edge."""
    height, width, _ = image.shape
    x, y = min(max(x, 0.0), width - 1.0), min(max(y, 0.0), height - 1.0)
    total = 0.0
    for row, down in ((int(y), 1 - y % 1), (min(int(y) + 1, height - 1), y % 1)):
        for column, right in ((int(x), 1 - x % 1), (min(int(x) + 1, width - 1), x % 1)):
            total += down * right * (2.0 * image[row, column, 1] + image[row, column, 0] + image[row, column, 2])
    return total


@kernel
def _scan(image: np.ndarray, x: float, y: float, zoom: float, steps: np.ndarray) -> tuple[float, float, float]:
    """The angle and coherence of the structure tensor, and the likeness of two lines across the edges.

    The middle row of `steps` is left with the differences along the mean of three such lines.
    """
    xx = xy = yy = 1e-6
    for row in range(-5, 6):
        for column in range(-5, 6):
            u, v = x + 1.3 * zoom * column, y + 1.3 * zoom * row
            falling = _grey(image, u + 0.5, v + 0.5) - _grey(image, u - 0.5, v - 0.5)
            rising = _grey(image, u + 0.5, v - 0.5) - _grey(image, u - 0.5, v + 0.5)
            gx, gy = falling + rising, falling - rising
            xx, xy, yy = xx + gx * gx, xy + gx * gy, yy + gy * gy
    angle = 0.5 * math.atan2(2 * xy, xx - yy)
    dx, dy = zoom * math.cos(angle), zoom * math.sin(angle)
    for line in range(3):
        u, v = x - (line - 1) * APART * dy, y + (line - 1) * APART * dx
        for i in range(SAMPLES):
            steps[line, i] = _grey(image, u + (i - SAMPLES / 2) * dx / 2, v + (i - SAMPLES / 2) * dy / 2)
    shared = above = below = 1e-6
    for i in range(SAMPLES - 2):
        a, b, c = steps[0, i + 2] - steps[0, i], steps[1, i + 2] - steps[1, i], steps[2, i + 2] - steps[2, i]
        steps[1, i] = a + b + c
        if abs(i - SAMPLES / 2) < SAMPLES / 4:
            shared, above, below = shared + a * c, above + a * a, below + c * c
    return angle, math.hypot(2 * xy, xx - yy) / (xx + yy), shared / math.sqrt(above * below)


@kernel
def _runs(steps: np.ndarray, places: np.ndarray, heights: np.ndarray) -> tuple[int, float, float]:
    """How many runs lie between the clear edges of a line, with the mean and the deviation of their widths."""
    count, height, moment, highest = 0, 0.0, 0.0, 0.0
    for i in range(SAMPLES - 2):
        if steps[i] * height < 0:
            places[count], heights[count] = moment / height, abs(height)
            highest = max(highest, abs(height) if abs(i - SAMPLES / 2) < SAMPLES / 4 else 0.0)
            count, height, moment = count + 1, 0.0, 0.0
        height, moment = height + steps[i], moment + i * steps[i]
    clear = 0
    for i in range(count):
        places[clear] = places[i]
        clear += heights[i] > CLEAR * highest
    usual = (places[clear - 1] - places[0]) / (clear - 1) if clear > 1 else 0.0
    runs, total, squares = 0, 0.0, 0.0
    for i in range(clear - 1):
        width = places[i + 1] - places[i]
        if width < WIDEST * usual:
            runs, total, squares = runs + 1, total + width, squares + width * width
    mean = total / runs if runs else 1.0
    return runs, mean, math.sqrt(max(squares / max(runs, 1) - mean * mean, 0.0))
