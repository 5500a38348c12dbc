"""What a reader is shown of a code."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import cv2
import numpy as np

from vision_text.core.pyramid import Pyramid

BARE = 300  # pixels a side


class View(NamedTuple):
    image: np.ndarray
    to_frame: Callable[[np.ndarray], np.ndarray]  # from the corners that a reader gives to the code's quad
    line_spacing: float = 2  # pixels between scan lines that are independent
    is_redrawn: bool = False  # its corners are exact already


def whole_frame(pyramid: Pyramid, most_pixels: float) -> Iterator[View]:
    """For what the cascades cannot see. A small picture may be a bare code, with one pixel a module and no margin."""
    level = pyramid.level_for(2 ** (1 / pyramid.per_octave) * np.sqrt(np.prod(pyramid.size) / most_pixels))
    image, scale = pyramid.grey[level], pyramid.scale(level)
    yield View(image, lambda points: points * scale)
    if max(pyramid.size) <= BARE:
        enlarged = cv2.resize(image, None, fx=2, fy=2, interpolation=cv2.INTER_NEAREST)
        yield View(np.pad(enlarged, 8, constant_values=255), lambda points: (points - 8) / 2)
