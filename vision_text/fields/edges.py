"""Near the frame's edge, a pattern may show that nothing is missing from a line."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from vision_text.core.geometry import reaches_edge
from vision_text.core.pyramid import Pyramid
from vision_text.core.result import Detection, Readings
from vision_text.fields.patterns import Field

CLEAR = 0.3  # line heights in which the next letter of a word would show
ENDS = [0, 0, 3, 3], [1, 1, 2, 2]  # a line's start and its end, each as a quad without length


def with_partial_marked(fields: Sequence[Field], pyramid: Pyramid, readings: Readings) -> Readings:
    return {
        region: [replace(line, partial=_may_be_cut(line, fields, pyramid.size)) for line in lines]
        for region, lines in readings.items()
    }


def _may_be_cut(line: Detection, fields: Sequence[Field], size: tuple[int, int]) -> bool:
    """A word beyond the edge does not matter to a match that fills the line, and cannot go on at that end."""
    if not reaches_edge(line.quad, size):
        return False
    text = line.text or ""
    matching = [field for field in fields if any(field.in_line(text))]
    if not matching or not all(field.fits(text) for field in matching) or reaches_edge(line.quad, size, CLEAR):
        return True
    is_open = np.any([field.open_ends(text) for field in matching], axis=0)
    halves = ((line.quad + line.quad[end]) / 2 for end in ENDS)
    return any(reaches_edge(half, size) for half, is_own_open in zip(halves, is_open, strict=True) if is_own_open)
