"""What a thing looked like when it was read: used to find it again, and to notice that it has changed."""

import math
from itertools import pairwise, product
from typing import NamedTuple

import cv2
import numpy as np

from vision_text.core.crops import crop_to_frame, cut, pixel_size
from vision_text.core.geometry import area, axes, grown, in_frame, quad_of_xyxy, sides, transformed
from vision_text.core.pyramid import Pyramid
from vision_text.core.result import Region
from vision_text.tracking.alignment import LIGHT_REACH, align, basis_of, flatten, products, sample

LINE_HEIGHT, CODE_SIDE, LONGEST = 16, 40, 1024  # pixels of a template
PIXELS_PER_RUN = 3  # of a code's fine template; a run of one colour is two modules long on average
ALIKE = 0.7  # the correlation from which a patch shows the same thing
# A fit's change: below which a reading could only repeat the last, from which the template is worn out, and from
# which the content may well be another.
SAME_VIEW, DRIFTED, CHANGED = 0.05, 0.45, 0.8
SPOT = (6, 8)  # template pixels; about one character, the smallest change that matters
CELL, CELL_REACH, CELL_ALIKE = (16, 10), 6, 0.9  # the pieces in which a partly hidden thing is recognised
LEAST_IN_FRAME = 0.25  # the share of a thing by which it can be followed
NEARNESS = 0.1  # the correlation that a match may lack, if it lies where expected instead of at the end of the reach
DAMPING = 0.01  # of an alignment's steps along one axis, as a share of what the other axis tells
CORRELATION = cv2.TM_CCOEFF_NORMED


class Fit(NamedTuple):
    quad: np.ndarray
    likeness: float = 1.0  # the correlation with the template
    change: float = 0.0  # the worst spot that neither motion, blur nor light explains, as a share of the contrast
    sharpness: float = 0.0  # compared with the template
    depth: float = 1.0  # the change of the worst pixel, as a share of the range of greys

    @property
    def is_alike(self) -> bool:
        return self.likeness >= ALIKE


class Template:
    """A small patch to follow a thing by. A code also gets a fine one, in which a single module shows."""

    def __init__(self, pyramid: Pyramid, region: Region, is_decoded: bool = False) -> None:
        quad, is_line = region.quad, region.kind == "text"
        width, self.height = (max(side, 1) for side in sides(quad))
        short = min(width, self.height)
        zoom = min(1, LINE_HEIGHT / short if is_line else CODE_SIDE / math.sqrt(width * self.height))
        # The margin at a line's ends shows a character that is added there.
        outline = grown(quad, *((0.6 * short, 0.15 * short) if is_line else (0.1 * short,) * 2))
        size = pixel_size(outline, zoom, 8, LONGEST)
        channel = int(cv2.meanStdDev(cut(pyramid, outline, size))[1].argmax())  # text may differ in hue alone
        self._coarse, self._fine = _Patch(pyramid, quad, outline, size, channel), None
        if is_decoded and math.prod(fine := np.maximum(_resolving_size(pyramid, quad), 16)) > CODE_SIDE**2:
            self._fine = _Patch(pyramid, quad, quad, tuple(fine.tolist()), channel)

    def fit(self, pyramid: Pyramid, quad: np.ndarray) -> Fit:
        """Aligns it, starting from a quad that is within about two of its pixels."""
        fit = self._coarse.fit(pyramid, quad)
        if self._fine is None or not fit.is_alike:
            return fit
        fine = self._fine.fit(pyramid, fit.quad)
        return fit._replace(change=max(fit.change, fine.change), sharpness=fine.sharpness)

    def find(self, pyramid: Pyramid, quad: np.ndarray, reach: float) -> np.ndarray:
        """The quad, shifted by up to `reach` pixels to the best match. Of twins it takes the nearer."""
        patch = self._coarse
        steps = math.ceil(reach * math.sqrt(area(patch.quad) / max(area(quad), 1)))
        scores = cv2.matchTemplate(_flattened(patch.around(pyramid, quad, steps)), patch.flat, CORRELATION)
        squares = np.linspace(-1, 1, 2 * steps + 1, dtype=np.float32) ** 2
        best = cv2.minMaxLoc(scores - NEARNESS * np.sqrt(squares + squares[:, None]))[3]
        return patch.shifted(quad, np.subtract(best, steps))

    def remains(self, pyramid: Pyramid, quad: np.ndarray) -> tuple[float, np.ndarray]:
        """The share of its inked cells that still show near this quad, and the quad where most of them do."""
        patch = self._coarse
        around, span = patch.around(pyramid, quad, CELL_REACH), 2 * CELL_REACH
        xs, ys = (np.linspace(0, n, max(1, n // c) + 1).astype(int) for n, c in zip(patch.size, CELL, strict=True))
        scores = np.zeros((0, span + 1, span + 1), np.float32)
        for (top, bottom), (left, right) in product(pairwise(ys), pairwise(xs)):
            cell, window = np.s_[top:bottom, left:right], around[top : bottom + span, left : right + span]
            if _deviation(patch.flat[cell]) > 0.6 * patch.contrast:
                is_inked = _deviation(window) > _deviation(patch.pixels[cell]) / 4  # or any faint slope might match
                scores = np.vstack(
                    [scores, cv2.matchTemplate(window, patch.pixels[cell], CORRELATION)[None] * is_inked]
                )
        _, agreement, _, (x, y) = cv2.minMaxLoc(np.maximum(scores - CELL_ALIKE, 0).sum(axis=0))
        if not agreement:
            return 0.0, quad
        return float(np.mean(scores[:, y, x] > CELL_ALIKE)), patch.shifted(quad, np.subtract((x, y), CELL_REACH))


def _deviation(pixels: np.ndarray) -> float:
    return cv2.meanStdDev(pixels)[1].item()


def _resolving_size(pyramid: Pyramid, quad: np.ndarray) -> np.ndarray:
    """The width and height of the smallest patch that shows each of a code's modules or bars."""
    size = pixel_size(quad, 1, 8, LONGEST)
    light = cv2.threshold(cut(pyramid, quad, size, grey=True), 0, 1, cv2.THRESH_OTSU)[1]
    runs = (np.count_nonzero(rows[:, 1:] != rows[:, :-1]) / len(rows) for rows in (light[::4], light.T[::4]))
    return np.minimum([int(PIXELS_PER_RUN * count) for count in runs], size)


def _flattened(pixels: np.ndarray) -> np.ndarray:
    flatten(pixels, np.empty_like(pixels), _light_for(pixels))
    return pixels


def _light_for(pixels: np.ndarray) -> np.ndarray:
    return np.empty(pixels.shape[1] + 2 * LIGHT_REACH, np.float32)


class _Patch:
    """One channel of an outline around a quad, and all that is needed to align it."""

    def __init__(
        self, pyramid: Pyramid, quad: np.ndarray, outline: np.ndarray, size: tuple[int, int], channel: int
    ) -> None:
        to_frame = crop_to_frame(outline, size)
        self.size, self.quad, self._channel = size, transformed(quad, np.linalg.inv(to_frame)), channel
        self._corners = quad_of_xyxy(0, 0, *size)
        self.pixels = self._sampled(pyramid, quad, to_frame, size)
        self.flat = _flattened(self.pixels.copy())
        self._basis = basis_of(self.flat)
        normal = np.empty((len(self._basis),) * 2)
        products(self._basis, normal)  # NumPy's product would wake BLAS's threads
        damping = 1e-4 * np.diag(normal) + 1e-3
        damping[1:7] += DAMPING * np.roll(np.diag(normal)[1:7], 3)  # bars tell nothing of a motion along them
        self._solver = np.linalg.inv(normal + np.diag(damping))
        self.contrast = math.sqrt(normal[0, 0] / self.pixels.size)

    def fit(self, pyramid: Pyramid, quad: np.ndarray) -> Fit:
        homography, lost = cv2.getPerspectiveTransform(self.quad, quad), Fit(quad, 0.0, math.inf)
        outside = self._outside(pyramid, homography)
        if len(outside) and in_frame(quad, pyramid.size) < LEAST_IN_FRAME:
            return lost
        image, scale = self._level(pyramid, quad)
        homography[:2] /= scale
        seen, residual = np.empty_like(self.pixels), np.empty_like(self.pixels)
        scratch = seen, residual, _light_for(residual), np.empty(len(self._basis)), np.empty((3, 3))
        model = self._basis, self._solver, outside
        likeness, gain, sharpness = align(image, self._channel, homography, *model, *scratch)
        found = transformed(self.quad, homography) * np.float32(scale)
        if not (likeness > 0 and cv2.isContourConvex(found) and 0.5 < area(found) / max(area(quad), 1) < 2):
            return lost
        change = math.sqrt(cv2.norm(cv2.sqrBoxFilter(residual, -1, SPOT), cv2.NORM_INF)) / (gain * self.contrast + 4)
        return Fit(found, likeness, change, sharpness, cv2.norm(residual, cv2.NORM_INF) / (np.ptp(seen).item() + 1))

    def around(self, pyramid: Pyramid, quad: np.ndarray, margin: int) -> np.ndarray:
        """The frame's pixels at this quad, like the patch's own but with a margin."""
        to_frame = cv2.getPerspectiveTransform(self.quad + margin, quad)
        return self._sampled(pyramid, quad, to_frame, (self.size[0] + 2 * margin, self.size[1] + 2 * margin))

    def shifted(self, quad: np.ndarray, steps: np.ndarray) -> np.ndarray:
        """The quad, moved by so many of the patch's pixels."""
        along, down = (axis / side for axis, side in zip(axes(quad), sides(self.quad), strict=True))
        return quad + (steps[0] * along + steps[1] * down).astype(np.float32)

    def _outside(self, pyramid: Pyramid, homography: np.ndarray) -> np.ndarray:
        """Which pixels the frame does not show, or an empty array."""
        (width, height), corners = pyramid.size, transformed(self._corners, homography).tolist()
        if all(0 <= x <= width and 0 <= y <= height for x, y in corners):
            return np.empty(0, np.uint8)
        centres = np.indices(self.size[::-1], np.float32)[::-1].reshape(2, -1).T + 0.5
        inset = LIGHT_REACH * math.dist(corners[0], corners[3]) / self.size[1]
        points = transformed(centres, homography)[None]
        return cv2.inRange(points, (inset, inset), (width - inset, height - inset))[0] ^ np.uint8(255)

    def _level(self, pyramid: Pyramid, quad: np.ndarray) -> tuple[np.ndarray, float]:
        shrink = min(now / own for now, own in zip(sides(quad), sides(self.quad), strict=True))
        level = pyramid.level_for(1.2 * shrink) // pyramid.per_octave * pyramid.per_octave
        return pyramid.colour[level], pyramid.scale(level)

    def _sampled(self, pyramid: Pyramid, quad: np.ndarray, to_frame: np.ndarray, size: tuple[int, int]) -> np.ndarray:
        image, scale = self._level(pyramid, quad)
        patch = np.empty(size[::-1], np.float32)
        sample(image, self._channel, np.diag([1 / scale, 1 / scale, 1]) @ to_frame, patch, np.empty_like(patch))
        return patch
