"""The views of a located code that a reader is shown: the cheapest and likeliest first."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np

from vision_text.core.crops import crop_to_frame, cut
from vision_text.core.geometry import grown, quad_of_xyxy, sides, transformed, xyxy_of
from vision_text.core.pyramid import Pyramid
from vision_text.core.result import Region
from vision_text.reading.binarize import stretched
from vision_text.reading.lattice import Lattice, find_lattice
from vision_text.reading.redrawing import redrawings

LARGEST_CROP = 1200  # pixels a side
QUIET = 3  # modules of white around a redrawn code
DRAWN_MODULE = 3  # pixels


class View(NamedTuple):
    image: np.ndarray
    to_frame: Callable[[np.ndarray], np.ndarray]
    name: str = ""


class Retries:
    def __init__(self, pyramid: Pyramid, region: Region) -> None:
        self._pyramid, self._region = pyramid, region
        self._module = self._measured_module()
        self.coherence = 0.0

    def __iter__(self) -> Iterator[View]:
        first = self._view(3.2)
        yield first._replace(name="3.2")
        if self._region.score < 0.3:
            return
        fine = self._view(4.5, smooth=True)
        lattice = find_lattice(fine.image, 0.48 * max(fine.image.shape), 0.0)
        if lattice:
            self.coherence = lattice.coherence
            to_frame = partial(_through_lattice, lattice, fine)
            for i, light in enumerate(redrawings(lattice.modules(fine.image))):
                yield View(_drawn(light), to_frame, f"lat{i}")
        yield fine._replace(image=_sharpened(fine.image, 3), name="sharp")
        yield fine._replace(name="4.5")
        yield self._view(2.2)._replace(name="2.2")
        yield fine._replace(image=cv2.adaptiveThreshold(fine.image, 255, cv2.ADAPTIVE_THRESH_GAUSSIAN_C, 0, 31, 3), name="adapt")
        for change in (cv2.erode, cv2.dilate):
            yield fine._replace(image=change(fine.image, np.ones((2, 2), np.uint8)), name=change.__name__)
        yield self._view(3.8, margin=0.7)._replace(name="wide")
        yield self._view(7, smooth=True)._replace(name="7")

    def _measured_module(self) -> float:
        """Random bits change at every second module, which refines the cascade's estimate."""
        region = self._region
        guess = region.module or min(sides(region.quad)) / 25
        side = int(np.clip(0.7 * min(sides(region.quad)) / guess * 4, 24, 96))
        middle = quad_of_xyxy(-1, -1, 1, 1) * (side * guess / 8) + region.quad.mean(axis=0)
        patch = cv2.GaussianBlur(cut(self._pyramid, middle, (side, side), grey=True), (3, 3), 0)
        light = patch > cv2.blur(patch, (25, 25))
        changes = ((light[1:] != light[:-1]).mean() + (light[:, 1:] != light[:, :-1]).mean()) / 2
        return guess * float(np.clip(0.55 / max(changes, 1e-3) / 4, 0.5, 2))

    def _view(self, module_pixels: float, margin: float = 0.2, smooth: bool = False) -> View:
        quad = self._region.quad
        extra = 5 * self._module + margin * max(sides(quad))
        low, high = xyxy_of(quad).reshape(2, 2)
        quad = quad_of_xyxy(*low - extra, *high + extra)
        zoom = min(module_pixels / self._module, LARGEST_CROP / max(sides(quad)))
        width, height = (max(16, int(side * zoom)) for side in sides(quad))
        image = cut(self._pyramid, quad, (width, height), grey=True, smooth=smooth and zoom > 1)
        return View(_levelled(image), partial(transformed, homography=crop_to_frame(quad, (width, height))))


def _levelled(image: np.ndarray) -> np.ndarray:
    """Contrast as the middle needs it, whatever shines or lies in shadow around the code."""
    height, width = image.shape
    mean, deviation = (float(value[0, 0]) for value in cv2.meanStdDev(image[height // 3 : -height // 3, width // 3 : -width // 3]))
    gain = 55 / (deviation + 1)
    return cv2.addWeighted(image, gain, image, 0, 128 - gain * mean) if gain > 1.3 else image


def _sharpened(image: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.addWeighted(image, 3, cv2.GaussianBlur(image, (0, 0), sigma), -2, 0)


def _drawn(light: np.ndarray) -> np.ndarray:
    grid = np.pad(light, QUIET, constant_values=True).astype(np.uint8) * 255
    return cv2.resize(grid, None, fx=DRAWN_MODULE, fy=DRAWN_MODULE, interpolation=cv2.INTER_NEAREST)


def _through_lattice(lattice: Lattice, crop: View, points: np.ndarray) -> np.ndarray:
    return crop.to_frame(lattice.pixels(points / DRAWN_MODULE - QUIET - lattice.radius))


def whole_frame(pyramid: Pyramid, most_pixels: int) -> Iterator[View]:
    """For what the cascade cannot see. A small picture may be a bare code, with one pixel a module and no margin."""
    level = pyramid.level_for(2 * np.sqrt(np.prod(pyramid.size) / most_pixels))
    image, scale = pyramid.grey[level], pyramid.scale(level)
    yield View(image, lambda points: points * scale, "whole")
    if max(image.shape) <= 300 and not level:
        enlarged = cv2.resize(image, None, fx=2, fy=2, interpolation=cv2.INTER_NEAREST)
        yield View(np.pad(enlarged, 8, constant_values=255), lambda points: (points - 8) / 2, "bare")
