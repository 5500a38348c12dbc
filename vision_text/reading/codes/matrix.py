"""The views of a located matrix code, and the tests that say which of them are worth making."""

from collections.abc import Callable
from functools import cached_property, partial

import cv2
import numpy as np

from vision_text.core.crops import crop_to_frame, cut, pixel_size
from vision_text.core.geometry import quad_of_xyxy, sides, transformed, xyxy_of
from vision_text.core.pyramid import Pyramid
from vision_text.core.result import Region
from vision_text.reading.codes.dots import DotGrid, dot_grid
from vision_text.reading.codes.lattice import Lattice
from vision_text.reading.codes.redrawing import Cutout, looks_like_bits, mended, thresholded
from vision_text.reading.codes.views import View

LIKELY = 0.5  # a region's score from which it gets every retry; others must first show a grid
WEAK = 0.3  # below it, a region must also show the bits and the fixed patterns of a code
SURE = 0.6  # and below this, so must a large one: most are the moiré of a screen
LONGEST_ODD = 45  # modules, from which a region counts as large
CLEAR_GRID = 0.3  # a lattice's coherence
LARGEST_CROP = 1200  # pixels a side
QUIET, DRAWN_MODULE = 3, 3  # the modules of white around a redrawn code, and the pixels of each


class Matrix:
    def __init__(self, pyramid: Pyramid, region: Region) -> None:
        self._pyramid, self._region = pyramid, region
        self.module = self._measured_module()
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
        return self._redrawn(self._mended)

    def creased(self, sharpening: float, window: int) -> View | None:
        return self._redrawn(mended(thresholded(self._grown.modules(follow_creases=True), sharpening, window)))

    def grid(self) -> View | None:
        """All of it, for the formats that cannot be mended."""
        if self.is_weak and self._mended is None:
            return None
        return _redrawn(_uncut(self._light), self._from_grid)

    def dotted(self, mend: bool) -> View | None:
        if not self._dots or not (code := (mended if mend else _uncut)(self._dots.light)):
            return None
        return _redrawn(code, partial(transformed, homography=self._dots.to_frame))

    def _from_grid(self, points: np.ndarray) -> np.ndarray:
        return self._wide.to_frame(self._grown.pixels(points - self._grown.radius))

    def _redrawn(self, code: Cutout | None) -> View | None:
        self.has_patterns |= code is not None and self._has_grid
        return None if code is None else _redrawn(code, self._from_grid)

    @cached_property
    def _dots(self) -> DotGrid | None:
        """Dots have a clear period, though not that of the modules, and do not look like bits."""
        if self.is_oblong or (self.is_weak and self._lattice.coherence < CLEAR_GRID):
            return None
        return dot_grid(self._pyramid, self._region.quad.mean(axis=0), 0.72 * self.module)  # too fine is harmless

    @cached_property
    def _wide(self) -> View:
        return self.view(4.5, 0.45)

    @cached_property
    def _lattice(self) -> Lattice:
        return Lattice(self._wide.image)

    @cached_property
    def _has_grid(self) -> bool:
        lattice = self._lattice
        return lattice.coherence >= CLEAR_GRID and (not self.is_weak or looks_like_bits(lattice.modules()[2:-2, 2:-2]))

    @cached_property
    def _grown(self) -> Lattice:
        self._lattice.grow((0.55 * max(sides(self._region.quad)) + 2 * self.module) * self._zoom(4.5, 0.45))
        return self._lattice

    @cached_property
    def _light(self) -> np.ndarray:
        return thresholded(self._grown.modules(), 0.6, 7)

    @cached_property
    def _mended(self) -> Cutout | None:
        return mended(self._light)

    def _measured_module(self) -> float:
        """Random bits change at every second module, which refines the cascade's estimate."""
        region = self._region
        guess = region.module or min(sides(region.quad)) / 25
        side = int(np.clip(0.7 * min(sides(region.quad)) / guess * 4, 24, 96))
        middle = quad_of_xyxy(-1, -1, 1, 1) * (side * guess / 8) + region.quad.mean(axis=0)
        patch = cv2.GaussianBlur(cut(self._pyramid, middle, (side, side), grey=True), (3, 3), 0)
        light = patch > cv2.blur(patch, (25, 25))
        changes = (
            np.count_nonzero(light[1:] != light[:-1]) + np.count_nonzero(light[:, 1:] != light[:, :-1])
        ) / light.size
        return guess * float(np.clip(1.1 / max(changes, 1e-3) / 4, 0.5, 2))

    def _surroundings(self, margin: float) -> np.ndarray:
        extra = 5 * self.module + margin * max(sides(self._region.quad))
        low, high = xyxy_of(self._region.quad).reshape(2, 2)
        return quad_of_xyxy(*low - extra, *high + extra)

    def _zoom(self, module_pixels: float, margin: float) -> float:
        return min(module_pixels / self.module, LARGEST_CROP / max(sides(self._surroundings(margin))))


def _levelled(image: np.ndarray) -> np.ndarray:
    """Contrast as the middle needs it, whatever shines or lies in shadow around the code."""
    height, width = image.shape
    mean, deviation = cv2.meanStdDev(image[height // 3 : -height // 3, width // 3 : -width // 3])
    gain = 55 / (deviation.item() + 1)
    return cv2.addWeighted(image, gain, image, 0, 128 - gain * mean.item()) if gain > 1.3 else image


def _redrawn(code: Cutout, from_grid: Callable[[np.ndarray], np.ndarray]) -> View:
    def to_frame(corners: np.ndarray) -> np.ndarray:
        on_modules = np.rint(corners / DRAWN_MODULE) - QUIET
        return from_grid(transformed(on_modules, crop_to_frame(code.quad, code.light.shape)))

    grid = cv2.copyMakeBorder(code.light * np.uint8(255), *[QUIET] * 4, cv2.BORDER_CONSTANT, value=(255,))
    return View(cv2.resize(grid, None, None, DRAWN_MODULE, DRAWN_MODULE, cv2.INTER_NEAREST), to_frame, is_redrawn=True)


def _uncut(light: np.ndarray) -> Cutout:
    return Cutout(light, quad_of_xyxy(0, 0, *light.shape))
