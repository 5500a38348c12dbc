"""From the code cascade to regions, each with the size of its modules."""

import math
from collections.abc import Collection
from dataclasses import replace

import cv2
import numpy as np

from vision_text.core.geometry import area, axes, cover, sides, touching, turned, xyxy_of
from vision_text.core.pyramid import Levels, Pyramid
from vision_text.core.result import Region
from vision_text.locating.cascade import Cascade, Windows
from vision_text.locating.clusters import blobs, certainty
from vision_text.locating.integrals import Search

LARGE_LEVEL = 1_000_000  # pixels; a larger level is scanned only where it has fine detail
DETAIL = 0.07  # the mean step between neighbouring pixels that fine modules at least make, as a share of the light
CELLS = 128  # along the frame, in the mask that leaves out decoded codes
EVEN_EVIDENCE = 15.0  # the sum of a blob's six best margins that give a score of a half
LEAST_SCORE, LEAST_BETWEEN_SWEEPS = 0.15, 0.3
ROW_SCORE, PART_SCORE = 0.4, 0.25
INSET = 3.0  # modules between a code's edge and the centres of the windows that fire on it
LEAST_INSET = 8  # likewise, in a level's pixels; where there is less room, there is no code


def narrowed(pyramid: Pyramid, search: Search, decoded: Collection[Region] = ()) -> Levels[Search]:
    """Where to look for further codes on each level."""
    room = _room_beside(decoded, pyramid.size) if decoded else None

    def on_level(level: int) -> Search:
        mask = search if room is None else room > LEAST_INSET * pyramid.scale(level)
        if search is not None or math.prod(pyramid.size) / pyramid.scale(level) ** 2 <= LARGE_LEVEL:
            return mask
        detailed = _detailed(pyramid.colour[level])
        return detailed if mask is None else detailed & (cv2.resize(mask.view(np.uint8), detailed.shape[::-1]) > 0)

    return Levels(on_level)


def _room_beside(regions: Collection[Region], size: tuple[int, int]) -> np.ndarray:
    """A coarse map of the pixels to the nearest region or edge of the frame."""
    cell = max(max(size) / CELLS, 4)
    free = np.zeros((math.ceil(size[1] / cell) + 2, math.ceil(size[0] / cell) + 2), np.uint8)
    free[1:-1, 1:-1] = 1
    for region in regions:
        cv2.fillConvexPoly(free, (region.quad * (16 / cell) + 8).astype(np.int32), (0,), shift=4)
    return cv2.distanceTransform(free, cv2.DIST_L2, 3)[1:-1, 1:-1] * cell


def _detailed(image: np.ndarray) -> np.ndarray:
    """A coarse mask of where a code with small modules could be: where every twelfth row keeps changing.

    Bars that lie along a row only make it differ from the next.
    """
    rows, below = (cv2.cvtColor(part[6::12], cv2.COLOR_BGR2GRAY) for part in (image[:-1], image[1:]))
    width = (rows.shape[1] - 1) // 8 * 8
    here = rows[:, :width]
    planes = cv2.max(cv2.absdiff(here, rows[:, 1 : width + 1]), cv2.absdiff(here, below[:, :width])), here
    steps, light = (cv2.blur(plane, (8, 1))[:, 4::8] for plane in planes)
    busy = cv2.erode(cv2.compare(steps, cv2.convertScaleAbs(light, alpha=DETAIL, beta=3), cv2.CMP_GT), np.ones((1, 3)))
    busy = cv2.erode(cv2.dilate(busy, np.ones((3, 5))), np.ones((4, 1)))
    return cv2.dilate(busy, np.ones((5, 7))) > 0


def find_codes(
    cascade: Cascade, pyramid: Pyramid, windows: Windows, search: Search, decoded: Collection[Region] = ()
) -> list[Region]:
    """The surest first, after those that are `decoded` already."""
    regions, least = [], LEAST_SCORE if search is None else LEAST_BETWEEN_SWEEPS
    for level, centres, margins in blobs(cascade, windows, lambda _level: EVEN_EVIDENCE * least / (1 - least)):
        if (score := certainty(np.sort(margins)[-6:], EVEN_EVIDENCE)) >= least:
            centre, size, angle = cv2.minAreaRect(centres[margins >= 0.2 * margins.max()].astype(np.float32))
            quad = cv2.boxPoints((centre, np.add(size, 2 * INSET * cascade.unit).tolist(), angle))
            scale = pyramid.scale(level)
            regions.append(Region("code", quad * np.float32(scale), score, module=cascade.unit * scale))
    regions.sort(key=lambda region: -region.score)
    regions = _without_repeats(regions)
    return [*decoded, *regions, *(part for region in regions for part in _squares(region))]


def _without_repeats(regions: list[Region]) -> list[Region]:
    """A code fires on two levels. What lies in a region of a far scale is a texture, or else that region is."""
    boxes = np.array([xyxy_of(region.quad) for region in regions])
    kept: dict[int, Region] = {}
    for index, region in enumerate(regions):
        near = (kept[other] for other in touching(boxes[index], boxes) if other in kept)
        over = [other for other in near if cover(region.quad, other.quad) > 0.5]
        if not any(area(other.quad) < 3 * area(region.quad) for other in over):
            kept[index] = replace(region, score=min(region.score, ROW_SCORE)) if over else region
    return list(kept.values())


def _squares(region: Region) -> list[Region]:
    """A long region may be a row of codes that all but touch. Its parts are doubtful, so they are read after it."""
    quad = region.quad if np.greater(*sides(region.quad)) else turned(region.quad, 1)
    (length, height), along = sides(quad), axes(quad)[0]
    if length < 1.8 * height or region.score < ROW_SCORE:
        return []
    first = quad - np.outer([0, 1, 1, 0], along * (1 - height / length)).astype(np.float32)
    shifts = np.linspace(0, 1 - height / length, round(1.3 * length / height), dtype=np.float32)
    return [replace(region, quad=first + shift * along, score=PART_SCORE) for shift in shifts]
