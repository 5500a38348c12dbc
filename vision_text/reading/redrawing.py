"""Clean drawings of a code from the grey values of its modules. The reader's error correction checks each guess.

In a grid, light modules are True.
"""

import cv2
import numpy as np

from vision_text.core.kernels import kernel

RINGS = np.maximum(*abs(np.indices((9, 9)) - 4))
FINDER = np.isin(RINGS, (2, 4))  # of a QR code, with its separator
ALIGNMENT = RINGS[2:-2, 2:-2] == 1
LEAST_FINDERS = 1.6  # the summed correlation at the three corners
MATRIX_SIDES = np.array([10, 12, 14, 16, 18, 20, 22, 24, 26, 32, 36, 40, 44, 48, 52])
LEAST_BORDER = 5.3  # how well a Data Matrix's border fits, in deviations of what chance gives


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


def mended(light: np.ndarray) -> np.ndarray | None:
    """If the grid holds a QR code or a Data Matrix: that alone on white, with its fixed patterns as they should be."""
    for grid in (light, ~light):
        for mend in (_with_finders, _with_border):
            if (code := mend(grid)) is not None:
                return code
    return None


def _signs(light: np.ndarray) -> np.ndarray:
    return cv2.copyMakeBorder(light.astype(np.float32) * 2 - 1, 1, 1, 1, 1, cv2.BORDER_CONSTANT, value=(1,))


def _alone(light: np.ndarray, top: int, left: int, side: int) -> tuple[np.ndarray, np.ndarray]:
    """A white grid with only this square of the old one, and a view of the square."""
    grid, place = np.ones_like(light), np.s_[top : top + side, left : left + side]
    grid[place] = light[place]
    return grid, grid[place]


def _with_finders(light: np.ndarray) -> np.ndarray | None:
    fit = cv2.filter2D(_signs(light), -1, (FINDER - FINDER.mean()) / abs(FINDER - FINDER.mean()).sum())[4:-4, 4:-4]
    y, x = np.unravel_index(fit.argmax(), fit.shape)
    best, found = LEAST_FINDERS, None
    for apart in range(14, len(fit), 4) if fit[y, x] > 0.6 else ():
        for top, left in ((y, x), (y - apart, x), (y, x - apart), (y - apart, x - apart)):
            if min(top, left) >= 0 and max(top, left) + apart < len(fit):
                corners = fit[[top, top, top + apart, top + apart], [left, left + apart, left + apart, left]]
                if (score := corners.sum() - corners.min()) > best:
                    best, found = score, (int(top), int(left), apart + 7, int(corners.argmin()))
    if found is None:
        return None
    grid, square = _alone(light, *found[:3])
    upright = np.rot90(square, found[3] - 2)
    upright[6] = upright[:, 6] = np.arange(len(square)) % 2
    upright[:8, :8], upright[:8, -8:], upright[-8:, :8] = FINDER[1:, 1:], FINDER[1:, :-1], FINDER[:-1, 1:]
    if len(square) > 21:
        upright[-9:-4, -9:-4] = ALIGNMENT
    return grid


def _with_border(light: np.ndarray) -> np.ndarray | None:
    """A Data Matrix has a solid L at its left and bottom, and alternates along its top and right."""
    score, top, left, side, turn = _best_border(_signs(light), MATRIX_SIDES)
    if score < LEAST_BORDER:
        return None
    grid, square = _alone(light, top, left, side)
    upright = np.rot90(square, turn)
    upright[0], upright[:, -1] = np.arange(side) % 2, np.arange(1, side + 1) % 2
    upright[:, 0] = upright[-1] = False
    return grid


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
