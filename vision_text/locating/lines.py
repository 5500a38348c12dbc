"""The line stage: runs the network where the text cascade fired, and settles what the levels found."""

from functools import partial
from typing import NamedTuple

import cv2
import numpy as np

from vision_text.core.geometry import axes, cover, sides, touching, turned, xyxy_of
from vision_text.core.pyramid import Pyramid
from vision_text.core.result import Region
from vision_text.core.workers import Workers
from vision_text.locating.cascade import Cascade, Windows
from vision_text.locating.clusters import blobs, overlapping
from vision_text.locating.network import GRAIN, LineNetwork
from vision_text.locating.strips import ON_STRIP, Line, lines_in

LEAST_EVIDENCE = 1.2  # the summed margins of a blob that is worth a look
ALWAYS_TRIED = 6  # blobs; in a plain scene even faint ones cost little
CONTEXT = 16  # pixels around a blob's window centres
GROWTH = 48  # pixels added where a strip runs out of its tile
BEST_HEIGHT = 15.0  # pixels; a line is best seen on the level where it is about this high
SIZE_PENALTY = 0.1
WHOLE_BONUS = 0.08  # the score that a whole line may have less than a fragment of it
UPRIGHT_ODDS = 4.0  # the log-odds for a level line being upright, before any evidence


class Tile(NamedTuple):
    level: int
    xyxy: np.ndarray  # in the level's pixels


def text_tiles(cascade: Cascade, windows: Windows) -> list[Tile]:
    """The parts of the pyramid that the cascade keeps."""
    found = sorted(blobs(cascade, windows, reach=2), key=lambda blob: -blob.margins.sum())
    boxes: dict[int, list[np.ndarray]] = {}
    for rank, (level, centres, margins) in enumerate(found):
        if margins.sum() >= LEAST_EVIDENCE or rank < ALWAYS_TRIED:
            boxes.setdefault(level, []).append(np.r_[centres.min(axis=0) - CONTEXT, centres.max(axis=0) + CONTEXT])
    return [Tile(level, xyxy.astype(int)) for level, found in boxes.items() for xyxy in _merged(np.array(found))]


def _merged(xyxy: np.ndarray) -> np.ndarray:
    while len(groups := overlapping(xyxy, 0.02)) < len(xyxy):
        xyxy = np.array([np.r_[xyxy[members, :2].min(axis=0), xyxy[members, 2:].max(axis=0)] for members in groups])
    return xyxy


def find_lines(network: LineNetwork, workers: Workers, pyramid: Pyramid, tiles: list[Tile]) -> list[Region]:
    largest_first = sorted(tiles, key=lambda tile: -np.prod(tile.xyxy[2:] - tile.xyxy[:2]))
    found = workers.map(partial(_tile_lines, network, pyramid), largest_first)
    return [_oriented(line) for line in _best_of_overlapping([line for lines in found for line in lines])]


def _tile_lines(network: LineNetwork, pyramid: Pyramid, tile: Tile) -> list[Line]:
    """Quads and bends come back in the frame's pixels; heights stay in the level's."""
    image, xyxy = pyramid.colour[tile.level], tile.xyxy
    limits = np.r_[0, 0, image.shape[1::-1]]
    for growth in (GROWTH, 3 * GROWTH, 9 * GROWTH, 0):
        corner, size = _on_grain(xyxy, limits)
        strip, shape = network(_cut(image, corner, size))
        xyxy = np.r_[corner, corner + size]
        rims = strip[:, 0], strip[0], strip[:, -1], strip[-1]
        runs_out = np.array([rim.max() > ON_STRIP for rim in rims]) & np.r_[corner > 0, xyxy[2:] < limits[2:]]
        if not runs_out.any():
            break
        xyxy = xyxy + runs_out * growth * np.array([-1, -1, 1, 1])
    scale = pyramid.scale(tile.level)
    return [
        line._replace(quad=((line.quad + corner) * scale).astype(np.float32), bend=line.bend * scale)
        for line in lines_in(strip, shape)
    ]


def _on_grain(xyxy: np.ndarray, limits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The corner and size of a box that the network accepts. It may overhang the level a little."""
    low, high = np.maximum(xyxy[:2], -GRAIN // 4), np.minimum(xyxy[2:], limits[2:] + GRAIN // 4)
    size = np.maximum(high - low + GRAIN // 2, 2 * GRAIN) // GRAIN * GRAIN
    return (low + high - size) // 2, size


def _cut(image: np.ndarray, corner: np.ndarray, size: np.ndarray) -> np.ndarray:
    (left, top), (right, bottom) = np.maximum(corner, 0), np.minimum(corner + size, image.shape[1::-1])
    extra = top - corner[1], corner[1] + size[1] - bottom, left - corner[0], corner[0] + size[0] - right
    return cv2.copyMakeBorder(image[top:bottom, left:right], *map(int, extra), cv2.BORDER_REPLICATE)  # type: ignore[call-overload]


def _best_of_overlapping(lines: list[Line]) -> list[Line]:
    """Most lines are seen on two levels. A whole one beats its fragments, and then the surer sighting wins."""
    lines = sorted(lines, key=lambda line: SIZE_PENALTY * np.log(line.height / BEST_HEIGHT) ** 2 - line.score)
    boxes, sizes = np.array([xyxy_of(line.quad) for line in lines]), np.array([sides(line.quad) for line in lines])

    def rivals(index: int, height_ratio: float) -> list[int]:
        near = touching(boxes[index], boxes)
        alike = near[abs(np.log(sizes[near, 1] / sizes[index, 1])) < np.log(height_ratio)]
        quad = lines[index].quad
        return [i for i in alike if i != index and max(cover(quad, lines[i].quad), cover(lines[i].quad, quad)) > 0.5]

    def is_fragment(index: int) -> bool:
        longer = (i for i in rivals(index, 1.5) if sizes[i, 0] > sizes[index, 0] + 0.6 * sizes[index, 1])
        return any(lines[i].score > lines[index].score - WHOLE_BONUS for i in longer)

    kept: set[int] = set()
    for index in range(len(lines)):
        if not is_fragment(index) and kept.isdisjoint(rivals(index, 2.5)):
            kept.add(index)
    return [lines[index] for index in sorted(kept)]


def _oriented(line: Line) -> Region:
    """The likelier way up. The network's view decides only for lines that are nearly vertical; reading has the last word."""
    along = axes(line.quad)[0]
    if line.forwards + UPRIGHT_ODDS * along[0] / np.hypot(*along) >= 0:
        return Region("text", line.quad, line.score, bend=line.bend)
    return Region("text", turned(line.quad, 2), line.score, bend=-line.bend)
