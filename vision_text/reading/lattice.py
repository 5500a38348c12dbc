"""Finds the grid of a code's modules from their edges alone, whatever the perspective or the curve of the surface.

Edges fall between modules, so their energy has one period a module. The spectrum of the middle gives a first
grid. The phase of that period then says how far each module is off, and a polynomial is fitted to that over an
ever larger area.
"""

from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

SAMPLES = 4  # across a module
PERIODS = (2.3, 9.0)  # pixels; the module sizes that are considered
DEGREE = 4
POWERS = np.array([(total - j, j) for total in range(DEGREE + 1) for j in range(total + 1)])
MOST_RADIUS = 110  # modules


@dataclass
class Lattice:
    """Maps grid coordinates, in which modules are unit squares around the origin, to the crop's pixels."""

    coefficients: np.ndarray  # (terms, 2)
    radius: int
    offsets: np.ndarray | None = None  # (2 radius, 2 radius, 2): what the polynomial cannot follow, in modules
    coherence: float = 0.0  # from 0 to 1: how well the edges in the middle keep to the grid

    def pixels(self, points: np.ndarray) -> np.ndarray:
        return _terms(points) @ self.coefficients

    def straightened(self, crop: np.ndarray) -> np.ndarray:
        """The crop on the grid, with SAMPLES pixels a module."""
        # One more module all round, so that enlarging the map interpolates up to the edge.
        points = _centres(self.radius + 1)
        if self.offsets is not None:
            points = points + np.pad(self.offsets, ((1, 1), (1, 1), (0, 0)), "edge")
        coarse = self.pixels(points) if self.offsets is not None else _centre_terms(self.radius + 1) @ self.coefficients
        fine = cv2.resize(coarse.astype(np.float32) - 0.5, None, fx=SAMPLES, fy=SAMPLES)[SAMPLES:-SAMPLES, SAMPLES:-SAMPLES]
        return cv2.remap(crop, fine, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)  # type: ignore[call-overload]

    def modules(self, crop: np.ndarray) -> np.ndarray:
        """The grey value in the middle of each module."""
        fine = self.straightened(crop).astype(np.float32)
        return (fine[1::4, 1::4] + fine[1::4, 2::4] + fine[2::4, 1::4] + fine[2::4, 2::4]) / 4


def find_lattice(crop: np.ndarray, extent: float, least_coherence: float) -> Lattice | None:
    """`crop` is grey, with the code near its middle and within `extent` pixels of it."""
    steps = _steps(crop)
    if steps is None:
        return None
    lattice = Lattice(np.zeros((len(POWERS), 2)), 0)
    lattice.coefficients[:3] = np.vstack([np.divide(crop.shape[::-1], 2), steps * MOST_RADIUS])
    final = int(np.clip(extent / np.hypot(*steps.T).min(), 10, MOST_RADIUS))
    radii = [4, 6]
    while radii[-1] < final:
        radii.append(min(final, int(radii[-1] * 1.4) + 1))
    for lattice.radius in (*radii, final):
        phases = _phases(lattice.straightened(crop))
        if lattice.radius == 6:
            lattice.coherence = float(abs(phases.sum(axis=(0, 1))).mean() / (abs(phases).sum(axis=(0, 1)).mean() + 1e-6))
            if lattice.coherence < least_coherence:
                return None
        _refit(lattice, phases)
    phases = _smoothed(_phases(lattice.straightened(crop)), 2.0)
    lattice.offsets = np.angle(phases + 0.1 * np.median(abs(phases))) / (2 * np.pi)
    return lattice


def _steps(crop: np.ndarray) -> np.ndarray | None:
    """The vectors from a module to its two neighbours, in the middle of the crop."""
    middle = cv2.getRectSubPix(crop, (64, 64), (crop.shape[1] / 2, crop.shape[0] / 2), patchType=cv2.CV_32F)
    edges = cv2.magnitude(cv2.Sobel(middle, -1, 1, 0), cv2.Sobel(middle, -1, 0, 1))
    padded = np.pad((edges - edges.mean()) * cv2.createHanningWindow((64, 64), cv2.CV_32F), (0, 64))
    spectrum = cv2.magnitude(*cv2.split(cv2.dft(padded, flags=cv2.DFT_COMPLEX_OUTPUT)))  # type: ignore[call-overload]
    frequencies, places, weights = _band()
    strengths = cv2.GaussianBlur(spectrum, (3, 3), 0).ravel()[places] * weights
    first = frequencies[strengths.argmax()]
    lengths = np.hypot(*frequencies.T) / np.hypot(*first)
    across = abs(frequencies @ first) / (lengths * (first @ first)) < 0.64
    second = frequencies[(strengths * across * (lengths > 0.45) * (lengths < 2.2)).argmax()]
    both = np.array([first, second if first[0] * second[1] > first[1] * second[0] else -second])
    return np.linalg.inv(both).T if np.linalg.det(both) > 1e-3 else None


@lru_cache(1)
def _band() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The frequencies worth a look, their places in the spectrum, and weights that level its natural slope."""
    frequencies = np.stack(np.meshgrid(*[np.fft.fftfreq(128)] * 2), axis=-1).reshape(-1, 2)
    lengths = np.hypot(*frequencies.T)
    places = np.flatnonzero((lengths > 1 / PERIODS[1]) & (lengths < 1 / PERIODS[0]) & (frequencies[:, 1] >= 0))
    return frequencies[places], places, lengths[places]


def _phases(straight: np.ndarray) -> np.ndarray:
    """For each module and axis, a complex number: its angle is how far the edges are off, its size their energy."""
    image, side = straight.astype(np.float32), len(straight) // SAMPLES
    wave = np.exp(2j * np.pi * (np.arange(SAMPLES) + 0.5) / SAMPLES).astype(np.complex64)
    phases = []
    for plane in (image, image.T):
        energy = np.square(cv2.Sobel(plane, -1, 1, 0))
        energy = cv2.resize(energy, (side * SAMPLES, side), interpolation=cv2.INTER_AREA)
        # Level the contrast, and take out the slow changes, which would leak into the phase.
        level = cv2.blur(energy, (5 * SAMPLES, 5))
        energy = (energy - cv2.blur(energy, (SAMPLES + 1, 1))) / (level + 0.2 * level.mean() + 1e-3)
        phases.append(energy.reshape(side, side, SAMPLES) @ wave)
    return np.dstack([phases[0], phases[1].T])


def _smoothed(phases: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(np.ascontiguousarray(phases, np.complex64).view(np.float32), (0, 0), sigma).view(np.complex64)


def _refit(lattice: Lattice, phases: np.ndarray) -> None:
    radius = lattice.radius
    phases = _smoothed(phases, 1.3 if radius < 12 else 2.0)
    if radius == 4:  # the first grid is off by any fraction, so angles are taken around their mean
        mean = phases.sum(axis=(0, 1))
        offsets = (np.angle(phases * mean.conj()) + np.angle(mean)) / (2 * np.pi)
    else:
        offsets = np.angle(phases) / (2 * np.pi)
    every = np.s_[:: 1 + radius // 12, :: 1 + radius // 12]
    offsets, strengths = offsets[every].reshape(-1, 2), abs(phases[every]).reshape(-1, 2)
    weights = strengths**2 * (1 if radius == 4 else np.cos(np.pi * offsets) ** 2)
    centres, terms = _centres(radius)[every].reshape(-1, 2), _centre_terms(radius)[every].reshape(-1, len(POWERS))
    count = 3 if radius < 6 else 6 if radius < 10 else 10 if radius < 20 else len(POWERS)
    used = terms[:, :count] * (MOST_RADIUS / radius) ** POWERS[:count].sum(axis=1)
    shifts = np.empty_like(offsets)
    for axis in range(2):
        weighted = used.T * weights[:, axis]
        damping = 0.002 * (weights[:, axis].sum() + 1e-6) * np.diag(0.1 + POWERS[:count].sum(axis=1) ** 2 / 4)
        shifts[:, axis] = used @ np.linalg.solve(weighted @ used + damping, weighted @ offsets[:, axis])
    fitted = np.linalg.solve(used.T @ used, used.T @ lattice.pixels(centres + shifts))
    lattice.coefficients[:count] = fitted * ((MOST_RADIUS / radius) ** POWERS[:count].sum(axis=1))[:, None]


def _terms(points: np.ndarray) -> np.ndarray:
    x, y = (np.vander(axis / MOST_RADIUS, DEGREE + 1, increasing=True) for axis in points.reshape(-1, 2).T)
    return (x[:, POWERS[:, 0]] * y[:, POWERS[:, 1]]).reshape(*points.shape[:-1], -1)


def _centres(radius: int) -> np.ndarray:
    return np.stack(np.meshgrid(*[np.arange(-radius, radius) + 0.5] * 2), axis=-1)


@lru_cache(32)
def _centre_terms(radius: int) -> np.ndarray:
    return _terms(_centres(radius))
