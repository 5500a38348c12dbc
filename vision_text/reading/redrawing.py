"""Clean drawings of a code from the grey values of its modules. The reader's error correction checks each guess.

In a grid, light modules are True.
"""

import cv2
import numpy as np

RINGS = np.maximum(*abs(np.indices((9, 9)) - 4))
FINDER = np.isin(RINGS, (2, 4))  # of a QR code, with its separator
ALIGNMENT = RINGS[2:-2, 2:-2] == 1
LEAST_FINDERS = 1.6  # the summed correlation at the three corners
MATRIX_SIDES = np.array([10, 12, 14, 16, 18, 20, 22, 24, 26, 32, 36, 40, 44, 48, 52])
LEAST_BORDER = 0.62  # how well a Data Matrix's border fits, from -1 to 1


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
    """Two levels that change about every second module along both axes, unlike letters, stripes and cloth."""
    light = values > values.mean()
    changes = (light[1:] != light[:-1]).mean(), (light[:, 1:] != light[:, :-1]).mean()
    return bool(min(changes) > 0.25 and max(changes) < 0.7 and 0.25 < light.mean() < 0.75)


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
    signs = _signs(light)
    turns = np.array([np.rot90(signs, turn) for turn in range(4)])
    # Along a solid side, each module is dark and its outer neighbour light.
    solid = turns[:, 1:-1, :-2] - turns[:, 1:-1, 1:-1], turns[:, 2:, 1:-1] - turns[:, 1:-1, 1:-1]
    arm = MATRIX_SIDES[0]
    down, along = (np.cumsum(side, axis=axis) for side, axis in zip(solid, (1, 2), strict=True))
    corner = (down[:, arm:] - down[:, :-arm])[:, :, :-arm] + (along[:, :, arm:] - along[:, :, :-arm])[:, arm:]
    turn, bottom, left = np.add(np.unravel_index(corner.argmax(), corner.shape), (0, arm, 1))
    best, found = LEAST_BORDER, None
    for x in (left - 1, left):
        for side in MATRIX_SIDES[min(bottom + 1, len(light) - x) >= MATRIX_SIDES]:
            square = turns[turn, bottom - side + 2 : bottom + 2, x + 1 : x + side + 1]
            alternating = (square[0, 1::2] - square[0, ::2] + square[::2, -1] - square[1::2, -1]).sum()
            if (score := (alternating - square[:, 0].sum() - square[-1].sum()) / (4 * side)) > best:
                best, found = score, (bottom - side + 1, x, side)
    if found is None:
        return None
    grid, square = _alone(np.rot90(light, turn), *found)
    square[0], square[:, -1] = np.arange(len(square)) % 2, ~np.arange(len(square)) % 2
    square[:, 0] = square[-1] = False
    return np.rot90(grid, -turn)
