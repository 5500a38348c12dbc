"""What a track looked like when it was read: used to find it again, and to notice that it has changed."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from vision_text.core.crops import crop_to_frame, cut, pixel_size
from vision_text.core.geometry import area, grown, quad_of_xyxy, sides, transformed
from vision_text.core.kernels import inlined, kernel
from vision_text.core.pyramid import Pyramid
from vision_text.core.result import Region

LINE_HEIGHT, CODE_SIDE, LONGEST = 16, 40, 320  # pixels of a template
REACH = 28  # template pixels searched in each direction for a track that has jumped
ALIKE = 0.7  # correlation from which a patch shows the same thing
SPOT = (6, 8)  # template pixels; about one character, the smallest change that matters
WARP_TERMS = 8


class Sighting(NamedTuple):
    quad: np.ndarray
    likeness: float  # correlation with the template
    change: float  # the worst spot that neither motion, blur nor light explains, as a share of the contrast
    sharpness: float  # compared with the template


class Template:
    def __init__(self, pyramid: Pyramid, region: Region) -> None:
        quad, is_line = region.quad, region.kind == "text"
        width, height = (max(side, 1) for side in sides(quad))
        zoom = min(1, LINE_HEIGHT / min(width, height) if is_line else CODE_SIDE / np.sqrt(width * height))
        # The margin at a line's ends shows a character that is added there.
        margin = np.multiply((0.6, 0.15) if is_line else (0.1, 0.1), min(width, height))
        outline = grown(quad, *margin)
        self.size = pixel_size(outline, zoom, 8, LONGEST)
        self.height = height
        self._quad = transformed(quad, np.linalg.inv(crop_to_frame(outline, self.size)))
        self._channel = int(
            cv2.meanStdDev(cut(pyramid, outline, self.size))[1].argmax()
        )  # text may differ in hue alone
        self._pixels = self._sampled(pyramid, crop_to_frame(outline, self.size))
        self._basis = _basis(self._pixels)
        normal = np.empty((len(self._basis),) * 2)
        _products(self._basis, normal)  # NumPy's product would wake BLAS's threads
        self._solver = np.linalg.inv(normal + np.diag(1e-4 * np.diag(normal) + 1e-3))
        self._contrast = float(np.sqrt(normal[0, 0] / self._pixels.size))

    def look(self, pyramid: Pyramid, quad: np.ndarray) -> Sighting:
        """Aligns the template, starting from a quad that is within about two of its pixels."""
        homography = cv2.getPerspectiveTransform(self._quad, quad)
        image, scale = self._level(pyramid, quad)
        homography[:2] /= scale
        patch, residual = np.empty_like(self._pixels), np.empty_like(self._pixels)
        scratch = patch, residual, np.empty(len(self._basis)), np.empty((3, 3))
        likeness, gain, sharpness = _align(image, self._channel, homography, self._basis, self._solver, *scratch)
        found = transformed(self._quad, homography) * np.float32(scale)
        if not (likeness > 0 and cv2.isContourConvex(found) and 0.5 < area(found) / max(area(quad), 1) < 2):
            return Sighting(quad, 0.0, np.inf, 0.0)
        change = math.sqrt(cv2.norm(cv2.sqrBoxFilter(residual, -1, SPOT), cv2.NORM_INF)) / (gain * self._contrast + 4)
        return Sighting(found, likeness, float(change), sharpness)

    def search(self, pyramid: Pyramid, quad: np.ndarray) -> Sighting:
        """As `look`, from the best match in the neighbourhood."""
        homography = cv2.getPerspectiveTransform(self._quad, quad)
        width, height = self.size
        around = transformed(quad_of_xyxy(-REACH, -REACH, width + REACH, height + REACH), homography)
        if not cv2.isContourConvex(around):
            return self.look(pyramid, quad)
        patch = cut(pyramid, around, (width + 2 * REACH, height + 2 * REACH))[..., self._channel].astype(np.float32)
        best = cv2.minMaxLoc(cv2.matchTemplate(patch, self._pixels, cv2.TM_CCOEFF_NORMED))[3]
        return self.look(pyramid, transformed(self._quad + best - REACH, homography))

    def _level(self, pyramid: Pyramid, quad: np.ndarray) -> tuple[np.ndarray, float]:
        shrink = math.sqrt(area(quad) / area(self._quad))
        level = pyramid.level_for(1.2 * shrink) // pyramid.per_octave * pyramid.per_octave
        return pyramid.colour[level], pyramid.scale(level)

    def _sampled(self, pyramid: Pyramid, homography: np.ndarray) -> np.ndarray:
        image, scale = self._level(pyramid, transformed(self._quad, homography))
        patch = np.empty(self.size[::-1], np.float32)
        _sample(image, self._channel, np.diag([1 / scale, 1 / scale, 1]) @ homography, patch, np.empty_like(patch))
        return patch


def _basis(pixels: np.ndarray) -> np.ndarray:
    """Ways in which a patch can differ from the template and still be the same thing, one to a row.

    They are the template itself, the eight terms of a homography, blur in three directions, and a slope of light.
    """
    y, x = np.indices(pixels.shape, np.float32) + (0.5 - np.array(pixels.shape, np.float32)[:, None, None] / 2)

    def slopes(plane: np.ndarray) -> list[np.ndarray]:
        return [
            cv2.Sobel(plane, -1, *axis, ksize=1, scale=0.5, borderType=cv2.BORDER_REPLICATE)
            for axis in ((1, 0), (0, 1))
        ]

    dx, dy = slopes(pixels)
    outwards = dx * x + dy * y
    warps = dx * x, dx * y, dx, dy * x, dy * y, dy, -outwards * x, -outwards * y
    blurs = *slopes(dx), slopes(dy)[1]
    return np.array([pixels - pixels.mean(), *warps, *blurs, x, y, np.ones_like(x)], np.float32).reshape(15, -1)


@kernel
def _sample(image: np.ndarray, channel: int, h: np.ndarray, patch: np.ndarray, spare: np.ndarray) -> None:
    """Bilinear, and softened: the aliasing of thin strokes would pass for change. `spare` is of the patch's size."""
    rows, columns = patch.shape
    pixels, below = image.reshape(-1)[channel:], np.uint64(3 * image.shape[1] * (len(image) > 1))
    right = np.uint64(3 * (image.shape[1] > 1))
    most_x, most_y = np.float32(max(image.shape[1] - 1.01, 0)), np.float32(max(len(image) - 1.01, 0))
    x_step, y_step, depth_step, half = np.float32(h[0, 0]), np.float32(h[1, 0]), np.float32(h[2, 0]), np.float32(0.5)
    for row in range(rows):
        xs, ys, v = patch[row], spare[row], row + 0.5
        x, y = np.float32(h[0, 1] * v + h[0, 2]), np.float32(h[1, 1] * v + h[1, 2])
        depth = np.float32(h[2, 1] * v + h[2, 2])
        for i in range(columns):
            u = np.float32(np.int32(i)) + half
            nearness = np.float32(1) / (depth + depth_step * u)
            xs[i] = _within((x + x_step * u) * nearness - half, most_x)
            ys[i] = _within((y + y_step * u) * nearness - half, most_y)
        for i in range(columns):
            left, top = np.uint32(xs[i]), np.uint32(ys[i])
            dx, dy, at = xs[i] - np.float32(left), ys[i] - np.float32(top), top * below + left * right
            a, b = np.float32(pixels[at]), np.float32(pixels[at + right])
            c, d = np.float32(pixels[at + below]), np.float32(pixels[at + below + right])
            xs[i] = a + dx * (b - a) + dy * (c - a + dx * (d - c - b + a))
        for i in range(columns - 2):
            ys[i + 1] = xs[i] + xs[i + 1] + xs[i + 1] + xs[i + 2]
        ys[0], ys[-1] = 3 * xs[0] + xs[1], 3 * xs[-1] + xs[-2]
    for row in range(rows):
        above, here, under = spare[max(row - 1, 0)], spare[row], spare[min(row + 1, rows - 1)]
        for i in range(columns):
            patch[row, i] = (above[i] + here[i] + here[i] + under[i]) * np.float32(1 / 16)


@inlined
def _within(value: np.float32, most: np.float32) -> np.float32:
    """Points outside the image, and those that are not numbers, take its edge."""
    return (value if value < most else most) if value > 0 else np.float32(0)


@kernel
def _align(
    image: np.ndarray,
    channel: int,
    homography: np.ndarray,
    basis: np.ndarray,
    solver: np.ndarray,
    patch: np.ndarray,
    residual: np.ndarray,
    terms: np.ndarray,
    step: np.ndarray,
) -> tuple[float, float, float]:
    """Inverse compositional alignment, which refines `homography` in place. Gives likeness, gain and sharpness."""
    seen, left_over = patch.reshape(-1), residual.reshape(-1)
    half_width, half_height = patch.shape[1] / 2, patch.shape[0] / 2
    for _ in range(8):
        _sample(image, channel, homography, patch, residual)
        mean = _dot(seen, basis[-1]) / np.float32(len(seen))
        for i in range(len(seen)):
            seen[i] -= mean
        terms.fill(0)
        for row in range(len(basis)):
            product = _dot(basis[row], seen)
            for term in range(len(basis)):
                terms[term] += solver[term, row] * product
        if terms[0] < 0.05:
            return 0.0, 0.0, 0.0
        moved = 0.0
        for term in range(WARP_TERMS):
            step[term // 3, term % 3] = -terms[1 + term] / terms[0]
        step[2, 2] = 0
        for row in range(3):
            reach = abs(step[row, 0]) * half_width + abs(step[row, 1]) * half_height + abs(step[row, 2])
            moved += reach * (half_width if row == 2 else 1)
        if moved < 0.15:
            break
        for row in range(3):  # homography @ (identity + step), with the step about the template's centre
            a, b = homography[row, 0], homography[row, 1]
            c = homography[row, 2] + a * half_width + b * half_height
            da = a * step[0, 0] + b * step[1, 0] + c * step[2, 0]
            db = a * step[0, 1] + b * step[1, 1] + c * step[2, 1]
            homography[row, 0] += da
            homography[row, 1] += db
            homography[row, 2] += a * step[0, 2] + b * step[1, 2] - da * half_width - db * half_height
    for i in range(len(seen)):
        left_over[i] = seen[i]
    for term in range(len(basis)):
        for i in range(len(seen)):
            left_over[i] -= np.float32(terms[term]) * basis[term, i]
    likeness = _dot(seen, basis[0]) / np.sqrt(_dot(seen, seen) * _dot(basis[0], basis[0]) + 1e-6)
    return float(likeness), terms[0], -(terms[9] + terms[11]) / terms[0]


@kernel
def _products(basis: np.ndarray, normal: np.ndarray) -> None:
    for i in range(len(basis)):
        for j in range(i + 1):
            normal[i, j] = normal[j, i] = _dot(basis[i], basis[j])


@inlined
def _dot(a: np.ndarray, b: np.ndarray) -> np.float32:
    total = np.float32(0)
    for i in range(len(a)):
        total += a[i] * b[i]
    return total
