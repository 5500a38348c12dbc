"""The whole of a decoded barcode. A reader gives only the scan lines that it read."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from vision_text.core.crops import bilinear, rows_of
from vision_text.core.geometry import area, axes, cover, sides
from vision_text.core.pyramid import Pyramid

SAMPLES, ROWS = 256, 64  # in a length of the code, along it and across it
SWAY = 12  # samples by which a row may be shifted
ALIKE = 0.6  # the correlation of two rows of one code
FAINT = 0.7  # of the code's contrast, below which a row counts for less
MOST_TAPER = 0.15  # of its height, by which its halves may differ; beyond that a corner is hidden


class Band(NamedTuple):
    quad: np.ndarray
    read: np.ndarray  # the shares of its height between which it was read


def band_of(read: np.ndarray, located: np.ndarray | None) -> Band:
    """The `located` bars between the ends that were `read`. It may be only a strip of them, or run on into a fence."""
    if located is None or cover(read, located) < 0.5:
        return Band(read, np.arange(2))
    across, down = _shares(read, located)
    start, stop = across[[0, 3]].mean(), across[[1, 2]].mean()
    rows = np.sort([down[:2].mean(), down[2:].mean()]).clip(0, 1)
    if start < stop:
        return Band(_part(located, (start, stop), (0, 1)), rows)
    return Band(_part(located, (start, stop), (1, 0)), 1 - rows[::-1])  # backwards is upside down


def spanned(pyramid: Pyramid, band: Band) -> np.ndarray:
    """The rows that look like those that were read, in each half of the code. Within the band they may be apart."""
    length, height = sides(band.quad)
    if area(band.quad) < max(length, height, 1):  # a mere line
        return band.quad
    count = int(ROWS * height / length) + 1
    across = (np.arange(-SWAY, SAMPLES + SWAY, dtype=np.float32) + 0.5) / SAMPLES
    down = (np.arange(-ROWS, count + ROWS, dtype=np.float32) + 0.5) / count
    rows = rows_of(pyramid, band.quad, across, down, length / SAMPLES, cv2.INTER_LINEAR)
    detail = cv2.boxFilter(rows, cv2.CV_32F, (3, 1)) - cv2.boxFilter(rows, cv2.CV_32F, (2 * SWAY + 1, 1))
    first, last = down.searchsorted(band.read)
    halves = detail[:, : -SAMPLES // 2], detail[:, SAMPLES // 2 :]
    spans, leans = zip(*(_followed(half, range(first, max(last, first + 1))) for half in halves), strict=True)
    borders = np.transpose(spans)
    if np.ptp(heights := borders[1] - borders[0]) > MOST_TAPER * heights.max():
        borders[:] = [[borders[0].min()], [borders[1].max()]]
    shifts = (borders - (first + last) / 2) * leans / SAMPLES
    x, y = bilinear(band.quad, shifts + np.array((0.25, 0.75)), (borders - ROWS) / count)
    middle_half = np.column_stack([x.ravel(), y.ravel()])[[0, 1, 3, 2]]
    return _part(middle_half, (-0.5, 1.5), (0, 1))


def _followed(rows: np.ndarray, read: range) -> tuple[tuple[int, int], float]:
    """The borders of the rows that are like the most typical one that was read, and their shift in samples a row."""
    own = rows[read.start : read.stop, SWAY:-SWAY]
    profile = own[(np.sign(own) @ np.sign(own).mean(axis=0)).argmax()]
    products = rows @ sliding_window_view(np.pad(profile, 2 * SWAY), rows.shape[1])[::-1].T.copy()
    contrast = np.linalg.norm(profile) + 1
    likeness = products.max(axis=1) / (contrast * np.linalg.norm(rows[:, SWAY:-SWAY], axis=1).clip(FAINT * contrast))
    is_alike = cv2.morphologyEx(likeness, cv2.MORPH_OPEN, np.ones((3, 1), np.uint8)).ravel() > ALIKE  # not by chance
    inside = ROWS + np.flatnonzero(is_alike[ROWS:-ROWS])
    if len(inside) < 2:
        return (ROWS, len(rows) - ROWS), 0.0
    breaks = np.flatnonzero(np.pad(~is_alike, 1, constant_values=True))  # each is one more than its row
    top, bottom = breaks[breaks <= inside[0]][-1], breaks[breaks > inside[-1]][0] - 1
    alike = top + np.flatnonzero(is_alike[top:bottom])
    return (top, bottom), np.polyfit(alike, products[alike].argmax(axis=1), 1)[0]


def _shares(points: np.ndarray, quad: np.ndarray) -> np.ndarray:
    """The inverse of `bilinear`, by iteration."""
    shares, to_shares = np.full(points.T.shape, 0.5), np.linalg.inv(np.transpose(axes(quad)))
    for _ in range(4):
        shares += to_shares @ (points.T - bilinear(quad, *shares))
    return shares


def _part(quad: np.ndarray, ends: tuple[float, float], rows: tuple[float, float]) -> np.ndarray:
    return np.column_stack(bilinear(quad, np.take(ends, (0, 1, 1, 0)), np.take(rows, (0, 0, 1, 1)))).astype(np.float32)
