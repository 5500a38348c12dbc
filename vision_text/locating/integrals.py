"""Integral images over 4 by 4 cells, shared by all cascades (Renold 2.1.1 and 3.2.3)."""

from typing import NamedTuple

import cv2
import numpy as np

from vision_text.core.kernels import inlined, kernel
from vision_text.core.pyramid import Levels, Pyramid

CELL = 4  # pixels
BORDER = 16  # pixels added around a level, so that windows can be centred on its edge
INTENSITY, SQUARE, EDGE_X, EDGE_Y, EDGE_XY, EDGE_RISING, EDGE_FALLING, EDGE_COLOUR = range(8)
CHANNELS = 8


class Integral(NamedTuple):
    """`sums[channel, y, x]` is the sum above and left of cell (x, y). It wraps around, which differences undo."""

    sums: np.ndarray  # int32
    grey: np.ndarray  # uint8, with the border, and one more pixel on each side for the gradients


def integrals(pyramid: Pyramid) -> Levels[Integral]:
    return Levels(lambda level: integrate(pyramid.grey[level], pyramid.colour[level + pyramid.per_octave]))


def integrate(grey: np.ndarray, half_size_colour: np.ndarray) -> Integral:
    """Colour edges come from the half-size image: cameras and codecs keep colour at that size anyway."""
    height, width = grey.shape
    extra = BORDER + 1
    padded = cv2.copyMakeBorder(grey, extra, extra + -height % 8, extra, extra + -width % 8, cv2.BORDER_REPLICATE)
    sums = np.empty((CHANNELS, padded.shape[0] // CELL + 1, padded.shape[1] // CELL + 1), np.int32)
    sums[:, 0] = sums[:, :, 0] = 0
    _integrate(padded, half_size_colour.reshape(len(half_size_colour), -1), sums)
    return Integral(sums, padded)


@kernel
def _integrate(grey: np.ndarray, colour: np.ndarray, sums: np.ndarray) -> None:
    # Each inner loop does one narrow thing to one row, which is the form that LLVM vectorises.
    width = grey.shape[1] - 2
    gx, gy = np.empty((CELL, width), np.int16), np.empty((CELL, width), np.int16)
    columns, cells = np.empty(width, np.int32), np.empty((CHANNELS, width // CELL), np.int32)
    colour_columns = np.empty(colour.shape[1], np.int16)
    for row in range(sums.shape[1] - 1):
        top = CELL * row
        for y in range(CELL):
            _sobel(grey[top + y], grey[top + y + 1], grey[top + y + 2], gx[y], gy[y])
        a, b, c, d = grey[top + 1, 1:], grey[top + 2, 1:], grey[top + 3, 1:], grey[top + 4, 1:]
        for x in range(width):
            columns[x] = a[x] + b[x] + c[x] + d[x]
        _sum_cells(columns, cells[INTENSITY])
        for x in range(width):
            columns[x] = a[x] * a[x] + b[x] * b[x] + c[x] * c[x] + d[x] * d[x]
        _sum_cells(columns, cells[SQUARE])
        _edge_cells(gx, gy, 1, 0, columns, cells[EDGE_X])
        _edge_cells(gx, gy, 0, 1, columns, cells[EDGE_Y])
        _edge_cells(gx, gy, 1, 1, columns, cells[EDGE_RISING])
        _edge_cells(gx, gy, 1, -1, columns, cells[EDGE_FALLING])
        for x in range(cells.shape[1]):
            cells[EDGE_XY, x] = cells[EDGE_X, x] + cells[EDGE_Y, x]
        _colour_cells(colour, (top - BORDER) // 2, colour_columns, cells[EDGE_COLOUR])
        for channel in range(CHANNELS):
            above, below, here, running = sums[channel, row, 1:], sums[channel, row + 1, 1:], cells[channel], 0
            for x in range(len(here)):
                running += here[x]
                below[x] = above[x] + running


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
    for x in range(len(cells)):
        cells[x] = columns[4 * x] + columns[4 * x + 1] + columns[4 * x + 2] + columns[4 * x + 3]


@inlined
def _colour_cells(colour: np.ndarray, top: int, columns: np.ndarray, cells: np.ndarray) -> None:
    """How much blue less green, and green less red, change along the two diagonals of each cell's corner."""
    cells[:] = 0
    if top < 0 or top + 2 >= len(colour):
        return
    a, b, c = colour[top], colour[top + 1], colour[top + 2]
    for x in range(len(a) - 4):
        falling = _magnitude(a[x] - a[x + 1] - b[x + 3] + b[x + 4])
        columns[x] = falling + _magnitude(c[x] - c[x + 1] - b[x + 3] + b[x + 4])
    inside = cells[BORDER // CELL :]
    for x in range(min(len(inside), (len(a) - 3) // 6)):
        inside[x] = columns[6 * x] + columns[6 * x + 1] + columns[6 * x + 3] + columns[6 * x + 4]
