"""Clean drawings of a code from the grey values of its modules. The reader's error correction checks each guess."""

from collections.abc import Iterator

import cv2
import numpy as np

FINDER = np.pad(np.pad(np.pad(-np.ones((3, 3), np.float32), 1, constant_values=1), 1, constant_values=-1), 1, constant_values=1)
LEAST_FINDERS = 1.45  # the summed correlation of the three corners


def redrawings(values: np.ndarray) -> Iterator[np.ndarray]:
    """Grids of the same shape, in which light modules are True."""
    for sharpening, window in ((0.3, 7), (1.2, 5), (0.0, 13)):
        sharp = values + sharpening * (values - cv2.blur(values, (3, 3))) * 2
        light = sharp > _middle(values, window)
        if sharpening == 0.3:
            yield light
        yield next((mended for grid in (light, ~light) if (mended := _with_finders(grid)) is not None), light)


def _middle(values: np.ndarray, window: int) -> np.ndarray:
    """Halfway between the local dark and light; a plain area counts as its ground."""
    square = np.ones((window - 2, window - 2), np.uint8)
    high, low = (cv2.blur(extreme(values, square), (3, 3)) for extreme in (cv2.dilate, cv2.erode))
    contrast = cv2.dilate(high - low, np.ones((7, 7), np.uint8))
    wide = (cv2.dilate(high, square) + cv2.erode(low, square)) / 2
    middle = ((high + low) / 2 + cv2.blur(values, (window, window))) / 2
    return np.where(high - low > 0.35 * contrast, middle, np.minimum(wide, high - 0.2 * contrast))


def _with_finders(light: np.ndarray) -> np.ndarray | None:
    """If this is a QR code: alone on white, with its finder and timing patterns as they should be."""
    signs = np.pad(np.where(light, np.float32(1), np.float32(-1)), 1, constant_values=1)
    fit = cv2.matchTemplate(signs, FINDER, cv2.TM_CCOEFF_NORMED)
    y, x = np.unravel_index(fit.argmax(), fit.shape)
    best, found = LEAST_FINDERS, None
    for apart in range(14, len(fit), 4) if fit[y, x] > 0.5 else ():
        for top, left in ((y, x), (y - apart, x), (y, x - apart), (y - apart, x - apart)):
            if min(top, left) >= 0 and max(top, left) + apart < len(fit):
                corners = fit[[top, top, top + apart, top + apart], [left, left + apart, left + apart, left]]
                if (score := corners.sum() - corners.min()) > best:
                    best, found = score, (top, left, apart + 7, int(corners.argmin()))
    if found is None:
        return None
    top, left, side, bare_corner = found
    mended, place = np.ones_like(light), np.s_[top : top + side, left : left + side]
    mended[place] = light[place]
    upright = np.rot90(mended[place], bare_corner - 2)  # a view, so writing to it mends the grid
    upright[6] = upright[:, 6] = np.arange(side) % 2
    upright[:8, :8], upright[:8, -8:], upright[-8:, :8] = FINDER[1:, 1:] > 0, FINDER[1:, :-1] > 0, FINDER[:-1, 1:] > 0
    if side > 21:
        upright[-9:-4, -9:-4] = np.pad(np.pad([[False]], 1, constant_values=True), 1)
    return mended
