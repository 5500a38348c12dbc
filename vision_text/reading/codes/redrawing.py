"""Clean drawings of a code from the grey values of its modules. The reader's error correction checks each guess.

In a grid, light modules are True.
"""

from typing import NamedTuple

import cv2
import numpy as np

from vision_text.core.geometry import quad_of_xyxy, turned
from vision_text.core.kernels import kernel

RINGS = np.maximum(*abs(np.indices((9, 9)) - 4))
FINDER = np.isin(RINGS, (2, 4))  # of a QR code, with its separator
FINDER_FILTER = ((FINDER - FINDER.mean()) / abs(FINDER - FINDER.mean()).sum()).astype(np.float32)
ALIGNMENT = RINGS[2:-2, 2:-2] == 1
CLOCKWISE = (0, 0), (1, 0), (1, 1), (0, 1)
LEAST_FINDERS = 1.6  # the summed correlation at the three corners
MATRIX_SIDES = np.array([10, 12, 14, 16, 18, 20, 22, 24, 26, 32, 36, 40, 44, 48, 52])
LEAST_BORDER = 5.3  # how well a Data Matrix's border fits, in deviations of what chance gives


class Cutout(NamedTuple):
    light: np.ndarray
    quad: np.ndarray  # where it lay in the grid


def thresholded(values: np.ndarray, sharpening: float, window: int) -> np.ndarray:
    """Halfway between the local dark and light. Sharpening takes out what blur has added from the neighbours."""
    square = np.ones((window - 2, window - 2), np.uint8)
    high, low = (cv2.blur(extreme(values, square), (3, 3)) for extreme in (cv2.dilate, cv2.erode))
    contrast = cv2.dilate(high - low, np.ones((7, 7), np.uint8))
    middle = ((high + low) / 2 + cv2.blur(values, (window, window))) / 2
    if_plain = np.minimum((cv2.dilate(high, square) + cv2.erode(low, square)) / 2, high - 0.2 * contrast)
    sharp = values + sharpening * (values - cv2.blur(values, (3, 3)))
    return sharp > np.where(high - low > 0.35 * contrast, middle, if_plain)


def looks_like_bits(values: np.ndarray) -> bool:
    """In a code, near modules differ about half of the time along both axes; not so in letters, cloth or screens."""
    light = values > values.mean()
    pairs = [(grid[apart:], grid[:-apart]) for grid in (light, light.T) for apart in (1, 2, 3)]
    return all(0.25 < np.count_nonzero(one != other) / one.size < 0.72 for one, other in pairs)


def mended(light: np.ndarray) -> Cutout | None:
    """If the grid holds a QR code or a Data Matrix: that alone, upright, with its fixed patterns as they should be."""
    for grid in (light, ~light):
        signs = cv2.copyMakeBorder(grid * np.float32(2) - 1, 1, 1, 1, 1, cv2.BORDER_CONSTANT, value=(1,))
        if code := _with_finders(grid, signs) or _with_border(grid, signs):
            return code
    return None


def _cut_out(light: np.ndarray, top: int, left: int, side: int, turn: int) -> Cutout:
    square = np.rot90(light[top : top + side, left : left + side], turn).copy()
    return Cutout(square, turned(quad_of_xyxy(left, top, left + side, top + side), turn))


def _with_finders(light: np.ndarray, signs: np.ndarray) -> Cutout | None:
    fit = cv2.filter2D(signs, -1, FINDER_FILTER)[4:-4, 4:-4]
    x, y = cv2.minMaxLoc(fit)[3]
    best, found = LEAST_FINDERS, None
    for apart in range(14, len(fit), 4) if fit[y, x] > 0.6 else ():
        for top, left in ((y, x), (y - apart, x), (y, x - apart), (y - apart, x - apart)):
            if min(top, left) >= 0 and max(top, left) + apart < len(fit):
                corners = [fit.item(top + down * apart, left + right * apart) for right, down in CLOCKWISE]
                if (score := sum(corners) - min(corners)) > best:
                    best, found = score, (top, left, apart + 7, corners.index(min(corners)))
    if found is None:
        return None
    upright, _ = code = _cut_out(light, *found[:3], found[3] - 2)
    upright[6] = upright[:, 6] = np.arange(len(upright)) % 2
    upright[:8, :8], upright[:8, -8:], upright[-8:, :8] = FINDER[1:, 1:], FINDER[1:, :-1], FINDER[:-1, 1:]
    if len(upright) > 21:
        upright[-9:-4, -9:-4] = ALIGNMENT
    return code


def _with_border(light: np.ndarray, signs: np.ndarray) -> Cutout | None:
    """A Data Matrix has a solid L at its left and bottom, and alternates along its top and right."""
    score, top, left, side, turn = _best_border(signs, MATRIX_SIDES)
    if score < LEAST_BORDER:
        return None
    upright, _ = code = _cut_out(light, top, left, side, turn)
    upright[0], upright[:, -1] = np.arange(side) % 2, np.arange(1, side + 1) % 2
    upright[:, 0] = upright[-1] = False
    return code


@kernel
def _best_border(signs: np.ndarray, sides: np.ndarray) -> tuple[float, int, int, int, int]:
    """The fit, top, left and side of the likeliest square, and how often to turn it anticlockwise."""
    best, size = (-1.0, 0, 0, 0, 0), len(signs) - 1
    for turn in range(4):
        # From the L's corner, its arms run `down` (or up) and `right` (or left).
        down, right = 1 if turn in (1, 2) else -1, 1 if turn < 2 else -1
        for y in range(1 if down > 0 else size // 2, size // 2 if down > 0 else size):  # the code holds the middle
            for x in range(1 if right > 0 else size // 2, size // 2 if right > 0 else size):
                solid, length = 0.0, 0
                for side in sides:
                    far_y, far_x = y + down * (side - 1), x + right * (side - 1)
                    if not (0 < far_y < size and 0 < far_x < size) or solid < length:
                        break
                    for i in range(length, side):  # dark modules, with light ones outside them
                        solid += 0.3 * (signs[y + down * i, x - right] + signs[y - down, x + right * i])
                        solid -= 0.7 * (signs[y + down * i, x] + signs[y, x + right * i])
                    total, length = solid, side
                    for i in range(side if solid > side else 0):
                        total += (2 * (i % 2) - 1) * (signs[far_y, x + right * i] + signs[y + down * i, far_x])
                    if total / np.sqrt(4 * side) > best[0]:
                        best = total / np.sqrt(4 * side), min(y, far_y) - 1, min(x, far_x) - 1, side, turn
    return best
