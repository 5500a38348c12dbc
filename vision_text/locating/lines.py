"""The line stage: runs the network where the text cascade fired, and settles what the levels found."""

import math
from collections.abc import Sequence
from functools import partial

import cv2
import numpy as np

from vision_text.core.geometry import axes, cover, grown, sides, touching, turned, xyxy_of
from vision_text.core.pyramid import Pyramid
from vision_text.core.result import Region
from vision_text.core.workers import Workers
from vision_text.locating.integrals import Search
from vision_text.locating.network import GRAIN, LineNetwork
from vision_text.locating.strips import Line, lines_in
from vision_text.locating.tiles import CONTEXT, OUTWARDS, Tile, merged

LINE_SCORE, SMALL_SCORE = 0.76, 0.84  # from which a line is read
FIRM_SCORE = 0.8  # below it, a line gives way to any that it overlaps
LARGE = 18  # pixels of the frame
RIM = 2  # pixels from its box at which a line may go on
GROWTH = (48, 128, 400, 1600)  # pixels added to it, each time that it does
TALL, COSTLY = 18, 60_000  # a line this high gets no box this large, as the next level has it for a quarter
BEST_HEIGHT = 15.0  # pixels; a line is best seen on the level where it is about this high
SIZE_PENALTY = 0.1  # on its score, for being off that height
WHOLE_BONUS = 0.08  # the score that a whole line may have less than a fragment of it
UPRIGHT_ODDS = 4.0  # the log-odds for a level line being upright, before any evidence


def find_lines(
    network: LineNetwork, workers: Workers, pyramid: Pyramid, tiles: list[Tile], search: Search
) -> list[Region]:
    largest_first = sorted(tiles, key=lambda tile: -_pixels(tile.xyxy))
    found = workers.map(partial(_tile_lines, network, pyramid, search, GROWTH), largest_first)
    worthwhile = [line for lines in found for line in lines if _is_worth_reading(line)]
    return [_oriented(line) for line in _best_of_overlapping(worthwhile)]


def _is_worth_reading(line: Line) -> bool:
    """The network is never as sure of a lone character as of a word, and small doubtful lines seldom read."""
    length, height = sides(line.quad)
    return line.score >= (SMALL_SCORE if height < LARGE else 0 if length < 1.3 * height else LINE_SCORE)


def _tile_lines(
    network: LineNetwork, pyramid: Pyramid, search: Search, growth: Sequence[int], tile: Tile
) -> list[Line]:
    """Quads and bends come back in the frame's pixels; heights stay in the level's.

    A line that runs out of the tile is looked at again, in a longer tile of its own.
    """
    image, scale = pyramid.colour[tile.level], pyramid.scale(tile.level)
    (left, top, right, bottom), (height, width) = tile.xyxy.tolist(), image.shape[:2]
    xs, ys = _on_grain(left, right, width), _on_grain(top, bottom, height)
    lines, further = [], []
    for line in lines_in(*network(_cut(image, xs, ys))):
        quad = line.quad + np.array((xs.start, ys.start), np.float32)
        ends = (quad[:2] + quad[:1:-1]) / 2
        if search is not None and not _crosses(ends * scale / pyramid.size, search):
            continue
        lines.append(line._replace(quad=quad * np.float32(scale), bend=line.bend * scale))
        runs_out = [_is_at_a_cut(x, xs, width) or _is_at_a_cut(y, ys, height) for x, y in ends.tolist()]
        if growth and any(runs_out):
            longer = np.where(np.array(runs_out)[[0, 1, 1, 0], None], grown(quad, growth[0], 0), quad)
            box = xyxy_of(longer) + CONTEXT // 2 * OUTWARDS
            if line.height < TALL or _pixels(box) < COSTLY:
                further.append(box)
    for box in merged(np.array(further)):
        lines += _tile_lines(network, pyramid, search, growth[1:], Tile(tile.level, box.astype(int)))
    return lines


def _pixels(xyxy: np.ndarray) -> float:
    return math.prod(xyxy[2:] - xyxy[:2])


def _crosses(ends: np.ndarray, mask: np.ndarray) -> bool:
    """The line's ends are in shares of the frame."""
    start, end = ends * mask.shape[::-1]
    x, y = np.linspace(start, end, 32).astype(int).T
    return bool(mask[y.clip(0, len(mask) - 1), x.clip(0, mask.shape[1] - 1)].any())


def _on_grain(low: int, high: int, limit: int) -> range:
    """A span of a length that the network accepts. It may overhang the level a little."""
    low, high = max(low, -GRAIN // 4), min(high, limit + GRAIN // 4)
    length = max(high - low + GRAIN // 2, 2 * GRAIN) // GRAIN * GRAIN
    return range((low + high - length) // 2, (low + high + length) // 2)


def _cut(image: np.ndarray, xs: range, ys: range) -> np.ndarray:
    beyond = -ys.start, ys.stop - len(image), -xs.start, xs.stop - image.shape[1]
    inside = image[max(ys.start, 0) : ys.stop, max(xs.start, 0) : xs.stop]
    return cv2.copyMakeBorder(inside, *(max(0, each) for each in beyond), cv2.BORDER_REPLICATE)


def _is_at_a_cut(value: float, span: range, limit: int) -> bool:
    return (span.start > 0 and value < span.start + RIM) or (span.stop < limit and value > span.stop - RIM)


def _best_of_overlapping(lines: list[Line]) -> list[Line]:
    """Most lines are seen on two levels. A whole one beats its fragments, and then the surer sighting wins."""
    lines = sorted(lines, key=lambda line: SIZE_PENALTY * math.log(line.height / BEST_HEIGHT) ** 2 - line.score)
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
        most = 0.8 if lines[index].score >= FIRM_SCORE else 0.2
        texture = any(
            i in kept and cover(lines[index].quad, lines[i].quad) > most for i in touching(boxes[index], boxes)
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
