"""Integral images over 4 by 4 cells, shared by all cascades (Renold 2.1.1 and 3.2.3)."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from vision_text.core.kernels import inlined, kernel
from vision_text.core.pyramid import Levels, Pyramid

CELL = 4  # pixels
BORDER = 16  # pixels added around a level, so that windows can be centred on its edge
INTENSITY, SQUARE, EDGE_X, EDGE_Y, EDGE_XY, EDGE_RISING, EDGE_FALLING, EDGE_COLOUR = range(8)
CHANNELS = 8
EDGE_STEPS = np.array([(EDGE_X, 1, 0), (EDGE_Y, 0, 1), (EDGE_RISING, 1, 1), (EDGE_FALLING, 1, -1)], np.int16)
CELL_CENTRES = np.array([[CELL, 0, CELL / 2 - BORDER], [0, CELL, CELL / 2 - BORDER]])  # in the level's pixels
SMALL_LEVEL = 40_000  # pixels; it is quicker to do all of it than to lay a mask over it
HUGE_LEVEL = 25_000_000  # pixels
BAND_HEIGHT, BAND_OVERLAP = 512, 72  # pixels; the overlap is more than half of the largest window

Search = np.ndarray | None  # a coarse mask over the frame of where to look; None is everywhere


class Integral(NamedTuple):
    """`sums[channel, y, x]` is summed up to cell (x, y). It wraps and starts anywhere, which differences undo."""

    sums: np.ndarray  # int32
    grey: np.ndarray  # uint8, with the border, and one more pixel on each side for the gradients


def on_level(search: Search | Levels[Search], level: int) -> Search:
    return search[level] if isinstance(search, Levels) else search


class Band(NamedTuple):
    """Rows of a level, from `top` on. It is for the windows that are centred from `first` to before `stop`."""

    integral: Integral
    top: int = 0
    first: float = -np.inf
    stop: float = np.inf


class Integrals(Levels[Integral]):
    def __init__(self, pyramid: Pyramid, search: Search | Levels[Search], reach: int) -> None:
        colour, octave = pyramid.colour, pyramid.per_octave
        super().__init__(lambda level: integrate(colour[level], colour[level + octave], on_level(search, level), reach))
        self._pyramid = pyramid

    def bands(self, level: int, stride: int) -> Iterator[Band]:
        """As a rule the whole level. A huge one would fill the memory, so it comes in pieces that are not kept."""
        colour = self._pyramid.colour[level]
        if colour.shape[0] * colour.shape[1] <= HUGE_LEVEL:
            yield Band(self[level])
            return
        half_size, unit = self._pyramid.colour[level + self._pyramid.per_octave], math.lcm(8, stride)
        overlap, height = (unit * math.ceil(rows / unit) for rows in (BAND_OVERLAP, BAND_HEIGHT))
        for first in range(0, len(colour), height):
            top, stop = max(0, first - overlap), first + height
            integral = integrate(colour[top : stop + overlap], half_size[top // 2 :], None, 0)
            yield Band(integral, top, first or -np.inf, stop if stop < len(colour) else np.inf)


def integrals(pyramid: Pyramid, search: Search | Levels[Search] = None, reach: int = 0) -> Integrals:
    """Where a level has a `search` mask, only windows that are centred on it and reach at most so far are valid."""
    return Integrals(pyramid, search, reach)


def integrate(colour: np.ndarray, half_size: np.ndarray, search: Search, reach: int) -> Integral:
    """Colour edges come from the half-size image: cameras and codecs keep colour at that size anyway."""
    height, width = colour.shape[:2]
    rows, columns = ((side + -side % 8 + 2 * BORDER) // CELL for side in (height, width))
    wanted = np.ones((rows, columns), np.uint8)
    if search is not None and height * width > SMALL_LEVEL:
        to_mask = np.diag([search.shape[1] / width, search.shape[0] / height]) @ CELL_CENTRES - [0, 0, 0.5]
        flags = cv2.WARP_INVERSE_MAP | cv2.INTER_NEAREST
        cv2.warpAffine(search.view(np.uint8), to_mask, (columns, rows), wanted, flags, cv2.BORDER_REPLICATE)
        cv2.dilate(wanted, np.ones((2 * (reach // CELL + 2) + 1,) * 2, np.uint8), wanted)
    sums = np.empty((CHANNELS, rows + 1, columns + 1), np.int32)
    grey = np.empty((CELL * rows + 2, CELL * columns + 2), np.uint8)
    sums[:, 0] = 0
    gradients, cells = np.empty((2, CELL, CELL * columns), np.int16), np.empty((CHANNELS, columns), np.int32)
    scratch = *gradients, np.empty(2 * width + 3, np.int16), np.empty(CELL * columns, np.int32), cells
    _integrate(colour.reshape(height, -1), half_size.reshape(len(half_size), -1), wanted, grey, sums, scratch)
    return Integral(sums, grey)


@kernel
def _integrate(
    colour: np.ndarray, half: np.ndarray, wanted: np.ndarray, grey: np.ndarray, sums: np.ndarray, scratch: tuple
) -> None:
    """Each run of wanted cells adds to whatever lies above it: the differences within a window undo that too."""
    gx, gy, colour_columns, columns, cells = scratch
    for row in range(len(wanted)):
        start, stop = _next_run(wanted[row], np.int64(0))
        while start < stop:
            top, left, right = CELL * row, CELL * start, CELL * stop
            has_top = row > 0 and wanted[row - 1, start] and _next_run(wanted[row - 1], start)[1] >= stop
            for y in range(top + 2 if has_top else top, top + CELL + 2):
                source = colour[min(max(y - BORDER - 1, 0), len(colour) - 1)]
                _fill_grey(source, left - BORDER - 1, grey[y, left : right + 2])
            _grey_cells(grey, top, left, gx, gy, columns[: right - left], cells)
            first = start - BORDER // CELL
            _colour_cells(half, (top - BORDER) // 2, first, colour_columns, cells[EDGE_COLOUR, : stop - start])
            for channel in range(CHANNELS):
                above, below, running = sums[channel, row, start:], sums[channel, row + 1, start:], 0
                below[0] = above[0]
                for x in range(stop - start):
                    running += cells[channel, x]
                    below[x + 1] = above[x + 1] + running
            start, stop = _next_run(wanted[row], stop)


@inlined
def _next_run(wanted: np.ndarray, start: int) -> tuple[int, int]:
    while start < len(wanted) and not wanted[start]:
        start += 1
    stop = start
    while stop < len(wanted) and wanted[stop]:
        stop += 1
    return start, stop


@inlined
def _grey_cells(
    grey: np.ndarray, top: int, left: int, gx: np.ndarray, gy: np.ndarray, columns: np.ndarray, cells: np.ndarray
) -> None:
    # Each inner loop does one narrow thing to one row, which is the form that LLVM vectorises.
    for y in range(CELL):
        above, here, below = grey[top + y, left:], grey[top + y + 1, left:], grey[top + y + 2, left:]
        _sobel(above, here, below, gx[y, : len(columns)], gy[y, : len(columns)])
    a, b = grey[top + 1, left + 1 :], grey[top + 2, left + 1 :]
    c, d = grey[top + 3, left + 1 :], grey[top + 4, left + 1 :]
    for x in range(len(columns)):
        columns[x] = a[x] + b[x] + c[x] + d[x]
    _sum_cells(columns, cells[INTENSITY])
    for x in range(len(columns)):
        columns[x] = a[x] * a[x] + b[x] * b[x] + c[x] * c[x] + d[x] * d[x]
    _sum_cells(columns, cells[SQUARE])
    for edge in range(len(EDGE_STEPS)):
        _edge_cells(gx, gy, EDGE_STEPS[edge, 1], EDGE_STEPS[edge, 2], columns, cells[EDGE_STEPS[edge, 0]])
    for x in range(len(columns) // CELL):
        cells[EDGE_XY, x] = cells[EDGE_X, x] + cells[EDGE_Y, x]


@inlined
def _fill_grey(colour: np.ndarray, first: int, grey: np.ndarray) -> None:
    """From the pixel `first` of a BGR row on. The row's ends are repeated."""
    start, width = min(max(-first, 0), len(grey)), len(colour) // 3
    stop = min(max(width - first, start), len(grey))
    source, target = colour[3 * (first + start) :], grey[start:stop]
    for x in range(len(target)):
        target[x] = _luma(source, 3 * x)
    for x in range(start):
        grey[x] = _luma(colour, 0)
    for x in range(stop, len(grey)):
        grey[x] = _luma(colour, 3 * (width - 1))


@inlined
def _luma(colour: np.ndarray, at: int) -> np.uint16:
    return np.uint16(29 * colour[at] + 150 * colour[at + 1] + 77 * colour[at + 2] + 128) >> 8


@inlined
def _sobel(above: np.ndarray, row: np.ndarray, below: np.ndarray, gx: np.ndarray, gy: np.ndarray) -> None:
    for x in range(len(gx)):
        gx[x] = above[x + 2] - above[x] + below[x + 2] - below[x] + np.uint8(2) * (row[x + 2] - row[x])
    for x in range(len(gy)):
        gy[x] = below[x] - above[x] + below[x + 2] - above[x + 2] + np.uint8(2) * (below[x + 1] - above[x + 1])


@inlined
def _magnitude(value: int) -> np.int16:
    return max(np.int16(value), np.int16(-value))


@inlined
def _edge_cells(gx: np.ndarray, gy: np.ndarray, dx: int, dy: int, columns: np.ndarray, cells: np.ndarray) -> None:
    for x in range(len(columns)):
        total = 0
        for y in range(CELL):
            total += _magnitude(dx * gx[y, x] + dy * gy[y, x])
        columns[x] = np.int16(total)
    _sum_cells(columns, cells)


@inlined
def _sum_cells(columns: np.ndarray, cells: np.ndarray) -> None:
    for x in range(len(columns) // CELL):
        cells[x] = columns[4 * x] + columns[4 * x + 1] + columns[4 * x + 2] + columns[4 * x + 3]


@inlined
def _colour_cells(colour: np.ndarray, top: int, first: int, columns: np.ndarray, cells: np.ndarray) -> None:
    """How much blue less green, and green less red, change along the two diagonals of each cell's corner."""
    cells[:] = 0
    if top < 0 or top + 2 >= len(colour):
        return
    inside, left = cells[max(-first, 0) :], 6 * max(first, 0)
    a, b, c = colour[top, left : left + 6 * len(inside) + 3], colour[top + 1, left:], colour[top + 2, left:]
    for x in range(len(a) - 4):
        falling = _magnitude(a[x] - a[x + 1] - b[x + 3] + b[x + 4])
        columns[x] = falling + _magnitude(c[x] - c[x + 1] - b[x + 3] + b[x + 4])
    for x in range(min(len(inside), (len(a) - 3) // 6)):
        inside[x] = columns[6 * x] + columns[6 * x + 1] + columns[6 * x + 3] + columns[6 * x + 4]
