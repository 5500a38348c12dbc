"""Finds the grid of a code's modules from their edges alone, whatever the perspective or the curve of the surface.

Edges fall between modules, so their energy has one period a module. The spectrum of the middle gives a first
grid. The phase of that period then says how far each module is off, and a polynomial is fitted to that over an
ever larger area.
"""

from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from vision_text.reading.phases import edge_phases, fit_offsets

PERIODS = (2.4, 9.0)  # pixels; the module sizes that are considered
SEED_SIDE, SPECTRUM_SIDE = 64, 96
DEGREE = 4
X_POWERS, Y_POWERS = np.array([(total - j, j) for total in range(DEGREE + 1) for j in range(total + 1)]).T
RADII = (4, 7, 11, 15, 21, 29, 40, 54, 72, 96, 120)  # modules
UNIT = 30  # modules; keeps the powers near 1


class Lattice:
    """Maps grid coordinates, in which modules are unit squares around the origin, to the pixels of a grey crop.

    It starts over the middle of the crop. `coherence`, from 0 to 1, is how well the edges there keep to a grid.
    """

    def __init__(self, crop: np.ndarray) -> None:
        self._crop = cv2.GaussianBlur(crop.astype(np.float32), (3, 3), 0.6)
        self._polynomial = np.zeros((2, DEGREE + 1, DEGREE + 1))  # by axis, power of y, power of x
        self._polynomial[:, 0, 0] = np.divide(crop.shape[::-1], 2)
        self._polynomial[:, 0, 1], self._polynomial[:, 1, 0] = _steps(self._crop) * UNIT
        self.radius, self.coherence = 0, 0.0
        for radius in RADII[:2]:
            self._refit(radius)

    def pixels(self, points: np.ndarray) -> np.ndarray:
        return _terms(points) @ self._polynomial[:, Y_POWERS, X_POWERS].T

    def grow(self, reach: float) -> None:
        """To this many pixels from the middle, and on for as long as the code does."""
        step = np.hypot(*self._polynomial[:, [0, 1], [1, 0]]).min() / UNIT
        for radius in RADII[2:]:
            goes_on = self._refit(radius)
            if radius * step >= (0.7 * max(self._crop.shape) if goes_on else reach):
                break

    def modules(self, follow_creases: bool = False) -> np.ndarray:
        """The grey value in the middle of each module."""
        centres = _area(self.radius).centres
        x, y = centres @ self._polynomial @ centres.T
        if follow_creases:  # what the polynomial cannot
            phases = _smoothed(self._phases(), 1.6).view(np.complex64)
            across, down = np.moveaxis(np.angle(phases + 0.1 * abs(phases).mean()) / (2 * np.pi), 2, 0)
            x, y = (axis + across * np.gradient(axis, axis=1) + down * np.gradient(axis, axis=0) for axis in (x, y))
        maps = (x - 0.5).astype(np.float32), (y - 0.5).astype(np.float32)
        return cv2.remap(self._crop, *maps, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)

    def _phases(self) -> np.ndarray:
        centres, side = _area(self.radius).centres, 2 * self.radius
        phases, energy = np.empty((side, side, 4), np.float32), np.empty((side, side), np.float32)
        edge_phases(self._crop, centres @ self._polynomial @ centres.T, phases, energy)
        # Faint parts of the code count as much as bright ones, but the noise of a plain margin does not.
        return phases / (cv2.blur(energy, (5, 5)) + (0.2 * cv2.mean(energy)[0] + 1e-3))[..., None]

    def _refit(self, radius: int) -> bool:
        """Gives whether the grid goes on at the rim."""
        is_first, self.radius = not self.radius, radius
        area, raw = _area(radius), self._phases()
        smooth, mean = _smoothed(raw, 1.3 if radius < 12 else 2.0), np.array(cv2.mean(raw)).view(complex)
        if radius == RADII[1]:
            self.coherence = float(min(abs(mean) / (np.array(cv2.mean(abs(raw.view(np.complex64)))[:2]) + 1e-6)))
        # The first grid is off by any fraction of a module, so its offsets are taken around their mean.
        around, count = np.angle(mean) * is_first, len(area.inverse)
        shifted = area.points.copy()
        fit_offsets(smooth, area.step, around, area.terms, area.damping, shifted)
        self._polynomial[:, Y_POWERS[:count], X_POWERS[:count]] = (area.inverse @ self.pixels(shifted)).T
        if radius <= RADII[1]:
            return True
        strength = np.minimum(*cv2.split(abs(smooth.view(np.complex64))))
        rim = np.concatenate([strength[1], strength[-2], strength[:, 1], strength[:, -2]])
        middle = cv2.mean(strength[radius - 3 : radius + 3, radius - 3 : radius + 3])[0]
        return bool(np.count_nonzero(rim > 0.7 * middle) > 12)


def _steps(crop: np.ndarray) -> np.ndarray:
    """The vectors from a module to its two neighbours, in the middle of the crop."""
    taper, frequencies, places, lengths = _band()
    middle = cv2.getRectSubPix(crop, taper.shape, (crop.shape[1] / 2, crop.shape[0] / 2))
    edges = cv2.magnitude(cv2.Sobel(middle, -1, 1, 0), cv2.Sobel(middle, -1, 0, 1))
    padded = np.zeros((SPECTRUM_SIDE, SPECTRUM_SIDE), np.float32)
    padded[:SEED_SIDE, :SEED_SIDE] = (edges - edges.mean()) * taper
    spectrum = abs(cv2.dft(padded, flags=cv2.DFT_COMPLEX_OUTPUT).view(np.complex64))
    strengths = cv2.GaussianBlur(spectrum, (3, 3), 0.6).ravel()[places] * lengths + 1e-6  # levels its natural slope
    best = strengths.argmax()
    first, ratios = frequencies[best], lengths / lengths[best]
    across = abs(frequencies @ first) < 0.64 * lengths * lengths[best]
    second = frequencies[(strengths * (across & (ratios > 0.45) & (ratios < 2.2))).argmax()]
    return np.linalg.inv([first, second if first[0] * second[1] > first[1] * second[0] else -second]).T


@cache
def _band() -> tuple[np.ndarray, ...]:
    """A taper, and the frequencies that are worth a look with their places in the spectrum and their lengths."""
    frequencies = np.stack(np.meshgrid(*[np.fft.fftfreq(SPECTRUM_SIDE)] * 2), axis=-1).reshape(-1, 2)
    lengths = np.hypot(*frequencies.T)
    places = np.flatnonzero((lengths > 1 / PERIODS[1]) & (lengths < 1 / PERIODS[0]) & (frequencies[:, 1] >= 0))
    return cv2.createHanningWindow((SEED_SIDE, SEED_SIDE), cv2.CV_32F), frequencies[places], places, lengths[places]


def _smoothed(phases: np.ndarray, sigma: float) -> np.ndarray:
    size = 2 * int(2 * sigma) + 1
    return cv2.GaussianBlur(phases, (size, size), sigma)


def _powers(values: np.ndarray) -> np.ndarray:
    return np.vander(values / UNIT, DEGREE + 1, increasing=True)


def _terms(points: np.ndarray) -> np.ndarray:
    x, y = _powers(points.T.ravel()).reshape(2, len(points), -1)
    return x[:, X_POWERS] * y[:, Y_POWERS]


class _Area(NamedTuple):
    """What is the same for every lattice of one radius."""

    centres: np.ndarray  # powers of the modules' coordinates along one axis
    step: int  # between the modules that a fit uses
    points: np.ndarray  # their coordinates
    terms: np.ndarray  # at those; a small area gets a low degree
    inverse: np.ndarray
    damping: np.ndarray


@cache
def _area(radius: int) -> _Area:
    centres, step = np.arange(-radius, radius) + 0.5, 1 if radius < 7 else 2 + radius // 20
    points = np.stack(np.meshgrid(centres[::step], centres[::step]), axis=-1).reshape(-1, 2)
    count = 3 if radius < 7 else 6 if radius < 11 else 10 if radius < 20 else len(X_POWERS)
    degrees, terms = (X_POWERS + Y_POWERS)[:count], np.ascontiguousarray(_terms(points)[:, :count])
    damping = 0.002 * (0.1 + degrees**2 / 4) * (radius / UNIT) ** (2 * degrees)
    return _Area(_powers(centres), step, points, terms, np.linalg.solve(terms.T @ terms, terms.T), damping)
