"""Runs the line network.

It gives two maps. `strip` is the logit that a pixel lies on the middle strip of a line. `shape` has five
channels: the log of the line's height over UNIT_HEIGHT, the cosine and sine of twice its angle, and a vector
whose product with a direction is the log-odds that the line is read that way. That vector only helps training.
"""

from itertools import product
from pathlib import Path

import numpy as np

from vision_text.core.onnx import own_session

FORMAT = {"format": "vision-text lines", "version": "1"}
STRIP_STRIDE, SHAPE_STRIDE = 2, 4
STRIP_SHARE = 0.45  # of a line's height
END_MARGIN = 0.15  # of a line's height, between its end and the end of its strip
UNIT_HEIGHT = 14.0
GRAIN = 16  # the sides of an input are multiples of this
PIECE, OVERLAP = 768, 32  # larger inputs go through in pieces, which bounds the memory


class LineNetwork:
    def __init__(self, path: Path) -> None:
        self._session = own_session(path, FORMAT)

    def __call__(self, image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The strip (height, width) and shape (5, height, width) maps of a BGR image, at their strides."""
        height, width = image.shape[:2]
        if max(height, width) <= PIECE + 2 * OVERLAP:
            strip, shape = self._session.run(None, {"image": image.transpose(2, 0, 1)[None].astype(np.float32, "C")})
            return strip[0, 0], shape[0]
        strip = np.empty((height // STRIP_STRIDE, width // STRIP_STRIDE), np.float32)
        shape = np.empty((5, height // SHAPE_STRIDE, width // SHAPE_STRIDE), np.float32)
        for y, x in product(range(0, height, PIECE), range(0, width, PIECE)):
            top, left = max(0, y - OVERLAP), max(0, x - OVERLAP)
            maps = self(image[top : y + PIECE + OVERLAP, left : x + PIECE + OVERLAP])
            for whole, part, stride in zip((strip, shape), maps, (STRIP_STRIDE, SHAPE_STRIDE), strict=True):
                own = part[..., (y - top) // stride :, (x - left) // stride :]
                whole[..., y // stride :, x // stride :][..., : own.shape[-2], : own.shape[-1]] = own
        return strip, shape
