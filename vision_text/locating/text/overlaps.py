"""Settles what the pyramid's levels found. Most lines are seen on two of them, and some also in pieces."""

import math
from itertools import compress

import numpy as np

from vision_text.core.geometry import area, axes, cover, touching, unhidden, xyxy_of
from vision_text.core.outlines import extent, widened
from vision_text.locating.text.strips import LONG, Line

BEST_HEIGHT = 15.5  # pixels; a line is best seen on the level where it is about this high
SIZE_PENALTY, LENGTH_BONUS = 2.0, 0.04  # on a line's score, for being off that height and for being long
CUT_PENALTY = 0.2  # and for running out of its tile
OVERLAP, HELD = 0.5, 0.8  # the shares from which two lines are one, and one has all of the other
WORD, SPACE, SEAM = 2.0, 0.9, 0.25  # heights: of a short word, between two words, and between two letters
SAME_SIZE = 1.5  # the ratio of heights within which two pieces may be of one line
FIRM, NESTED = 0.75, 3  # a line of this score is not hidden by one that is so many times as high


def rank(line: Line) -> float:
    misfit = math.log(line.height / BEST_HEIGHT) ** 4
    return (
        line.score
        - CUT_PENALTY * any(line.cut_ends)
        - SIZE_PENALTY * misfit
        + LENGTH_BONUS * math.log(1 + np.divide(*extent(line.outline)))
    )


def distinct(lines: list[Line]) -> list[Line]:
    """Non-maximum suppression: of lines that overlap, the first stays."""

    def hidden(index: int, other: int) -> float:
        line, rival = lines[index], lines[other]
        length, height = extent(rival.outline)
        if line.score > FIRM and height > NESTED * extent(line.outline)[1] and length < LONG * height:
            return 0  # a page or a whole picture may look like one huge character
        return cover(*sorted((line.outline, rival.outline), key=area))

    return [*compress(lines, unhidden([line.outline for line in lines], OVERLAP, hidden))]


def rejoined(kept: list[Line], lines: list[Line]) -> list[Line]:
    """A firm line replaces several pieces with no more than a space between them, or one that leaves out a word."""
    boxes, joined = _boxes(kept), dict(enumerate(kept))
    for line in (line for line in lines if line.score > FIRM and not any(line.cut_ends)):
        near = (at for at in touching(xyxy_of(line.outline), boxes).tolist() if joined.get(at) is kept[at])
        shares = {at: cover(kept[at].outline, line.outline) for at in near if kept[at] is not line}
        pieces = [at for at, share in shares.items() if share > HELD]
        (length, height), sizes = extent(line.outline), np.array([extent(kept[at].outline) for at in pieces])
        if pieces and sizes[:, 1].min() > height / SAME_SIZE:
            left_out, is_alone = (length - sizes[:, 0].sum()) / height, sum(shares.values()) < 1 + OVERLAP
            if (left_out < SPACE) if len(pieces) > 1 else (left_out > WORD and is_alone):
                joined = {at: each for at, each in joined.items() if at not in pieces[1:]} | {pieces[0]: line}
    return [*joined.values()]


def spliced(lines: list[Line]) -> list[Line]:
    """Straight lines that meet end to end become one. Read apart, both would have the letter at the seam."""
    boxes, joined = _boxes(lines), dict(enumerate(lines))
    for at, line in enumerate(lines):
        if at in joined and len(line.outline) == 4:
            for other in touching(xyxy_of(widened(line.outline, SEAM * extent(line.outline)[1], 0)), boxes).tolist():
                if (
                    other > at
                    and other in joined
                    and (both := _end_to_end(line.outline, lines[other].outline)) is not None
                ):
                    joined[at] = line = line._replace(outline=both)
                    del joined[other]
    return lines if len(joined) == len(lines) else spliced([*joined.values()])


def _end_to_end(one: np.ndarray, other: np.ndarray) -> np.ndarray | None:
    """The longer quad, drawn out over the shorter, if that lies in its row and mostly beyond an end."""
    longer, shorter = sorted((one, other), key=lambda outline: -extent(outline)[0])
    (length, height), own_height = extent(longer), extent(shorter)[1]
    if len(other) > 4 or length < LONG * height or not 1 / SAME_SIZE < own_height / height < SAME_SIZE:
        return None
    along, down = (axis / np.hypot(*axis) for axis in axes(longer))
    ends = (shorter[:2] + shorter[:1:-1]) / 2 - longer.mean(axis=0)
    reach = ends @ along
    if np.abs(ends @ down).max() > SEAM * height or np.abs(reach).min() > length / 2 + SEAM * height:
        return None
    before, after = max(-reach.min() - length / 2, 0), max(reach.max() - length / 2, 0)
    return longer + np.outer((-before, after, after, -before), along).astype(np.float32)


def _boxes(lines: list[Line]) -> np.ndarray:
    return np.reshape([xyxy_of(line.outline) for line in lines], (-1, 4))
