"""One picture on its way into the pipeline."""

from dataclasses import dataclass

import cv2
import numpy as np

from vision_text.core.errors import InputError


@dataclass(frozen=True, eq=False)
class Frame:
    """An upright, contiguous, 8-bit BGR image, with its place in its source. Stages never write to it."""

    image: np.ndarray
    time: float = 0.0
    index: int = 0
    source: str | None = None
    still: bool = False  # a picture on its own, not part of a stream: no tracks reach or leave it

    @property
    def size(self) -> tuple[int, int]:
        """Width and height."""
        return self.image.shape[1], self.image.shape[0]


def as_bgr(image: np.ndarray) -> np.ndarray:
    """A grey or BGR array as a frame's image."""
    if not isinstance(image, np.ndarray) or image.dtype != np.uint8 or image.ndim not in (2, 3) or not image.size:
        raise InputError("a frame must be a grey or BGR array")
    return cv2.cvtColor(image, cv2.COLOR_GRAY2BGR) if image.ndim == 2 else np.ascontiguousarray(image)
