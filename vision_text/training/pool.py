"""The pool of features from which boosting chooses."""

from collections.abc import Iterator, Sequence
from itertools import islice, product

import numpy as np
from numpy.random import Generator

from vision_text.locating import features as f
from vision_text.locating.integrals import (
    CELL,
    EDGE_COLOUR,
    EDGE_FALLING,
    EDGE_RISING,
    EDGE_X,
    EDGE_XY,
    EDGE_Y,
    INTENSITY,
)

# How many of each family are drawn.
FAMILIES = {
    "intensity": 140,
    "variance": 80,
    "edges": 450,
    "derivatives": 420,
    "colour": 60,
    "scanlines": 60,
    "patterns": 40,
}
COSTLY = (f.SHORTEST_RUN, f.LONGEST_RUN, f.PATTERN)  # these read pixels, and are kept out of the early stages
THESIS_EDGES = (EDGE_X, EDGE_Y, EDGE_XY)
ALL_EDGES = (*THESIS_EDGES, EDGE_RISING, EDGE_FALLING)
UNUSED = (0, 0, 0, 0, 0)

Block = tuple[int, int, int, int]


def feature_pool(window: tuple[int, int], families: Sequence[str], rng: Generator) -> np.ndarray:
    whole = (0, 0, window[0] // CELL, window[1] // CELL)
    rows = [row for name in families for row in islice(_family(name, whole, rng), FAMILIES[name])]
    return np.unique(np.array(rows, np.int32), axis=0)


def _row(kind: int, first: Sequence[int] = UNUSED, second: Sequence[int] = UNUSED, parameter: int = 0) -> list[int]:
    return [kind, *first, *second, parameter]


def _block(whole: Block, rng: Generator) -> Block:
    """Half of the blocks are centred, since the positives are."""
    size = [int(rng.integers(1, side + 1)) for side in whole[2:]]
    room = [side - length for side, length in zip(whole[2:], size, strict=True)]
    x, y = [space // 2 for space in room] if rng.random() < 0.5 else [int(rng.integers(space + 1)) for space in room]
    return x, y, size[0], size[1]


def _family(name: str, whole: Block, rng: Generator) -> Iterator[list[int]]:
    if name == "variance":
        yield _row(f.DEVIATION)
    while True:
        x, y, width, height = block = _block(whole, rng)
        if name == "intensity":  # against the window, and between its own halves (Renold 3.2.1)
            yield _row(f.CONTRAST, (INTENSITY, *block), (INTENSITY, *whole))
            w, h = width // 2, height // 2
            if w and rng.random() < 0.5:
                yield _row(f.CONTRAST, (INTENSITY, x, y, w, height), (INTENSITY, x + w, y, w, height))
            elif h:
                yield _row(f.CONTRAST, (INTENSITY, x, y, width, h), (INTENSITY, x, y + h, width, h))
        elif name == "variance":
            yield _row(f.SPREAD, (INTENSITY, *block))
        elif name == "edges":  # the ten of Renold 3.2.3, each on a block of its own
            yield _row(f.RATIO, (EDGE_X, *block), (EDGE_XY, *block))
            for channel, kind in product(THESIS_EDGES, (f.EDGES, f.LOCAL_EDGES, f.RATIO)):
                yield _row(kind, (channel, *_block(whole, rng)), (channel, *whole) if kind == f.RATIO else UNUSED)
        elif name == "derivatives":  # Chen III.B: bands against each other, here also along the diagonals
            one, other = (int(channel) for channel in rng.choice(ALL_EDGES, 2))
            band = _block(whole, rng)
            yield _row(f.RATIO, (one, 0, y, whole[2], height), (one, 0, band[1], whole[2], band[3]))
            yield _row(f.RATIO, (one, *block), (one, *band))
            yield _row(f.RATIO, (one, *block), (EDGE_XY if one == other else other, *block))
            yield _row(f.RATIO, (int(rng.choice(ALL_EDGES[3:])), *band), (EDGE_XY, *band))
            yield _row(f.MEAN, (one, *block))
        elif name == "colour":
            yield _row(f.MEAN, (EDGE_COLOUR, *block))
            yield _row(f.RATIO, (EDGE_COLOUR, *block), (EDGE_COLOUR, *whole))
            yield _row(f.RATIO, (EDGE_COLOUR, *block), (EDGE_XY, *block))
        elif name == "scanlines":
            side = min(whole[2:])
            left = (whole[2] - side) // 2
            lines = (0, y, whole[2], 0), (x, 0, 0, whole[3]), (left, 0, side, side), (left, side, side, -side)
            kind, line = (f.SHORTEST_RUN, f.LONGEST_RUN)[rng.integers(2)], lines[rng.choice(4, p=[0.5, 0.3, 0.1, 0.1])]
            yield _row(kind, (0, *line), parameter=int(rng.integers(5, 21)))
        elif 8 <= width * height <= 30:
            yield _row(f.PATTERN, (int(rng.integers(len(f.PATTERN_STEPS))), *block), parameter=int(rng.integers(5)))
