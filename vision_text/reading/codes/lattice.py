"""Finds the grid of a code's modules from their edges alone, whatever the perspective or the curve of the surface.

Edges fall between modules, so their energy has one period a module. The spectrum of the middle gives a first
grid. The phase of that period then says how far each module is off, and a polynomial is fitted to that over an
ever larger area.
"""

import math
from functools import cache

import cv2
import numpy as np

from vision_text.reading.codes.phases import (
    DEGREE,
    UNIT,
    X_POWERS,
    Y_POWERS,
    Fit,
    edge_phases,
    goes_on,
    map_points,
    refit,
)

PERIODS = (2.4, 9.0)  # pixels; the module sizes that are considered
SEED_SIDE, SPECTRUM_SIDE = 64, 96
RADII = (4, 7, 11, 15, 21, 29, 40, 54, 72, 96, 120)  # modules


class Lattice:
    """Maps grid coordinates, in which modules are unit squares around the origin, to the pixels of a grey crop.

    It starts over the middle of the crop. `coherence`, from 0 to 1, is how well the edges there keep to a grid.
    """

    def __init__(self, crop: np.ndarray) -> None:
        self._crop = cv2.GaussianBlur(crop, (3, 3), 0.6)
        self._polynomial = np.zeros((2, DEGREE + 1, DEGREE + 1))
        self._polynomial[:, 0, 0] = crop.shape[1] / 2, crop.shape[0] / 2
        self._polynomial[:, 0, 1], self._polynomial[:, 1, 0] = _steps(self._crop) * UNIT
        self._refit(RADII[0])
        self.coherence = self._refit(RADII[1])[1]

    def pixels(self, points: np.ndarray) -> np.ndarray:
        mapped = points.astype(float, order="C")
        map_points(self._polynomial, mapped)
        return mapped

    def grow(self, reach: float) -> None:
        """To this many pixels from the middle, and on for as long as the code does."""
        step = min(math.hypot(*self._polynomial[:, 0, 1]), math.hypot(*self._polynomial[:, 1, 0])) / UNIT
        for radius in RADII[2:]:
            if radius * step >= (0.7 * max(self._crop.shape) if goes_on(self._refit(radius)[0]) else reach):
                break

    def modules(self, follow_creases: bool = False) -> np.ndarray:
        """The grey value in the middle of each module."""
        centres = _powers(self.radius)
        x, y = (centres @ self._polynomial @ centres.T - 0.5).astype(np.float32)
        if follow_creases:  # what the polynomial cannot
            phases = edge_phases(self._crop, self._polynomial, 2 * self.radius, 1.6)[0].view(np.complex64)
            across, down = cv2.split(np.angle(phases + 0.1 * abs(phases).mean()) / np.float32(2 * np.pi))
            x, y = (axis + across * np.gradient(axis, axis=1) + down * np.gradient(axis, axis=0) for axis in (x, y))
        return cv2.remap(self._crop, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE).astype(np.float32)

    def _refit(self, radius: int) -> tuple[np.ndarray, float]:
        """Gives the phases from before the fit, and their coherence."""
        self.radius = radius
        phases, coherence = edge_phases(self._crop, self._polynomial, 2 * radius, 1.3 if radius < 12 else 2.0)
        refit(self._polynomial, phases, radius == RADII[0], _fit(radius))
        return phases, coherence


def _steps(crop: np.ndarray) -> np.ndarray:
    """The vectors from a module to its two neighbours, in the middle of the crop."""
    taper, frequencies, places, lengths = _band()
    middle = cv2.getRectSubPix(crop, taper.shape, (crop.shape[1] / 2, crop.shape[0] / 2), patchType=cv2.CV_32F)
    edges = cv2.magnitude(cv2.Sobel(middle, -1, 1, 0), cv2.Sobel(middle, -1, 0, 1))
    padded = np.zeros((SPECTRUM_SIDE, SPECTRUM_SIDE), np.float32)
    padded[:SEED_SIDE, :SEED_SIDE] = (edges - cv2.mean(edges)[0]) * taper
    spectrum = abs(cv2.dft(padded, flags=cv2.DFT_COMPLEX_OUTPUT, nonzeroRows=SEED_SIDE).view(np.complex64))
    strengths = cv2.GaussianBlur(spectrum, (3, 3), 0.6).take(places) * lengths + 1e-6  # levels its natural slope
    best = int(strengths.argmax())
    (a, b), (c, d) = frequencies[[best, (strengths * _partners(best)).argmax()]].tolist()
    turn = a * d - b * c
    return np.array([[d / turn, -c / turn], [-b / abs(turn), a / abs(turn)]])


@cache
def _partners(index: int) -> np.ndarray:
    """Which frequencies lie across this one, and are of a like length."""
    _, frequencies, _, lengths = _band()
    ratios = lengths / lengths[index]
    return (abs(frequencies @ frequencies[index]) < 0.64 * lengths * lengths[index]) & (ratios > 0.45) & (ratios < 2.2)


@cache
def _band() -> tuple[np.ndarray, ...]:
    """A taper, and the frequencies that are worth a look with their places in the spectrum and their lengths."""
    frequencies = np.stack(np.meshgrid(*[np.fft.fftfreq(SPECTRUM_SIDE)] * 2), axis=-1).reshape(-1, 2)
    lengths = np.hypot(*frequencies.T)
    places = np.flatnonzero((lengths > 1 / PERIODS[1]) & (lengths < 1 / PERIODS[0]) & (frequencies[:, 1] >= 0))
    return cv2.createHanningWindow((SEED_SIDE, SEED_SIDE), cv2.CV_32F), frequencies[places], places, lengths[places]


@cache
def _powers(radius: int) -> np.ndarray:
    """Of the coordinates of the modules' middles along one axis."""
    return np.vander((np.arange(-radius, radius) + 0.5) / UNIT, DEGREE + 1, increasing=True)


@cache
def _fit(radius: int) -> Fit:
    powers, step = _powers(radius), 1 if radius < 7 else 2 + radius // 20
    count = 3 if radius < 7 else 6 if radius < 11 else 10 if radius < 20 else len(X_POWERS)
    x_powers, y_powers = X_POWERS[:count], Y_POWERS[:count]
    terms = np.einsum("yt,xt->tyx", powers[::step, y_powers], powers[::step, x_powers], order="C").reshape(count, -1)
    degrees = x_powers + y_powers
    damping = 0.002 * (0.1 + degrees**2 / 4) * (radius / UNIT) ** (2 * degrees)
    return Fit(step, terms, np.linalg.solve(terms @ terms.T, terms), damping)
