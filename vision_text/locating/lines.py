"""The line stage: runs the network where the text cascade fired, and settles what the levels found."""

from collections.abc import Sequence
from functools import partial

import cv2
import numpy as np

from vision_text.core.geometry import axes, cover, grown, sides, touching, turned, xyxy_of
from vision_text.core.pyramid import Pyramid
from vision_text.core.result import Region
from vision_text.core.workers import Workers
from vision_text.locating.network import GRAIN, LineNetwork
from vision_text.locating.strips import Line, lines_in
from vision_text.locating.tiles import CONTEXT, OUTWARDS, Tile, merged

LINE_SCORE, SMALL_SCORE = 0.8, 0.84  # from which a line is read
LARGE = 18  # pixels of the frame
RIM = 2  # pixels from its box at which a line may go on
GROWTH = (48, 128, 400, 1600)  # pixels added to it, each time that it does
BEST_HEIGHT = 15.0  # pixels; a line is best seen on the level where it is about this high
SIZE_PENALTY = 0.1  # on its score, for being off that height
WHOLE_BONUS = 0.08  # the score that a whole line may have less than a fragment of it
UPRIGHT_ODDS = 4.0  # the log-odds for a level line being upright, before any evidence


def find_lines(network: LineNetwork, workers: Workers, pyramid: Pyramid, tiles: list[Tile]) -> list[Region]:
    largest_first = sorted(tiles, key=lambda tile: -np.prod(tile.xyxy[2:] - tile.xyxy[:2]))
    found = workers.map(partial(_tile_lines, network, pyramid), largest_first)
    worthwhile = [line for lines in found for line in lines if _is_worth_reading(line)]
    return [_oriented(line) for line in _best_of_overlapping(worthwhile)]


def _is_worth_reading(line: Line) -> bool:
    """The network is never as sure of a lone character as of a word, and small doubtful lines seldom read."""
    length, height = sides(line.quad)
    return line.score >= (SMALL_SCORE if height < LARGE else 0 if length < 1.3 * height else LINE_SCORE)


def _tile_lines(network: LineNetwork, pyramid: Pyramid, tile: Tile) -> list[Line]:
    """Quads and bends come back in the frame's pixels; heights stay in the level's."""
    scale, lines = pyramid.scale(tile.level), _lines_within(network, pyramid.colour[tile.level], tile.xyxy, GROWTH)
    return [line._replace(quad=line.quad * np.float32(scale), bend=line.bend * scale) for line in lines]


def _lines_within(network: LineNetwork, image: np.ndarray, xyxy: np.ndarray, growth: Sequence[int]) -> list[Line]:
    """A line that runs out of the box is looked at again, in a longer box of its own."""
    limits = np.array(image.shape[1::-1])
    corner, size = _on_grain(xyxy, limits)
    low, high = (
        np.where(corner > 0, corner + RIM, -np.inf),
        np.where(corner + size < limits, corner + size - RIM, np.inf),
    )
    lines, further = [], []
    for line in lines_in(*network(_cut(image, corner, size))):
        quad = line.quad + corner.astype(np.float32)
        ends = np.array([quad[0] + quad[3], quad[1] + quad[2]]) / 2
        runs_out = ((ends < low) | (ends > high)).any(axis=1)
        lines.append(line._replace(quad=quad))
        if growth and runs_out.any():
            longer = grown(quad, growth[0], 0)
            further.append(xyxy_of(np.where(runs_out[[0, 1, 1, 0], None], longer, quad)) + CONTEXT // 2 * OUTWARDS)
    for box in merged(np.array(further)) if further else ():
        lines += _lines_within(network, image, box.astype(int), growth[1:])
    return lines


def _on_grain(xyxy: np.ndarray, limits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The corner and size of a box that the network accepts. It may overhang the level a little."""
    low, high = np.maximum(xyxy[:2], -GRAIN // 4), np.minimum(xyxy[2:], limits + GRAIN // 4)
    size = np.maximum(high - low + GRAIN // 2, 2 * GRAIN) // GRAIN * GRAIN
    return (low + high - size) // 2, size


def _cut(image: np.ndarray, corner: np.ndarray, size: np.ndarray) -> np.ndarray:
    (left, top), (right, bottom) = np.maximum(corner, 0), np.minimum(corner + size, image.shape[1::-1])
    extra = top - corner[1], corner[1] + size[1] - bottom, left - corner[0], corner[0] + size[0] - right
    return cv2.copyMakeBorder(image[top:bottom, left:right], *map(int, extra), cv2.BORDER_REPLICATE)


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
        texture = any(
            i in kept and cover(lines[index].quad, lines[i].quad) > 0.8 for i in touching(boxes[index], boxes)
        )
        if not (texture or is_fragment(index)) and kept.isdisjoint(rivals(index, 2.5)):
            kept.add(index)
    return [lines[index] for index in sorted(kept)]


def _oriented(line: Line) -> Region:
    """The likelier way up. The network's guess counts only for steep lines, and reading has the last word."""
    along = axes(line.quad)[0]
    if line.forwards + UPRIGHT_ODDS * along[0] / np.hypot(*along) >= 0:
        return Region("text", line.quad, line.score, bend=line.bend)
    return Region("text", turned(line.quad, 2), line.score, bend=-line.bend)
