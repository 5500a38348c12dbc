"""Clean drawings of a code from the grey values of its modules. The reader's error correction checks each guess.

In a grid, light modules are True.
"""

from typing import NamedTuple

import cv2
import numpy as np

from vision_text.core.geometry import quad_of_xyxy, turned
from vision_text.core.kernels import allocating, inlined, inner, kernel

RINGS = np.maximum(*abs(np.indices((9, 9)) - 4))
FINDER = np.isin(RINGS, (2, 4))  # of a QR code, with its separator
ALIGNMENT = RINGS[2:-2, 2:-2] == 1
ALTERNATING = np.arange(256) % 2 == 1
PADDING = 6  # modules; as far as a threshold looks
MOST, LEAST, MEAN = range(3)
LEAST_FINDERS = 1.6  # the summed correlation at the three corners
MATRIX_SIDES = np.array([10, 12, 14, 16, 18, 20, 22, 24, 26, 32, 36, 40, 44, 48, 52])
LEAST_BORDER = 5.3  # how well a Data Matrix's border fits, in deviations of what chance gives
CLEAR_BORDER = 0.9  # the correlation from which the other polarity is not tried
LEAST_TIMING = 0.4  # the correlation along its alternating sides; lines of print make an L, but not those


class Cutout(NamedTuple):
    light: np.ndarray
    quad: np.ndarray  # where it lay in the grid


def thresholded(values: np.ndarray, sharpening: float, window: int) -> np.ndarray:
    """Halfway between the local dark and light. Sharpening takes out what blur has added from the neighbours."""
    padded = cv2.copyMakeBorder(values, *[PADDING] * 4, cv2.BORDER_REFLECT_101)
    light, planes = np.empty(padded.shape, bool), np.zeros((8, padded.size), np.float32)
    _threshold(padded.ravel(), len(padded), sharpening, window // 2, planes, light.ravel())
    return np.ascontiguousarray(light[PADDING:-PADDING, PADDING:-PADDING])


@kernel
def _threshold(
    grid: np.ndarray, width: int, sharpening: float, reach: int, planes: np.ndarray, light: np.ndarray
) -> None:
    values, high, low, contrast, highest, lowest = planes[0], planes[1], planes[2], planes[3], planes[4], planes[5]
    near, spare = planes[6], planes[7]
    for i in range(len(grid)):
        values[i] = grid[i]
    for kind, level, farthest in ((MOST, high, highest), (LEAST, low, lowest)):
        _filter(values, width, reach - 1, kind, spare, level)
        _filter(level, width, np.int64(1), np.int64(MEAN), spare, level)
        _filter(level, width, reach - 1, kind, spare, farthest)
    for i in range(len(grid)):
        contrast[i], highest[i] = high[i] - low[i], (highest[i] + lowest[i]) / np.float32(2)
    _filter(contrast, width, np.int64(3), np.int64(MOST), spare, contrast)
    _filter(values, width, np.int64(1), np.int64(MEAN), spare, near)
    _filter(values, width, reach, np.int64(MEAN), spare, lowest)
    for i in range(len(grid)):
        middle, if_plain = (high[i] + low[i]) / 4 + lowest[i] / 2, min(highest[i], high[i] - 0.2 * contrast[i])
        sharp = values[i] + sharpening * (values[i] - near[i])
        light[i] = sharp > (middle if high[i] - low[i] > 0.35 * contrast[i] else if_plain)


@inner
def _filter(plane: np.ndarray, width: int, reach: int, kind: int, spare: np.ndarray, out: np.ndarray) -> None:
    """The MOST, LEAST or MEAN of a square around each place of a flat plane. The rim is spoilt."""
    for step, source, target in ((1, plane, spare), (width, spare, out)):
        inside, share = target[reach * step : len(plane) - reach * step], np.float32(1 / (2 * reach + 1))
        inside[:] = 0 if kind == MEAN else -256 if kind == MOST else 256
        for tap in range(2 * reach + 1):
            shifted = source[tap * step :]
            for i in range(len(inside)):
                one, other = inside[i], shifted[i]
                inside[i] = one + share * other if kind == MEAN else other if (other > one) == (kind == MOST) else one


@kernel
def spread_of_shades(values: np.ndarray) -> float:
    """Kurtosis less the squared skew: 1 for two shades in any proportion, 1.8 for an even spread and 3 for noise."""
    count, mean, second, third, fourth = values.size, 0.0, 1e-3, 0.0, 0.0
    for y in range(values.shape[0]):
        for x in range(values.shape[1]):
            mean += values[y, x] / count
    for y in range(values.shape[0]):
        for x in range(values.shape[1]):
            away = values[y, x] - mean
            second, third, fourth = second + away * away, third + away * away * away, fourth + (away * away) ** 2
    return count * (fourth - third * third / second) / (second * second)


@kernel
def looks_like_bits(values: np.ndarray) -> bool:
    """In a code, near modules differ about half of the time along both axes; not so in letters, cloth or screens."""
    side, mean = len(values), 0.0
    for y in range(side):
        for x in range(side):
            mean += values[y, x] / side**2
    for apart in range(1, 4):
        across = down = 0
        for i in range(side):
            for j in range(side - apart):
                across += (values[i, j] > mean) != (values[i, j + apart] > mean)
                down += (values[j, i] > mean) != (values[j + apart, i] > mean)
        if min(across, down) <= 0.25 * side * (side - apart) or max(across, down) >= 0.72 * side * (side - apart):
            return False
    return True


def mended(light: np.ndarray) -> Cutout | None:
    """If the grid holds a QR code or a Data Matrix: that alone, upright, with its fixed patterns as they should be."""
    has_finders, is_inverted, top, left, side, turn = _fixed_patterns(light)
    if not side:
        return None
    upright = np.ascontiguousarray(np.rot90(light[top : top + side, left : left + side], turn) ^ is_inverted)
    if has_finders:
        upright[6] = upright[:, 6] = ALTERNATING[:side]
        upright[:8, :8], upright[:8, -8:], upright[-8:, :8] = FINDER[1:, 1:], FINDER[1:, :-1], FINDER[:-1, 1:]
        if side > 21:
            upright[-9:-4, -9:-4] = ALIGNMENT
    else:
        upright[0], upright[:, -1] = ALTERNATING[:side], ALTERNATING[1 : side + 1]
        upright[:, 0] = upright[-1] = False
    quad = turned(quad_of_xyxy(left, top, left + side, top + side), turn)
    return Cutout(upright, quad)


@allocating
def _fixed_patterns(light: np.ndarray) -> tuple[bool, bool, int, int, int, int]:
    """Whether they are a QR code's, and inverted; the code's top, left and side; and its anticlockwise turns."""
    size = len(light) + 2
    sums, fits = np.empty((2, size + 1, size + 1), np.float32), np.empty((1, size - 8, size - 8), np.float32)
    best, found = LEAST_BORDER, (False, False, 0, 0, 0, 0)
    for is_inverted in (False, True):
        _integrate(light, is_inverted, sums)
        top, left, side, turn = _best_finders(sums[0], fits[0])
        if side:
            return True, is_inverted, top, left, side, turn
        best, (top, left, side, turn) = _best_border(sums[0], sums[1], best)
        if side:
            found = False, is_inverted, top, left, side, turn
            if best > CLEAR_BORDER * np.sqrt(4 * side):
                break
    return found


@inner
def _integrate(light: np.ndarray, is_inverted: bool, sums: np.ndarray) -> None:
    """Of 1 for light and -1 for dark, inside a light rim; and of the same times a chequerboard."""
    sums.fill(0)
    for y in range(len(light) + 2):
        plain = chequered = np.float32(0)
        for x in range(len(light) + 2):
            is_dark = 0 < y <= len(light) and 0 < x <= len(light) and light[y - 1, x - 1] == is_inverted
            sign = np.float32(1 - 2 * is_dark)
            plain, chequered = plain + sign, chequered + (-sign if (x + y) & 1 else sign)
            sums[0, y + 1, x + 1], sums[1, y + 1, x + 1] = sums[0, y, x + 1] + plain, sums[1, y, x + 1] + chequered


@inlined
def _box(sums: np.ndarray, y: int, x: int, other_y: int, other_x: int) -> np.float32:
    """Between two corners, with both."""
    top, bottom = np.uint64(min(y, other_y)), np.uint64(max(y, other_y) + 1)
    left, right = np.uint64(min(x, other_x)), np.uint64(max(x, other_x) + 1)
    return sums[bottom, right] - sums[bottom, left] - sums[top, right] + sums[top, left]


@inner
def _best_finders(sums: np.ndarray, fits: np.ndarray) -> tuple[int, int, int, int]:
    """The top, left, side and turns of the square that has the best finder pattern and two more at its corners."""
    y = x = 0
    for top in range(len(fits)):
        for left in range(len(fits)):
            whole, light = _box(sums, top, left, top + 8, left + 8), _box(sums, top + 2, left + 2, top + 6, left + 6)
            light += whole - _box(sums, top + 1, left + 1, top + 7, left + 7)
            light -= _box(sums, top + 3, left + 3, top + 5, left + 5)
            fits[top, left] = light / 96 - (whole - light) / 66  # of 48 light modules and 33 dark ones
            y, x = (top, left) if fits[top, left] > fits[y, x] else (y, x)
    best, found = LEAST_FINDERS, (0, 0, 0, 0)
    for apart in range(14, len(fits) if fits[y, x] > 0.6 else 0, 4):
        for top, left in ((y, x), (y - apart, x), (y, x - apart), (y - apart, x - apart)):
            if min(top, left) >= 0 and max(top, left) + apart < len(fits):
                bottom, right = top + apart, left + apart
                a, b, c, d = fits[bottom, right], fits[bottom, left], fits[top, left], fits[top, right]
                least = min(a, b, c, d)
                if a + b + c + d - least > best:
                    turn = 0 if a == least else 1 if b == least else 2 if c == least else 3
                    best, found = a + b + c + d - least, (top, left, apart + 7, turn)
    return found


@inner
def _best_border(sums: np.ndarray, chequered: np.ndarray, best: float) -> tuple[float, tuple[int, int, int, int]]:
    """Likewise for a Data Matrix that beats the `best` score. It has a solid L, and alternates along two sides."""
    found, size = (0, 0, 0, 0), len(sums) - 2
    for turn in range(4):
        # From the L's corner, its arms run `down` (or up) and `right` (or left).
        down, right = 1 if turn in (1, 2) else -1, 1 if turn < 2 else -1
        for y in range(1 if down > 0 else size // 2, size // 2 if down > 0 else size):  # the code holds the middle
            for x in range(1 if right > 0 else size // 2, size // 2 if right > 0 else size):
                for side in MATRIX_SIDES:
                    far_y, far_x = y + down * (side - 1), x + right * (side - 1)
                    if not (0 < far_y < size and 0 < far_x < size):
                        break
                    outside = _box(sums, y, x - right, far_y, x - right) + _box(sums, y - down, x, y - down, far_x)
                    solid = 0.3 * outside - 0.7 * (_box(sums, y, x, far_y, x) + _box(sums, y, x, y, far_x))
                    if solid < side:
                        break
                    timing = _box(chequered, far_y, x, far_y, far_x) + _box(chequered, y, far_x, far_y, far_x)
                    timing = -timing if (x + y) & 1 else timing
                    score = (solid + timing) / np.sqrt(4 * side)
                    if score > best and timing > LEAST_TIMING * 2 * side:
                        best, found = score, (min(y, far_y) - 1, min(x, far_x) - 1, side, turn)
    return best, found
