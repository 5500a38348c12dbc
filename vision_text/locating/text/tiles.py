"""From the text cascade's windows to the parts of the pyramid that the line network looks at."""

import math
from collections import defaultdict
from typing import NamedTuple

import cv2
import numpy as np

from vision_text.core.geometry import xyxy_of
from vision_text.core.pyramid import Pyramid
from vision_text.locating.cascade import Cascade, Windows
from vision_text.locating.clusters import blobs, overlapping
from vision_text.locating.integrals import Search

LEAST_EVIDENCE = 1.5  # the summed margins of a blob that is worth a look
EASING = 4.0  # by which that falls with each octave, as smaller levels have fewer false alarms
NEAR_MISS = 0.03  # the share of the trees from which a rejected window may get a spare tile
SPARE_TILES = 5
LEVEL_BONUS = 0.15  # on a margin in the choice of those, for each level, since smaller ones have fewer false alarms
SMALL_LEVEL = 16_000  # pixels; the network sees all of such a level, which costs less than choosing
OUTWARDS = np.array([-1, -1, 1, 1])
CONTEXT = 20  # pixels around a blob's window centres


class Tile(NamedTuple):
    level: int
    xyxy: np.ndarray  # in the level's pixels


def text_tiles(cascade: Cascade, pyramid: Pyramid, windows: Windows, search: Search) -> list[Tile]:
    def least(level: int) -> float:
        return LEAST_EVIDENCE / EASING ** math.log2(pyramid.scale(level))

    boxes: dict[int, list[np.ndarray]] = defaultdict(list)
    for level, centres, _ in blobs(cascade, windows, least, reach=2):
        boxes[level].append(xyxy_of(centres) + CONTEXT * OUTWARDS)
    for level in range(pyramid.depth) if search is None or search.any() else ():
        if (size := np.divide(pyramid.size, pyramid.scale(level))).prod() < SMALL_LEVEL or level == pyramid.depth - 1:
            boxes[level].append(_bounds(search) * np.tile(size, 2) + CONTEXT // 2 * OUTWARDS)
    # A lone thin character makes few windows fire, or none. The best of what is left costs little.
    middles = np.ascontiguousarray((windows.xyxy[:, :2] + windows.xyxy[:, 2:]).T / 2)
    left, searched = windows.margins + LEVEL_BONUS * windows.levels, 1 if search is None else search.mean()
    for level, box in ((level, box) for level, found in boxes.items() for box in found):
        left[_inside(middles, box * pyramid.scale(level)) & (windows.levels == level)] = -np.inf
    for _ in range(math.ceil(SPARE_TILES * searched) if len(left) else 0):
        if left[best := left.argmax()] > -np.inf:
            level = int(windows.levels[best])
            boxes[level].append(middles[[0, 1, 0, 1], best] / pyramid.scale(level) + 1.5 * CONTEXT * OUTWARDS)
            left[_inside(middles, boxes[level][-1] * pyramid.scale(level)) & (windows.levels == level)] = -np.inf
    return [Tile(level, xyxy.astype(int)) for level, found in boxes.items() for xyxy in merged(np.array(found))]


def _bounds(search: Search) -> np.ndarray:
    """The box around what is searched, in shares of the frame."""
    if search is None:
        return np.array([0, 0, 1, 1])
    x, y, width, height = cv2.boundingRect(search.view(np.uint8))
    return np.array([x, y, x + width, y + height]) / np.tile(search.shape[::-1], 2)


def _inside(xy: np.ndarray, xyxy: np.ndarray) -> np.ndarray:
    (x, y), (left, top, right, bottom) = xy, xyxy.tolist()
    return (x > left) & (x < right) & (y > top) & (y < bottom)


def merged(xyxy: np.ndarray) -> np.ndarray:
    while len(xyxy) > 1 and len(groups := overlapping(xyxy, 0.02)) < len(xyxy):
        xyxy = np.array([xyxy_of(xyxy[members].reshape(-1, 2)) for members in groups])
    return xyxy


def pooled(xyxy: np.ndarray) -> list[np.ndarray]:
    """Two boxes become one where that has fewer pixels."""
    done: list[np.ndarray] = []
    for box in sorted(xyxy, key=pixels, reverse=True):
        for at, other in enumerate(done):
            union = np.concatenate([np.minimum(box, other)[:2], np.maximum(box, other)[2:]])
            if pixels(union) < pixels(box) + pixels(other):
                done[at] = union
                break
        else:
            done.append(box)
    return done


def pixels(xyxy: np.ndarray) -> float:
    left, top, right, bottom = xyxy.tolist()
    return (right - left) * (bottom - top)
