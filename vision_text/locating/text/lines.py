"""The line stage: runs the network where the text cascade fired, and settles what the levels found."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain

import numpy as np

from vision_text.core.crops import window
from vision_text.core.geometry import cover, touching, xyxy_of
from vision_text.core.outlines import framed, rails, widened
from vision_text.core.pyramid import Pyramid
from vision_text.core.result import Region
from vision_text.core.workers import Workers
from vision_text.locating.integrals import Search
from vision_text.locating.text.ink import completed
from vision_text.locating.text.network import GRAIN, LineNetwork
from vision_text.locating.text.overlaps import BEST_HEIGHT, CUT_PENALTY, HELD, distinct, rank, rejoined, spliced
from vision_text.locating.text.strips import Line, lines_in
from vision_text.locating.text.tiles import CONTEXT, OUTWARDS, Tile, pixels, pooled

RIM = 6  # pixels from the edge of its tile at which a line may go on
GROWTH = (48, 128, 400, 1600)  # pixels added to it, each time that it does


def find_lines(
    network: LineNetwork, workers: Workers, pyramid: Pyramid, tiles: list[Tile], search: Search
) -> list[Region]:
    """A line that runs out of its tile is followed into a longer one."""
    lines: list[Line] = []
    for growth in (*GROWTH, 0):
        largest_first = sorted(tiles, key=lambda tile: -pixels(tile.xyxy))
        found = [*chain(*workers.map(partial(_tile_lines, network, pyramid, search), largest_first))]
        lines += found
        if not (tiles := [*_longer_tiles(pyramid, _worth_following(found, lines), growth)]):
            break
    lines.sort(key=rank, reverse=True)
    whole = workers.map(partial(_completed, pyramid), rejoined(distinct(lines), lines))
    return [Region("text", score=line.score, **framed(line.outline)) for line in distinct(spliced(whole))]


def _completed(pyramid: Pyramid, line: Line) -> Line:
    return line._replace(outline=completed(pyramid, line.outline)) if len(line.outline) == 4 else line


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
            better = (rival for rival in near if rank(rival) > rank(line) + CUT_PENALTY)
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
