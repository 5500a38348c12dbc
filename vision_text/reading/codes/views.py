"""What a reader is shown of a code."""

import math
from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

from vision_text.core.pyramid import Pyramid
from vision_text.core.reader import Effort

BARE = 300  # pixels a side


class View(NamedTuple):
    image: np.ndarray
    to_frame: Callable[[np.ndarray], np.ndarray]  # from the corners that a reader gives to the code's quad
    line_spacing: float = 2  # pixels between scan lines that are independent
    is_redrawn: bool = False  # its corners are exact already
    effort: Effort = "thorough"


def whole_frame(pyramid: Pyramid, most_pixels: float, effort: Effort = "thorough") -> View:
    level = pyramid.level_for(2 ** (1 / pyramid.per_octave) * math.sqrt(math.prod(pyramid.size) / most_pixels))
    scale = pyramid.scale(level)
    return View(pyramid.grey[level], lambda points: points * scale, effort=effort)


def as_bare_code(pyramid: Pyramid) -> View | None:
    """A very small picture may have one pixel a module, and no margin."""
    if max(pyramid.size) > BARE:
        return None
    enlarged = cv2.resize(pyramid.grey[0], None, fx=2, fy=2, interpolation=cv2.INTER_NEAREST)
    return View(np.pad(enlarged, 8, constant_values=255), lambda points: (points - 8) / 2, effort="quick")
