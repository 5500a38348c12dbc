"""The views of a located matrix code, and the tests that say which of them are worth making."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import NamedTuple

import cv2
import numpy as np

from vision_text.core.crops import crop_to_frame, cut, pixel_size
from vision_text.core.geometry import quad_of_xyxy, sides, transformed, xyxy_of
from vision_text.core.pyramid import Pyramid
from vision_text.core.reader import Effort
from vision_text.core.result import Region
from vision_text.reading.codes.corners import refined
from vision_text.reading.codes.dots import DotGrid, dot_grid
from vision_text.reading.codes.lattice import Lattice
from vision_text.reading.codes.redrawing import Cutout, looks_like_bits, mended, spread_of_shades, thresholded
from vision_text.reading.codes.spectrum import measured_module
from vision_text.reading.codes.views import View

LIKELY = 0.5  # a region's score from which it gets every retry; others must first show a grid
WEAK = 0.3  # below it, a region must also show the bits and the fixed patterns of a code
SURE = 0.65  # and below this, so must a large one: most are the moiré of a screen
LONGEST_ODD = 45  # modules, from which a region counts as large
CLEAR_GRID, FAINT_GRID = 0.3, 0.2  # a lattice's coherence
SHADES_OF_DOTS, SHADES_OF_MODULES = 2.0, 1.75  # the most `spread_of_shades` in a code
LARGEST_CROP = 1200  # pixels a side
AS_IT_IS, UNBLURRING = (0.6, 7), (2.4, 5)  # the sharpening and the window of a threshold
ASIDE = np.array([-0.2, -0.1])  # as a share of a region's width
QUIET, DRAWN_MODULE = 3, 3  # the modules of white around a redrawn code, and the pixels of each


class Surroundings(NamedTuple):
    """A region with a wide margin, from the level that has four to eight pixels a module."""

    grey: np.ndarray
    origin: np.ndarray  # in that level
    scale: float
    centre: np.ndarray  # of the region, in the crop
    module: float  # as measured there

    @classmethod
    def of(cls, pyramid: Pyramid, region: Region) -> "Surroundings":
        (width, length), (left, top, right, bottom) = sorted(sides(region.quad)), xyxy_of(region.quad).tolist()
        guess = region.module or width / 25
        extra = 6 * guess + 0.45 * length
        level = pyramid.level_for(max(guess / 4, (max(right - left, bottom - top) + 2 * extra) / LARGEST_CROP))
        image, scale = pyramid.colour[level], pyramid.scale(level)
        x = min(max(int((left - extra) / scale), 0), image.shape[1] - 1)
        y = min(max(int((top - extra) / scale), 0), image.shape[0] - 1)
        part = image[y : max(int((bottom + extra) / scale), y) + 1, x : max(int((right + extra) / scale), x) + 1]
        grey = cv2.GaussianBlur(cv2.cvtColor(part, cv2.COLOR_BGR2GRAY), (3, 3), 0.6)
        if min(grey.shape) == 1:  # the kernels interpolate, and check no bounds
            grey = np.pad(grey, (0, 1), "edge")
        centre = np.array([(left + right) / 2 / scale - x, (top + bottom) / 2 / scale - y])
        return cls(grey, np.array([x, y]), scale, centre, measured_module(grey, centre, guess / scale, width / scale))


class Matrix:
    def __init__(self, pyramid: Pyramid, region: Region) -> None:
        self._pyramid, self._region = pyramid, region
        self._around = Surroundings.of(pyramid, region)
        self.module = self._around.module * self._around.scale
        width, length = sorted(side / self.module for side in sides(region.quad))
        self.is_likely = region.score >= LIKELY
        self.is_weak = region.score < WEAK or (length > LONGEST_ODD and region.score < SURE)
        # An rMQR code, a row of codes or a part of one: a square grid would cost much, and not fit.
        self.is_oblong = length > LONGEST_ODD and length > 2.2 * width
        # A small code is soon redrawn, and is most often a Data Matrix, which readers find only head-on.
        self.is_plain = self.is_oblong or (self.is_likely and width > 17)
        self.has_patterns = False  # whether the fixed patterns of a code were seen

    @property
    def is_promising(self) -> bool:
        """Whether it is worth a grid."""
        return not self.is_oblong and ((self.is_likely and not self.is_weak) or self._has_grid)

    @property
    def is_probable(self) -> bool:
        """Whether it is worth every attempt."""
        return self.is_promising and ((self.is_likely and not self.is_weak) or self._mended is not None)

    def view(self, module_pixels: float, margin: float) -> View:
        quad, zoom = self._surroundings(margin), self._zoom(module_pixels, margin)
        size = pixel_size(quad, zoom, 16, LARGEST_CROP)
        image = cut(self._pyramid, quad, size, grey=True)
        return View(_levelled(image), partial(transformed, homography=crop_to_frame(quad, size)))

    def sharpened(self) -> View:
        close = self.view(4.5, 0.2)
        return close._replace(image=cv2.addWeighted(close.image, 3, cv2.blur(close.image, (11, 11)), -2, 0))

    def mended(self) -> View | None:
        return self._redrawn(self._mended, self._grown)

    def unblurred(self) -> View | None:
        return self._redrawn(mended(thresholded(self._grown.modules(), *UNBLURRING)), self._grown)

    def creased(self) -> View | None:
        """A second lattice: with more care, and from beside the middle, where a logo or a fold may mislead."""
        around = self._around
        shift = ASIDE * min(sides(self._region.quad)) / around.scale
        lattice = Lattice(around.grey, around.centre + shift, around.module)
        if lattice.coherence < FAINT_GRID:
            return None
        lattice.grow(self._reach + np.hypot(*shift), is_dense=True)
        return self._redrawn(mended(thresholded(lattice.modules(follow_creases=True), *UNBLURRING)), lattice)

    def grid(self) -> View | None:
        """All of it, for the formats that cannot be mended."""
        if self.is_weak and self._mended is None:
            return None
        return _redrawn(_uncut(self._light), partial(self._from_grid, self._grown), "thorough")

    def dotted(self, mend: bool) -> View | None:
        if not self._dots or not (code := (mended if mend else _uncut)(self._dots.light)):
            return None
        return _redrawn(code, partial(transformed, homography=self._dots.to_frame), "pure" if mend else "thorough")

    def _from_grid(self, lattice: Lattice, points: np.ndarray) -> np.ndarray:
        return (lattice.pixels(points - lattice.radius) + self._around.origin) * self._around.scale

    def _redrawn(self, code: Cutout | None, lattice: Lattice) -> View | None:
        self.has_patterns |= code is not None and self._has_grid
        return None if code is None else _redrawn(code, partial(self._from_grid, lattice), "pure")

    @cached_property
    def _dots(self) -> DotGrid | None:
        """Dots have a clear period, though not that of the modules, and do not look like bits."""
        if self.is_oblong or (self.is_weak and self._lattice.coherence < CLEAR_GRID):
            return None
        if not self.is_likely and spread_of_shades(self._first_modules) > SHADES_OF_DOTS:
            return None
        return dot_grid(self._pyramid, self._region.quad.mean(axis=0), 0.85 * self.module)  # too fine is harmless

    @cached_property
    def _lattice(self) -> Lattice:
        return Lattice(self._around.grey, self._around.centre, self._around.module)

    @cached_property
    def _has_grid(self) -> bool:
        if self._lattice.coherence < CLEAR_GRID or spread_of_shades(self._first_modules) > SHADES_OF_MODULES:
            return False
        return not self.is_weak or looks_like_bits(self._first_modules)

    @cached_property
    def _first_modules(self) -> np.ndarray:
        return self._lattice.modules(radius=5)

    @cached_property
    def _grown(self) -> Lattice:
        self._lattice.grow(self._reach)
        return self._lattice

    @property
    def _reach(self) -> float:
        return (0.55 * max(sides(self._region.quad)) + 2 * self.module) / self._around.scale

    @cached_property
    def _light(self) -> np.ndarray:
        return thresholded(self._grown.modules(), *AS_IT_IS)

    @cached_property
    def _mended(self) -> Cutout | None:
        return mended(self._light)

    def _surroundings(self, margin: float) -> np.ndarray:
        extra = 5 * self.module + margin * max(sides(self._region.quad))
        low, high = xyxy_of(self._region.quad).reshape(2, 2)
        return quad_of_xyxy(*low - extra, *high + extra)

    def _zoom(self, module_pixels: float, margin: float) -> float:
        return min(module_pixels / self.module, LARGEST_CROP / max(sides(self._surroundings(margin))))


def load_kernels() -> None:
    """Those that only a hard code needs too, so that none is compiled in the middle of a stream."""
    lattice = Lattice(np.zeros((2, 2), np.uint8), np.ones(2), 1.0)
    modules = lattice.modules(follow_creases=True)
    lattice.pixels(np.zeros((1, 2)))
    looks_like_bits(modules)
    spread_of_shades(modules)
    mended(thresholded(modules, *AS_IT_IS))
    refined(Pyramid(np.zeros((2, 2, 3), np.uint8)), quad_of_xyxy(0, 0, 2, 2), 1.0)


def _levelled(image: np.ndarray) -> np.ndarray:
    """Contrast as the middle needs it, whatever shines or lies in shadow around the code."""
    height, width = image.shape
    mean, deviation = cv2.meanStdDev(image[height // 3 : -height // 3, width // 3 : -width // 3])
    gain = 55 / (deviation.item() + 1)
    return cv2.addWeighted(image, gain, image, 0, 128 - gain * mean.item()) if gain > 1.3 else image


def _redrawn(code: Cutout, from_grid: Callable[[np.ndarray], np.ndarray], effort: Effort) -> View:
    def to_frame(corners: np.ndarray) -> np.ndarray:
        shares = (np.rint(corners / DRAWN_MODULE) - QUIET) / len(code.light)
        return from_grid(code.quad[0] + shares @ (code.quad[1::2] - code.quad[0]))

    grid = cv2.copyMakeBorder(code.light * np.uint8(255), *[QUIET] * 4, cv2.BORDER_CONSTANT, value=(255,))
    drawing = cv2.resize(grid, None, None, DRAWN_MODULE, DRAWN_MODULE, cv2.INTER_NEAREST)
    return View(drawing, to_frame, is_redrawn=True, effort=effort)


def _uncut(light: np.ndarray) -> Cutout:
    return Cutout(light, quad_of_xyxy(0, 0, *light.shape))
