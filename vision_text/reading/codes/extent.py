"""The whole of a decoded barcode. A reader gives only the scan lines that it read."""

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from vision_text.core.crops import bilinear, crop_to_frame, rows_of
from vision_text.core.geometry import cover, sides, transformed
from vision_text.core.pyramid import Pyramid

SAMPLES, ROWS = 256, 64  # in a length of the code, along it and across it
SWAY = 8  # samples by which a row may be shifted
ALIKE = 0.5  # the correlation of two rows of one code
FAINT = 0.7  # of the code's contrast, below which a row counts for less


def extent(pyramid: Pyramid, read: np.ndarray, located: np.ndarray | None) -> np.ndarray:
    """The rows that look like those that were `read`.

    The `located` bars may be only a strip of the code, or run on into a fence. But they tell best how it leans, and
    that it goes on beyond a scratch.
    """
    band = read
    if located is not None and cover(read, located) >= 0.5:
        start, stop = _shares((read[:2] + read[:1:-1]) / 2, located)[:, 0]
        band = _part(located, (start, stop), (0, 1) if start < stop else (1, 0))  # backwards is upside down
    length, height = sides(band)
    if min(length, height) < 1:
        return read
    count = int(ROWS * height / length) + 1
    borders = np.arange(-ROWS, count + ROWS + 1, dtype=np.float32) / count
    across = (np.arange(-SWAY, SAMPLES + SWAY, dtype=np.float32) + 0.5) / SAMPLES
    rows = rows_of(pyramid, band, across, (borders[1:] + borders[:-1]) / 2, length / SAMPLES, cv2.INTER_LINEAR)
    first, last = borders.searchsorted(np.sort(_shares((read[[0, 3]] + read[[1, 2]]) / 2, band)[:, 1]).clip(0, 1))
    is_alike = _likeness(rows, np.s_[first - 1 : last + 1]) > ALIKE
    inside = ROWS + np.flatnonzero(is_alike[ROWS:-ROWS])
    if not len(inside):
        return band
    breaks = np.flatnonzero(np.pad(~is_alike, 1, constant_values=True))  # each is one more than its row
    top, bottom = breaks[breaks <= inside[0]][-1], breaks[breaks > inside[-1]][0] - 1
    return _part(band, (0, 1), (borders[top], borders[bottom]))


def _likeness(rows: np.ndarray, read: slice) -> np.ndarray:
    """Of each row to the mean of those that were read, at its best shift."""
    detail = cv2.boxFilter(rows, cv2.CV_32F, (3, 1)) - cv2.boxFilter(rows, cv2.CV_32F, (3 * SWAY + 1, 1))
    profile = detail[read, SWAY:-SWAY].mean(axis=0)
    shifted = sliding_window_view(np.pad(profile, 2 * SWAY), detail.shape[1]).copy()
    contrast = np.linalg.norm(profile) + 1
    contrasts = np.linalg.norm(detail[:, SWAY:-SWAY], axis=1).clip(FAINT * contrast)
    likeness = (detail @ shifted.T).max(axis=1) / (contrast * contrasts)
    # A row or two may be alike by chance.
    return cv2.morphologyEx(likeness, cv2.MORPH_OPEN, np.ones((3, 1), np.uint8)).ravel()


def _shares(points: np.ndarray, quad: np.ndarray) -> np.ndarray:
    """Of the quad's length and height."""
    return transformed(points, np.linalg.inv(crop_to_frame(quad, (1, 1))))


def _part(quad: np.ndarray, ends: tuple[float, float], rows: tuple[float, float]) -> np.ndarray:
    return np.column_stack(bilinear(quad, np.take(ends, (0, 1, 1, 0)), np.take(rows, (0, 0, 1, 1)))).astype(np.float32)
