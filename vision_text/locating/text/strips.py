"""From the line network's maps to the outlines of lines."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np
from numpy.polynomial.polynomial import polyval, polyvander

from vision_text.core.kernels import kernel
from vision_text.core.outlines import between
from vision_text.locating.text.network import END_MARGIN, SHAPE_STRIDE, STRIP_SHARE, STRIP_STRIDE, UNIT_HEIGHT

ON_STRIP = -0.4  # the logit from which a pixel belongs to a strip
LEAST_SCORE = 0.72
LONG = 2.5  # heights, from which a strip shows its own taper and curve
LEAST_BOW = 0.075  # heights: the deviation from a straight line from which a line is curved
CURVE_POINTS = 9  # on the top of a curved line, and on its bottom


class Line(NamedTuple):
    outline: np.ndarray  # it runs to the right, whichever way up the text is
    score: float
    height: float
    level: int = 0
    cut_ends: tuple[bool, ...] = ()  # whether its start and its end are at the edge of what the network saw


def lines_in(strip: np.ndarray, shape: np.ndarray) -> Iterator[Line]:
    """A line for each connected strip, in the pixels of the network's input."""
    if strip.max() < math.log(LEAST_SCORE / (1 - LEAST_SCORE)):
        return
    count, owners, boxes, _ = cv2.connectedComponentsWithStats((strip > ON_STRIP).view(np.uint8), connectivity=4)
    for owner in range(1, count):
        if (pixels := boxes.item(owner, cv2.CC_STAT_AREA)) >= 3:
            points = np.empty((6, pixels))
            _collect(strip, shape, owners, owner, boxes[owner], points)
            if (score := float(points[0] @ points[0] / points[0].sum())) >= LEAST_SCORE:
                yield _fitted(points[1:3], points[0] / points[0].sum(), points[3:], score)


@kernel
def _collect(
    strip: np.ndarray, shape: np.ndarray, owners: np.ndarray, owner: int, box: np.ndarray, points: np.ndarray
) -> None:
    """A column for each pixel of a strip: its chance, x and y, and the height and the axis of its line."""
    count, coarse = 0, SHAPE_STRIDE // STRIP_STRIDE
    for y in range(box[1], box[1] + box[3]):
        for x in range(box[0], box[0] + box[2]):
            if owners[y, x] == owner:
                points[0, count] = 1 / (1 + math.exp(-strip[y, x]))
                points[1, count], points[2, count] = (x + 0.5) * STRIP_STRIDE, (y + 0.5) * STRIP_STRIDE
                for channel in range(3):
                    points[3 + channel, count] = shape[channel, y // coarse, x // coarse]
                count += 1


def _fitted(points: np.ndarray, weights: np.ndarray, shapes: np.ndarray, score: float) -> Line:
    log_height, cos_2, sin_2 = (shapes @ weights).tolist()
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
    middles = np.array([[along.min() - reach, 0], [along.max() + reach, 0]])
    downs = np.array([[0, height / 2]] * 2)
    if middles[1, 0] - middles[0, 0] > LONG * height:
        widening = (weights * along) @ shapes[0] / (weights @ along**2)
        # A straight strip is spread across by its own thickness alone.
        if weights @ across**2 > (STRIP_SHARE**2 / 12 + LEAST_BOW**2) * height**2:
            curve = _curve(along, across, weights, reach)
            if curve[:, 1].std() > LEAST_BOW * height:
                tangents = np.gradient(curve, axis=0, edge_order=2)
                middles, downs = curve, tangents[:, ::-1] * (-1, 1) * (height / 2 / np.hypot(*tangents.T))[:, None]
        downs *= np.exp((middles[:, :1] * widening).clip(-0.4, 0.4))
    return Line(between(centre + (middles - downs) @ basis, centre + (middles + downs) @ basis), score, height)


def _curve(x: np.ndarray, y: np.ndarray, weights: np.ndarray, reach: float) -> np.ndarray:
    """Points along the middle of a strip, to `reach` beyond its ends.

    It is a cubic of x or, where that fits better, a cubic of the angle around a circle, which follows wider arcs.
    """
    middle, straight_error = _cubic(x, y, weights, reach)
    (a, b, _), _ = _least_squares(np.column_stack([2 * x, 2 * y, np.ones_like(x)]), x * x + y * y, weights)  # Kåsa
    outwards = -1 if b > 0 else 1  # the sign of y from the centre to the strip
    angles, radii = np.arctan2(x - a, outwards * (y - b)), np.hypot(x - a, y - b)
    around, round_error = _cubic(angles, radii, weights, reach / (weights @ radii))
    if straight_error <= round_error:
        return middle
    angle, radius = around.T
    return np.column_stack([a + radius * np.sin(angle), b + outwards * radius * np.cos(angle)])


def _cubic(x: np.ndarray, y: np.ndarray, weights: np.ndarray, reach: float) -> tuple[np.ndarray, float]:
    scale = np.abs(x).max()
    terms, error = _least_squares(polyvander(x / scale, 3), y, weights)
    along = np.linspace(x.min() - reach, x.max() + reach, CURVE_POINTS)
    return np.column_stack([along, polyval(along / scale, terms)]), error


def _least_squares(terms: np.ndarray, values: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, float]:
    """The coefficients, and the mean squared error."""
    weighted = terms.T * weights
    solution = cv2.solve(weighted @ terms, weighted @ values[:, None], flags=cv2.DECOMP_SVD)[1].ravel()
    return solution, float(weights @ (terms @ solution - values) ** 2)
