"""Finds the grid of a code that is peened or ink-jet printed. Its dots stand apart, so it has no edges to follow.

Pairs of dots around the region's middle give the two steps of the grid. A homography is then fitted to ever more dots.
"""

from typing import NamedTuple

import cv2
import numpy as np

from vision_text.core.crops import crop_to_frame, cut
from vision_text.core.geometry import quad_of_xyxy, transformed
from vision_text.core.pyramid import Pyramid

PITCH = 6  # pixels a module
SEED, REACH = 10, 28  # modules around the middle: in which the steps are measured, and which are sampled
RADII = (2, 3, 5, 8, 12, 18, REACH)
ON_GRID = 0.22  # modules by which a dot may miss its place
LEAST_ON_GRID = 0.65  # the share of the dots around the middle that must not miss it
MOST_FILLED = 0.75  # the share of the modules around the middle with a dot; in a screen or a mesh, all have one
FEWEST = 16  # dots
DARK_SKEW = -0.05  # of the grey values, below which the dots are dark. A peened one is found by its highlight


class DotGrid(NamedTuple):
    light: np.ndarray  # False where a module holds a dot
    to_frame: np.ndarray  # the homography from that grid


def dot_grid(pyramid: Pyramid, centre: np.ndarray, module: float) -> DotGrid | None:
    quad, size = (quad_of_xyxy(-SEED, -SEED, SEED, SEED) * module + centre).astype(np.float32), (2 * SEED * PITCH,) * 2
    patch = cut(pyramid, quad, size, grey=True).astype(np.float32)
    detail = patch - cv2.blur(patch, (4 * PITCH + 1,) * 2)
    polarity = np.float32(-1 if np.mean(detail * detail * detail) < DARK_SKEW * detail.std() ** 3 else 1)
    points = _dots(_relief(patch * polarity))[0]
    if (first := _first_grid(points)) is None or (near := _fitted(points, first, RADII[:3])) is None:
        return None
    if np.count_nonzero(abs(transformed(points, np.linalg.inv(near))).max(axis=1) < 3.5) > MOST_FILLED * 7 * 7:
        return None

    # Now in the grid's own axes, with the size of its modules known.
    around = transformed(quad_of_xyxy(-REACH, -REACH, REACH, REACH), crop_to_frame(quad, size) @ near)
    size = (2 * REACH * PITCH,) * 2
    relief = _relief(cut(pyramid, around, size, grey=True) * polarity)
    points, height = _dots(relief)
    first = np.array([[PITCH, 0, REACH * PITCH], [0, PITCH, REACH * PITCH], [0, 0, 1]], float)
    if (whole := _fitted(points, first, RADII)) is None:
        return None
    to_crop = whole @ [[1, 0, -REACH - 0.5], [0, 1, -REACH - 0.5], [0, 0, 1]]
    centres = transformed(np.dstack(np.meshgrid(*[np.arange(2 * REACH + 1) + 0.5] * 2)), to_crop)
    values = cv2.remap(relief, centres - 0.5, None, cv2.INTER_LINEAR)
    return DotGrid(values < 0.5 * height, crop_to_frame(around, size) @ to_crop)


def _relief(image: np.ndarray) -> np.ndarray:
    """How far bright dots stand above their ground."""
    smooth = cv2.GaussianBlur(image, (7, 7), 0.2 * PITCH)
    return smooth - cv2.blur(cv2.erode(smooth, np.ones((3 * PITCH + 1,) * 2, np.uint8)), (2 * PITCH + 1,) * 2)


def _dots(relief: np.ndarray) -> tuple[np.ndarray, float]:
    """Their centres, the nearest to the middle first, and their usual height there."""
    y, x = np.nonzero((relief == cv2.dilate(relief, np.ones((5, 5), np.uint8))) & (relief > 2))
    order = np.hypot(x - relief.shape[1] / 2, y - len(relief) / 2).argsort()
    points, heights = np.column_stack([x, y])[order].astype(np.float32) + np.float32(0.5), relief[y, x][order]
    usual = float(np.median(np.sort(heights[:40])[-20:])) if len(heights) else 0
    return points[heights > 0.5 * usual], usual


def _first_grid(points: np.ndarray) -> np.ndarray | None:
    """Its steps are the two shortest vectors that many pairs of dots share, and its origin is the first dot."""
    if len(points) < FEWEST:
        return None
    spots = points[:36].view(np.complex64).ravel()
    pairs = (spots[:, None] - spots).ravel()
    pairs = pairs[abs(pairs).argsort()[len(spots) : 6 * len(spots)]]
    is_alike = abs(pairs[:, None] - pairs) < 0.22 * abs(pairs)
    counts = is_alike.sum(axis=0)
    is_common = counts >= max(0.55 * counts.max(), 0.2 * len(spots))
    common = (pairs * is_alike.T[is_common]).sum(axis=1) / counts[is_common]  # a product would wake BLAS's threads
    across = common[abs(np.angle(common / common[:1]) - np.pi / 2) < 0.2 * np.pi]
    if not len(across):
        return None
    columns = np.array([common[0], across[0], spots[0]])
    return np.array([columns.real, columns.imag, (0, 0, 1)])


def _fitted(points: np.ndarray, to_picture: np.ndarray, radii: tuple[int, ...]) -> np.ndarray | None:
    """The homography from whole numbers to the dots."""
    for radius in radii if len(points) >= FEWEST else ():
        places = transformed(points, np.linalg.inv(to_picture))
        is_near = abs(places).max(axis=1) < radius + 0.5
        fits = is_near & (abs(places - places.round()).max(axis=1) < ON_GRID)
        if fits.sum() < 5 or (radius <= 5 and fits.sum() < LEAST_ON_GRID * is_near.sum()):
            return None
        if radius <= 5:
            affine = np.linalg.lstsq(np.insert(places[fits].round(), 2, 1, axis=1), points[fits], rcond=None)[0]
            to_picture = np.vstack([affine.T, (0, 0, 1)])
        else:
            to_picture = cv2.findHomography(places[fits].round(), points[fits])[0]
        if to_picture is None or np.linalg.det(to_picture) < 1:
            return None
    return to_picture if len(points) >= FEWEST else None
