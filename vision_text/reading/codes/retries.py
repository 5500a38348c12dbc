"""The views of a located code that a reader is shown: the cheapest and likeliest first."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np

from vision_text.core.crops import crop_to_frame, cut, pixel_size
from vision_text.core.geometry import quad_of_xyxy, sides, transformed, xyxy_of
from vision_text.core.pyramid import Pyramid
from vision_text.core.result import Region
from vision_text.reading.codes.lattice import Lattice
from vision_text.reading.codes.redrawing import Cutout, looks_like_bits, mended, thresholded

LIKELY = 0.5  # a region's score from which it gets every retry; others must first show a grid
WEAK = 0.3  # below it, a region must also show the bits and the fixed patterns of a code
SURE = 0.6  # and below this, so must a large one: most are the moiré of a screen
LONGEST_ODD = 45  # modules, from which a region counts as large
CLEAR_GRID = 0.3  # a lattice's coherence
LARGEST_CROP = 1200  # pixels a side
QUIET, DRAWN_MODULE = 3, 3  # the modules of white around a redrawn code, and the pixels of each
# Whether to follow creases, how much to sharpen, and over how many modules to judge light and dark.
REDRAWINGS = ((False, 0.6, 7), (True, 0.6, 7), (True, 2.4, 5))


class View(NamedTuple):
    image: np.ndarray
    to_frame: Callable[[np.ndarray], np.ndarray]
    is_redrawn: bool = False  # its corners are exact already


class Retries:
    def __init__(self, pyramid: Pyramid, region: Region) -> None:
        self._pyramid, self._region = pyramid, region
        self.module = self._measured_module()
        self.has_patterns = False  # whether the fixed patterns of a code were seen

    def __iter__(self) -> Iterator[View]:
        is_likely = self._region.score >= LIKELY
        # A small code is soon redrawn, and is most often a Data Matrix, which readers find only head-on.
        width, length = sorted(side / self.module for side in sides(self._region.quad))
        is_large = width > 17
        is_oblong = length > LONGEST_ODD and length > 2.2 * width
        if is_oblong or (is_likely and is_large):
            yield self._view(3.0, 0.2)
        if is_oblong:  # an rMQR code, a row of codes or a part of one: a square grid would cost much, and not fit
            return
        wide = self._view(4.5, 0.45)
        lattice = Lattice(wide.image)
        is_weak = self._region.score < WEAK or (length > LONGEST_ODD and self._region.score < SURE)
        has_grid = lattice.coherence >= CLEAR_GRID and (not is_weak or looks_like_bits(lattice.modules()[2:-2, 2:-2]))
        if not (has_grid or (is_likely and not is_weak)):
            return
        lattice.grow((0.55 * max(sides(self._region.quad)) + 2 * self.module) * self._zoom(4.5, 0.45))
        for follow_creases, sharpening, window in REDRAWINGS:
            light = thresholded(lattice.modules(follow_creases), sharpening, window)
            if (code := mended(light)) is not None:
                self.has_patterns |= has_grid
                yield _redrawn(code, lattice, wide)
            if not follow_creases:
                if is_weak and code is None:
                    return
                # The whole grid, for the formats that cannot be mended.
                yield _redrawn(Cutout(light, quad_of_xyxy(0, 0, *light.shape)), lattice, wide)
                if not is_likely and code is None:
                    return
        if not (is_likely and is_large):
            yield self._view(3.0, 0.2)
        close = self._view(4.5, 0.2)
        yield close._replace(image=cv2.addWeighted(close.image, 3, cv2.blur(close.image, (11, 11)), -2, 0))
        if is_likely:
            for merge_dots in (cv2.erode, cv2.dilate):
                yield close._replace(image=merge_dots(close.image, np.ones((3, 3), np.uint8)))
            yield self._view(3.8, 0.7)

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

    def _view(self, module_pixels: float, margin: float) -> View:
        quad, zoom = self._surroundings(margin), self._zoom(module_pixels, margin)
        size = pixel_size(quad, zoom, 16, LARGEST_CROP)
        image = cut(self._pyramid, quad, size, grey=True)
        return View(_levelled(image), partial(transformed, homography=crop_to_frame(quad, size)))


def _levelled(image: np.ndarray) -> np.ndarray:
    """Contrast as the middle needs it, whatever shines or lies in shadow around the code."""
    height, width = image.shape
    mean, deviation = cv2.meanStdDev(image[height // 3 : -height // 3, width // 3 : -width // 3])
    gain = 55 / (deviation.item() + 1)
    return cv2.addWeighted(image, gain, image, 0, 128 - gain * mean.item()) if gain > 1.3 else image


def _redrawn(code: Cutout, lattice: Lattice, crop: View) -> View:
    def to_frame(corners: np.ndarray) -> np.ndarray:
        in_grid = transformed(np.rint(corners / DRAWN_MODULE) - QUIET, crop_to_frame(code.quad, code.light.shape))
        return crop.to_frame(lattice.pixels(in_grid - lattice.radius))

    grid = cv2.copyMakeBorder(code.light * np.uint8(255), *[QUIET] * 4, cv2.BORDER_CONSTANT, value=(255,))
    return View(cv2.resize(grid, None, None, DRAWN_MODULE, DRAWN_MODULE, cv2.INTER_NEAREST), to_frame, is_redrawn=True)


def whole_frame(pyramid: Pyramid, most_pixels: int) -> Iterator[View]:
    """For what the cascade cannot see. A small picture may be a bare code, with one pixel a module and no margin."""
    level = pyramid.level_for(2 ** (1 / pyramid.per_octave) * np.sqrt(np.prod(pyramid.size) / most_pixels))
    image, scale = pyramid.grey[level], pyramid.scale(level)
    yield View(image, lambda points: points * scale)
    if max(pyramid.size) <= 300:
        enlarged = cv2.resize(image, None, fx=2, fy=2, interpolation=cv2.INTER_NEAREST)
        yield View(np.pad(enlarged, 8, constant_values=255), lambda points: (points - 8) / 2)
