"""The size and the directions of a matrix code's modules, from a patch in its middle."""

import math

import cv2
import numpy as np

from vision_text.core.kernels import inlined, kernel

PITCH, PERIODS = 4.5, (2.4, 9.0)  # pixels of a patch: for the expected module, and for those that are considered
PATCH, SPECTRUM = 64, 96  # pixels a side
TAPER = np.sqrt(np.hanning(PATCH)).astype(np.float32)
FREQUENCIES = np.array(
    [
        (x, y)
        for y in range(SPECTRUM // 2)
        for x in range(-SPECTRUM // 2, SPECTRUM // 2)
        if PERIODS[0] < SPECTRUM / (math.hypot(x, y) or 1) < PERIODS[1]
    ]
)


def measured_module(crop: np.ndarray, centre: np.ndarray, guess: float, width: float) -> float:
    """Random bits change at every second module, which refines the guess for a code of this width."""
    side = int(min(max(0.7 * width / guess * 4, 24), 96))
    patch = cv2.GaussianBlur(_patch(crop, centre, guess / 4, side), (3, 3), 0)
    light = cv2.adaptiveThreshold(patch, 1, cv2.ADAPTIVE_THRESH_MEAN_C, cv2.THRESH_BINARY, 25, 0)
    changes = (
        cv2.norm(light[1:], light[:-1], cv2.NORM_L1) + cv2.norm(light[:, 1:], light[:, :-1], cv2.NORM_L1)
    ) / side**2
    return guess * min(max(1.1 / max(changes, 1e-3) / 4, 0.5), 2)


def grid_steps(crop: np.ndarray, centre: np.ndarray, module: float) -> np.ndarray:
    """The vectors from a module to its two neighbours: the two strongest waves in the edges that cross each other."""
    edges, strengths = np.zeros((SPECTRUM, SPECTRUM), np.float32), np.empty(len(FREQUENCIES), np.float32)
    _tapered_edges(_patch(crop, centre, module / PITCH, PATCH + 2), edges)
    spectrum = cv2.dft(edges, flags=cv2.DFT_COMPLEX_OUTPUT, nonzeroRows=PATCH)
    a, b, c, d = _strongest(spectrum, FREQUENCIES, edges, strengths)
    turn = (a * d - b * c) / (SPECTRUM * module / PITCH)
    return np.array([[d / turn, -c / turn], [-b / abs(turn), a / abs(turn)]])


def _patch(crop: np.ndarray, centre: np.ndarray, shrink: float, side: int) -> np.ndarray:
    left, top = (at - 0.5 - shrink * (side - 1) / 2 for at in centre.tolist())
    warp, flags = np.array([[shrink, 0, left], [0, shrink, top]]), cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR
    return cv2.warpAffine(crop, warp, (side, side), None, flags, cv2.BORDER_REPLICATE)


@kernel
def _tapered_edges(patch: np.ndarray, edges: np.ndarray) -> None:
    """The length of the Sobel gradient, less its mean."""
    total = np.float32(0)
    for y in range(PATCH):
        above, here, below, row = patch[y], patch[y + 1], patch[y + 2], edges[y]
        for x in range(PATCH):
            falling, rising = np.float32(below[x + 2]) - above[x], np.float32(above[x + 2]) - below[x]
            gx = falling + rising + np.float32(2) * (np.float32(here[x + 2]) - here[x])
            gy = falling - rising + np.float32(2) * (np.float32(below[x + 1]) - above[x + 1])
            row[x] = np.sqrt(gx * gx + gy * gy)
        total += _sum(row)
    for y in range(PATCH):
        for x in range(PATCH):
            edges[y, x] = (edges[y, x] - total / np.float32(PATCH * PATCH)) * TAPER[y] * TAPER[x]


@inlined
def _sum(values: np.ndarray) -> np.float32:
    total = np.float32(0)
    for i in range(len(values)):
        total += values[i]
    return total


@kernel
def _strongest(
    spectrum: np.ndarray, frequencies: np.ndarray, sizes: np.ndarray, strengths: np.ndarray
) -> tuple[int, int, int, int]:
    """One frequency, and one of a like length that lies across it."""
    for y in range(-1, int(SPECTRUM / PERIODS[0]) + 2):
        waves, row = spectrum[y], sizes[y]
        for x in range(SPECTRUM):
            row[x] = np.sqrt(waves[x, 0] * waves[x, 0] + waves[x, 1] * waves[x, 1])
    first = second = 0
    for i in range(len(frequencies)):
        x, y = frequencies[i, 0], frequencies[i, 1]
        near = _smoothed(sizes[y - 1], x) + np.float32(4) * _smoothed(sizes[y], x) + _smoothed(sizes[y + 1], x)
        strengths[i] = near * np.sqrt(np.float32(x * x + y * y))  # levels the spectrum's natural slope
        first = i if strengths[i] > strengths[first] else first
    a, b, best = frequencies[first, 0], frequencies[first, 1], -1.0
    for i in range(len(frequencies)):
        x, y = frequencies[i, 0], frequencies[i, 1]
        own, other = a * a + b * b, x * x + y * y
        if strengths[i] > best and (a * x + b * y) ** 2 < 0.41 * own * other and 0.2 * own < other < 4.8 * own:
            second, best = i, strengths[i]
    return a, b, frequencies[second, 0], frequencies[second, 1]


@inlined
def _smoothed(row: np.ndarray, x: int) -> np.float32:
    return row[x - 1] + np.float32(4) * row[x] + row[x + 1]
