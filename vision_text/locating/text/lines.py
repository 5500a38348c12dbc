"""The line stage: runs the network where the text cascade fired, and settles what the levels found."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain, compress

import numpy as np

from vision_text.core.crops import window
from vision_text.core.geometry import area, cover, touching, unhidden, xyxy_of
from vision_text.core.outlines import extent, framed, rails, widened
from vision_text.core.pyramid import Pyramid
from vision_text.core.result import Region
from vision_text.core.workers import Workers
from vision_text.locating.integrals import Search
from vision_text.locating.text.ink import completed
from vision_text.locating.text.network import GRAIN, LineNetwork
from vision_text.locating.text.strips import LONG, Line, lines_in
from vision_text.locating.text.tiles import CONTEXT, OUTWARDS, Tile, pixels, pooled

RIM = 6  # pixels from the edge of its tile at which a line may go on
GROWTH = (48, 128, 400, 1600)  # pixels added to it, each time that it does
BEST_HEIGHT = 15.5  # pixels; a line is best seen on the level where it is about this high
SIZE_PENALTY, LENGTH_BONUS = 2.0, 0.04  # on a line's score, for being off that height and for being long
CUT_PENALTY = 0.2  # and for running out of its tile
OVERLAP, HELD = 0.5, 0.8  # the shares from which two lines are one, and one has all of the other
SPACE = 0.9  # heights
FIRM, NESTED = 0.75, 3  # a line of this score is not hidden by one that is so many times as high


def find_lines(
    network: LineNetwork, workers: Workers, pyramid: Pyramid, tiles: list[Tile], search: Search
) -> list[Region]:
    """Most lines are seen on two levels, and some also in pieces. The best of each is kept."""
    lines: list[Line] = []
    for growth in (*GROWTH, 0):
        largest_first = sorted(tiles, key=lambda tile: -pixels(tile.xyxy))
        found = [*chain(*workers.map(partial(_tile_lines, network, pyramid, search), largest_first))]
        lines += found
        if not (tiles := [*_longer_tiles(pyramid, _worth_following(found, lines), growth)]):
            break
    lines.sort(key=_rank, reverse=True)
    whole = [
        line._replace(outline=completed(pyramid, line.outline)) if len(line.outline) == 4 else line
        for line in _rejoined(_unhidden(lines), lines)
    ]
    return [Region("text", score=line.score, **framed(line.outline)) for line in _unhidden(whole)]


def _unhidden(lines: list[Line]) -> list[Line]:
    def hidden(index: int, other: int) -> float:
        line, rival = lines[index], lines[other]
        length, height = extent(rival.outline)
        if line.score > FIRM and height > NESTED * extent(line.outline)[1] and length < LONG * height:
            return 0  # a page or a whole picture may look like one huge character
        return cover(*sorted((line.outline, rival.outline), key=area))

    return [*compress(lines, unhidden([line.outline for line in lines], OVERLAP, hidden))]


def _rejoined(kept: list[Line], lines: list[Line]) -> list[Line]:
    """Pieces with no more than a space between them give way to a firm line that has them all."""
    boxes, joined = np.reshape([xyxy_of(line.outline) for line in kept], (-1, 4)), dict(enumerate(kept))
    for line in lines:
        near = [at for at in touching(xyxy_of(line.outline), boxes).tolist() if joined.get(at) is kept[at]]
        if len(near) > 1 and line.score > FIRM and not any(line.cut_ends):
            pieces = [at for at in near if cover(kept[at].outline, line.outline) > HELD]
            (length, height), sizes = extent(line.outline), np.array([extent(kept[at].outline) for at in pieces])
            if len(pieces) > 1 and sizes[:, 1].min() > height / 1.5 and sizes[:, 0].sum() > length - SPACE * height:
                joined = {at: each for at, each in joined.items() if at not in pieces[1:]} | {pieces[0]: line}
    return [*joined.values()]


def _rank(line: Line) -> float:
    misfit = math.log(line.height / BEST_HEIGHT) ** 4
    return (
        line.score
        - CUT_PENALTY * any(line.cut_ends)
        - SIZE_PENALTY * misfit
        + LENGTH_BONUS * math.log(1 + np.divide(*extent(line.outline)))
    )


def _tile_lines(network: LineNetwork, pyramid: Pyramid, search: Search, tile: Tile) -> list[Line]:
    """Outlines come back in the frame's pixels; heights stay in the level's."""
    image, scale = pyramid.colour[tile.level], pyramid.scale(tile.level)
    (left, top, right, bottom), (height, width) = tile.xyxy.tolist(), image.shape[:2]
    xs, ys = _on_grain(left, right, width), _on_grain(top, bottom, height)
    lines = []
    for line in lines_in(*network(window(image, xs, ys))):
        outline = line.outline + np.array((xs.start, ys.start), np.float32)
        middle = np.add(*rails(outline)) / 2
        if search is None or _crosses(middle * scale / pyramid.size, search):
            ends = middle[0].tolist(), middle[-1].tolist()
            cut_ends = tuple(_is_at_a_cut(x, xs, width) or _is_at_a_cut(y, ys, height) for x, y in ends)
            lines.append(line._replace(outline=outline * np.float32(scale), level=tile.level, cut_ends=cut_ends))
    return lines


def _worth_following(found: list[Line], known: list[Line]) -> Iterator[Line]:
    """Those that run out of their tiles, unless another tile has them whole. A tall one is the next level's."""
    whole = [line for line in known if not any(line.cut_ends)]
    boxes = np.reshape([xyxy_of(line.outline) for line in whole], (-1, 4))
    for line in found:
        if any(line.cut_ends) and line.height < 1.5 * BEST_HEIGHT:
            near = (whole[at] for at in touching(xyxy_of(line.outline), boxes))
            better = (rival for rival in near if _rank(rival) > _rank(line) + CUT_PENALTY)
            if not any(cover(line.outline, rival.outline) > HELD for rival in better):
                yield line


def _longer_tiles(pyramid: Pyramid, lines: Iterable[Line], growth: int) -> list[Tile]:
    boxes = defaultdict(list)
    for line in lines:
        outline = line.outline / np.float32(pyramid.scale(line.level))
        beyond = np.array(rails(widened(outline, growth, 0)))[:, [0, -1]][:, list(line.cut_ends)]
        boxes[line.level].append(xyxy_of(np.vstack([outline, *beyond])) + CONTEXT // 2 * OUTWARDS)
    return [Tile(level, box.astype(int)) for level, own in boxes.items() for box in pooled(np.array(own))]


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
