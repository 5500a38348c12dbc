"""Finds the grid of a code's modules from their edges alone, whatever the perspective or the curve of the surface.

Edges fall between modules, so their energy has one period a module. The spectrum of the middle gives a first
grid. The phase of that period then says how far each module is off, and a polynomial is fitted to that over an
ever larger area.
"""

from functools import cache

import cv2
import numpy as np

from vision_text.reading.codes.phases import DEGREE, UNIT, edge_phases, grow, map_points
from vision_text.reading.codes.spectrum import grid_steps

SEED, LARGEST = 7, 120  # radii, in modules


class Lattice:
    """Maps grid coordinates, in which modules are unit squares around the origin, to the pixels of a grey crop.

    It starts at `centre`, with modules of about this size. `coherence`, from 0 to 1, is how well the edges there keep
    to a grid.
    """

    def __init__(self, crop: np.ndarray, centre: np.ndarray, module: float) -> None:
        self._crop, self._polynomial = crop, np.zeros((2, DEGREE + 1, DEGREE + 1))
        self._polynomial[:, 0, 0] = centre
        self._polynomial[:, 0, 1], self._polynomial[:, 1, 0] = grid_steps(crop, centre, module) * UNIT
        self.radius, self.coherence = grow(crop, self._polynomial, 0, SEED, np.inf, True)

    def pixels(self, points: np.ndarray) -> np.ndarray:
        mapped = points.astype(float, order="C")
        map_points(self._polynomial, mapped)
        return mapped

    def grow(self, reach: float, is_dense: bool = False) -> None:
        """To this many pixels from the middle, and on for as long as the code does. `is_dense` measures more lines."""
        self.radius = grow(self._crop, self._polynomial, self.radius, LARGEST, float(reach), is_dense)[0]

    def modules(self, follow_creases: bool = False, radius: int = 0) -> np.ndarray:
        """The grey value in the middle of each module, or of those within a `radius`."""
        centres = _powers(radius or self.radius)
        x, y = (centres @ self._polynomial @ centres.T - 0.5).astype(np.float32)
        if follow_creases:  # what the polynomial cannot
            phases = edge_phases(self._crop, self._polynomial, self.radius, 1, 1.6)[0].view(np.complex64)
            across, down = cv2.split(np.angle(phases + 0.1 * abs(phases).mean()) / np.float32(2 * np.pi))
            x, y = (axis + across * np.gradient(axis, axis=1) + down * np.gradient(axis, axis=0) for axis in (x, y))
        return cv2.remap(self._crop, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


@cache
def _powers(radius: int) -> np.ndarray:
    """Of the coordinates of the modules' middles along one axis."""
    return np.vander((np.arange(-radius, radius) + 0.5) / UNIT, DEGREE + 1, increasing=True)
