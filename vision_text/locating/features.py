"""The features of both papers, and the trees that vote on them. Training and detection share these kernels.

A feature is a row of FIELDS integers: its type, two blocks as (channel, x, y, width, height) in cells,
and a parameter. None changes when dark and light are swapped.
"""

import numpy as np

from vision_text.core.kernels import inlined, inner, kernel
from vision_text.locating.integrals import CELL, INTENSITY, SQUARE

FIELDS = 12
(
    MEAN,  # of a block's channel
    DEVIATION,  # of the window's intensity (Renold 3.2.2)
    SPREAD,  # a block's deviation over the window's (3.1)
    CONTRAST,  # between the mean intensities of two blocks, over the window's deviation (3.2.1)
    EDGES,  # a block's edges over the window's deviation (3.8)
    LOCAL_EDGES,  # over its own deviation (3.9)
    RATIO,  # over the edges of another block (3.10, 3.11, and Chen's derivative blocks)
    SHORTEST_RUN,  # along a scanline that is binarized with hysteresis (3.2.4); the parameter is in tenths
    LONGEST_RUN,
    PATTERN,  # the share of a block's pixels that answer a line pattern (Chen III.A)
) = range(10)
TYPES = 10
# A scanline starts in its first block's corner and crosses that block; a height or width of 0 makes it straight.
# A pattern's first channel picks the step across the line, and the parameter the interval of responses.
PATTERN_STEPS = ((1, 0), (0, 1), (1, 1), (1, -1))
CHUNK = 1536  # windows that pass through the trees together, few enough for the cache


@inlined
def _corners(sums: np.ndarray, channel: int, block: np.ndarray) -> tuple[np.uint64, ...]:
    _, rows, columns = sums.shape
    start = (channel * rows + block[2]) * columns + block[1]
    down = block[4] * columns
    return np.uint64(start), np.uint64(start + block[3]), np.uint64(start + down), np.uint64(start + down + block[3])


@inlined
def _sum(table: np.ndarray, origin: np.uint32, at: tuple[np.uint64, ...]) -> np.float32:
    total = table[origin + at[3]] - table[origin + at[2]] - table[origin + at[1]] + table[origin + at[0]]
    return np.float32(np.int32(total))


@inlined
def _share(block: np.ndarray) -> np.float32:
    return np.float32(1 / max(1, block[3] * block[4] * CELL * CELL))


@inlined
def _deviation(table: np.ndarray, origin: np.uint32, plain: tuple, squared: tuple, share: np.float32) -> np.float32:
    mean = _sum(table, origin, plain) * share
    return np.sqrt(abs(_sum(table, origin, squared) * share - mean * mean)) + np.float32(1)


@inlined
def _window_norms(sums: np.ndarray, window: np.ndarray, origins: np.ndarray, norms: np.ndarray) -> None:
    """One over the deviation of each window."""
    table, plain, squared = sums.reshape(-1), _corners(sums, INTENSITY, window), _corners(sums, SQUARE, window)
    share = _share(window)
    for i in range(len(origins)):
        norms[i] = np.float32(1) / _deviation(table, origins[i], plain, squared, share)


@inner
def _evaluate(
    table: np.ndarray,
    sums: np.ndarray,
    grey: np.ndarray,
    window: np.ndarray,
    feature: np.ndarray,
    origins: np.ndarray,
    norms: np.ndarray,
    values: np.ndarray,
) -> None:
    """One feature on many windows. `table` is `sums` made flat, and an origin a window's first cell in a channel."""
    kind, first, second = feature[0], feature[1:6], feature[6:11]
    a, b, squared = _corners(sums, first[0], first), _corners(sums, second[0], second), _corners(sums, SQUARE, first)
    plain, a_share, b_share = _corners(sums, INTENSITY, first), _share(first), _share(second)
    count = len(origins)
    if kind == RATIO:
        floor = np.float32(2) / b_share
        for i in range(count):
            values[i] = _sum(table, origins[i], a) / (_sum(table, origins[i], b) + floor)
    elif kind == EDGES:
        for i in range(count):
            values[i] = _sum(table, origins[i], a) * norms[i]
    elif kind == MEAN:
        for i in range(count):
            values[i] = _sum(table, origins[i], a) * a_share
    elif kind == CONTRAST:
        for i in range(count):
            values[i] = abs(_sum(table, origins[i], a) * a_share - _sum(table, origins[i], b) * b_share) * norms[i]
    elif kind == DEVIATION:
        for i in range(count):
            values[i] = np.float32(1) / norms[i]
    elif kind == SPREAD:
        for i in range(count):
            values[i] = _deviation(table, origins[i], plain, squared, a_share) * norms[i]
    elif kind == LOCAL_EDGES:
        for i in range(count):
            values[i] = _sum(table, origins[i], a) / _deviation(table, origins[i], plain, squared, a_share)
    else:
        whole = _corners(sums, INTENSITY, window)
        for i in range(count):
            y, x = divmod(np.int64(origins[i]), sums.shape[2])
            x, y = (x + first[1]) * CELL + 1, (y + first[2]) * CELL + 1
            if kind == PATTERN:
                values[i] = _pattern_share(grey, x, y, first, feature[11], norms[i])
            else:
                mean, band = _sum(table, origins[i], whole) * _share(window), feature[11] / (20 * norms[i])
                shortest, longest = _runs(grey, x, y, first[3] * CELL, first[4] * CELL, mean, band)
                values[i] = shortest if kind == SHORTEST_RUN else longest


@inlined
def _runs(grey: np.ndarray, x: int, y: int, width: int, height: int, mean: float, band: float) -> tuple[int, int]:
    """The shortest and longest distance between two changes of side. A negative height goes upwards."""
    length = max(width, abs(height))
    dx, dy = np.sign(width), np.sign(height)
    y += min(dy, 0)
    shortest, longest, side, start = length, 0, 0, 0
    for step in range(length):
        value = grey[y + step * dy, x + step * dx] - mean
        now = 1 if value > band else -1 if value < -band else side
        if now * side < 0:
            shortest = min(shortest, step - start) if start else shortest
            longest, start = max(longest, step - start), step
        side = now
    return shortest, max(longest, length - start)


@inlined
def _pattern_share(grey: np.ndarray, left: int, top: int, block: np.ndarray, interval: int, norm: float) -> float:
    """The filter is (-1, 2, -1) across a line, two pixels long. Intervals double, in units of the deviation."""
    dx, dy = PATTERN_STEPS[block[0]]
    low = 0.25 * 2**interval / norm
    hits = 0
    for y in range(top + 1, top + block[4] * CELL - 1, 2):
        for x in range(left + 1, left + block[3] * CELL - 1, 2):
            response = np.int64(0)
            for u, v in ((x, y), (x - dy, y + dx)):
                response += 2 * np.int64(grey[v, u]) - np.int64(grey[v - dy, u - dx]) - np.int64(grey[v + dy, u + dx])
            hits += 1 if low <= abs(response) < 2 * low else 0
    return hits * 4 * _share(block)


def feature_values(
    sums: np.ndarray, grey: np.ndarray, window: np.ndarray, features: np.ndarray, origins: np.ndarray
) -> np.ndarray:
    """Every feature on every window, as (features, windows). `window` is a block, as in a feature."""
    values = np.empty((len(features), len(origins)), np.float32)
    _fill_values(sums, grey, window, features, origins, np.empty(len(origins), np.float32), values)
    return values


@kernel
def _fill_values(
    sums: np.ndarray,
    grey: np.ndarray,
    window: np.ndarray,
    features: np.ndarray,
    origins: np.ndarray,
    norms: np.ndarray,
    values: np.ndarray,
) -> None:
    table = sums.reshape(-1)
    _window_norms(sums, window, origins, norms)
    for index in range(len(features)):
        _evaluate(table, sums, grey, window, features[index], origins, norms, values[index])


@kernel
def run_trees(
    sums: np.ndarray,
    grey: np.ndarray,
    window: np.ndarray,
    features: np.ndarray,
    splits: np.ndarray,
    leaves: np.ndarray,
    floors: np.ndarray,
    origins: np.ndarray,
    passed: np.ndarray,
    margins: np.ndarray,
    floats: np.ndarray,
    indices: np.ndarray,
) -> None:
    """For each window, set how many trees it passed and, if that is all, how far it ended above the last floor.

    The trees are oblivious: all nodes of one depth test the same feature. One feature can therefore run over
    many windows in a loop without branches, and the survivors are packed together after each tree.
    `floats` and `indices` are three rows of CHUNK each to work in.
    """
    norms, values, scores, alive, places, leaf = floats[0], floats[1], floats[2], indices[0], indices[1], indices[2]
    table = sums.reshape(-1)
    for start in range(0, len(origins), CHUNK):
        count = min(CHUNK, len(origins) - start)
        for i in range(count):
            alive[i], places[i], scores[i], margins[start + i] = origins[start + i], start + i, 0, -1
        _window_norms(sums, window, alive[:count], norms)
        for tree in range(len(floors)):
            leaf[:count] = 0
            for depth in range(splits.shape[1]):
                _evaluate(table, sums, grey, window, features[tree, depth], alive[:count], norms, values)
                split = splits[tree, depth]
                for i in range(count):
                    leaf[i] += leaf[i] + np.uint32(values[i] > split)
            votes, floor, kept = leaves[tree], floors[tree], np.uint64(0)
            for i in range(count):
                score, place = scores[i] + votes[leaf[i]], places[i]
                passed[place] = tree
                alive[kept], places[kept], norms[kept], scores[kept] = alive[i], place, norms[i], score
                kept += np.uint64(score >= floor)
            count = np.int64(kept).item()
            if count == 0:
                break
        for i in range(count):
            passed[places[i]], margins[places[i]] = len(floors), scores[i] - floors[-1]
