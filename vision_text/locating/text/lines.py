"""The line stage: runs the network where the text cascade fired, and settles what the levels found."""

import math
from collections.abc import Sequence
from functools import partial
from itertools import compress

import numpy as np

from vision_text.core.crops import window
from vision_text.core.geometry import area, cover, unhidden, xyxy_of
from vision_text.core.outlines import extent, framed, rails, widened
from vision_text.core.pyramid import Pyramid
from vision_text.core.result import Region
from vision_text.core.workers import Workers
from vision_text.locating.integrals import Search
from vision_text.locating.text.ink import completed
from vision_text.locating.text.network import GRAIN, LineNetwork
from vision_text.locating.text.strips import Line, lines_in
from vision_text.locating.text.tiles import CONTEXT, OUTWARDS, Tile, merged

RIM = 6  # pixels from the edge of its tile at which a line may go on
GROWTH = (48, 128, 400, 1600)  # pixels added to it, each time that it does
BEST_HEIGHT = 15.5  # pixels; a line is best seen on the level where it is about this high
SIZE_PENALTY, LENGTH_BONUS = 2.0, 0.04  # on a line's score, for being off that height and for being long
CUT_PENALTY = 0.2  # and for running out of its tile
OVERLAP = 0.5
FIRM, NESTED = 0.75, 3  # a line of this score is not hidden by one that is so many times as high


def find_lines(
    network: LineNetwork, workers: Workers, pyramid: Pyramid, tiles: list[Tile], search: Search
) -> list[Region]:
    """Most lines are seen on two levels, and some also in pieces. The best of each is kept."""
    largest_first = sorted(tiles, key=lambda tile: -math.prod(tile.xyxy[2:] - tile.xyxy[:2]))
    found = workers.map(partial(_tile_lines, network, pyramid, search, GROWTH), largest_first)
    lines = sorted((line for lines in found for line in lines), key=_rank, reverse=True)
    whole = [
        line._replace(outline=completed(pyramid, line.outline)) if len(line.outline) == 4 else line
        for line in _unhidden(lines)
    ]
    return [Region("text", score=line.score, **framed(line.outline)) for line in _unhidden(whole)]


def _unhidden(lines: list[Line]) -> list[Line]:
    def hidden(index: int, other: int) -> float:
        line, rival = lines[index], lines[other]
        if line.score > FIRM and extent(rival.outline)[1] > NESTED * extent(line.outline)[1]:
            return 0  # a page or a whole picture may look like one huge character
        return cover(*sorted((line.outline, rival.outline), key=area))

    return [*compress(lines, unhidden([line.outline for line in lines], OVERLAP, hidden))]


def _rank(line: Line) -> float:
    misfit = math.log(line.height / BEST_HEIGHT) ** 4
    return (
        line.score
        - CUT_PENALTY * line.is_cut
        - SIZE_PENALTY * misfit
        + LENGTH_BONUS * math.log(1 + np.divide(*extent(line.outline)))
    )


def _tile_lines(
    network: LineNetwork, pyramid: Pyramid, search: Search, growth: Sequence[int], tile: Tile
) -> list[Line]:
    """Outlines come back in the frame's pixels; heights stay in the level's.

    A line that runs out of the tile is looked at again, in a longer tile of its own.
    """
    image, scale = pyramid.colour[tile.level], pyramid.scale(tile.level)
    (left, top, right, bottom), (height, width) = tile.xyxy.tolist(), image.shape[:2]
    xs, ys = _on_grain(left, right, width), _on_grain(top, bottom, height)
    lines, further = [], []
    for line in lines_in(*network(window(image, xs, ys))):
        outline = line.outline + np.array((xs.start, ys.start), np.float32)
        middle = np.add(*rails(outline)) / 2
        if search is not None and not _crosses(middle * scale / pyramid.size, search):
            continue
        runs_out = [_is_at_a_cut(x, xs, width) or _is_at_a_cut(y, ys, height) for x, y in middle[[0, -1]].tolist()]
        lines.append(line._replace(outline=outline * np.float32(scale), is_cut=any(runs_out)))
        if growth and any(runs_out) and line.height < 1.5 * BEST_HEIGHT:  # a taller one is the next level's
            beyond = np.array(rails(widened(outline, growth[0], 0)))[:, [0, -1]][:, runs_out]
            further.append(xyxy_of(np.vstack([outline, *beyond])) + CONTEXT // 2 * OUTWARDS)
    for box in merged(np.array(further)):
        lines += _tile_lines(network, pyramid, search, growth[1:], Tile(tile.level, box.astype(int)))
    return lines


def _crosses(middle: np.ndarray, mask: np.ndarray) -> bool:
    """The points along the line's middle are in shares of the frame."""
    points = middle * mask.shape[::-1]
    x, y = np.linspace(points[:-1], points[1:], 32).reshape(-1, 2).astype(int).T
    return bool(mask[y.clip(0, len(mask) - 1), x.clip(0, mask.shape[1] - 1)].any())


def _on_grain(low: int, high: int, limit: int) -> range:
    """A span of a length that the network accepts. It may overhang the level, for the text that touches its edge."""
    low, high = max(low, -GRAIN // 2), min(high, limit + GRAIN // 2)
    length = max(high - low + GRAIN // 2, 2 * GRAIN) // GRAIN * GRAIN
    return range((low + high - length) // 2, (low + high + length) // 2)


def _is_at_a_cut(value: float, span: range, limit: int) -> bool:
    return (span.start > 0 and value < span.start + RIM) or (span.stop < limit and value > span.stop - RIM)
