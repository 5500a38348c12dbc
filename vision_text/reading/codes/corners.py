"""Sub-pixel corners for a decoded code. Readers give whole pixels of a small crop, which is too coarse for a pose."""

import cv2
import numpy as np

from vision_text.core.crops import crop_to_frame, cut
from vision_text.core.geometry import quad_of_xyxy, sides, transformed
from vision_text.core.pyramid import Pyramid

MODULE = 5  # pixels in the straightened code
RIM = 4  # pixels searched on each side of an edge; less than a module, or an inner edge would count


def refined(pyramid: Pyramid, quad: np.ndarray, module: float) -> np.ndarray:
    """Fits a line to the step from ink to margin along each side."""
    side = int(np.clip(MODULE * min(sides(quad)) / module, 50, 250))
    square = quad_of_xyxy(0, 0, side, side)
    to_frame = crop_to_frame(quad, (side, side))
    outline = transformed(quad_of_xyxy(-RIM, -RIM, side + RIM, side + RIM), to_frame)
    crop = cut(pyramid, outline, (side + 2 * RIM,) * 2, grey=True)
    bands = np.array([np.rot90(crop, turn)[: 2 * RIM, RIM:-RIM] for turn in range(4)], np.float32)  # top, right, ...
    steps = bands[:, :-1] - bands[:, 1:]
    steps = np.square(np.maximum(steps * np.sign(steps.sum()), 0))
    weights = steps.sum(axis=1) + 1e-6
    inwards = np.arange(1 - RIM, RIM) @ steps / weights
    along, robust = np.linspace(-1, 1, side), weights
    for _ in range(2):
        mean = (robust * along).sum(axis=1, keepdims=True) / robust.sum(axis=1, keepdims=True)
        middle = (robust * inwards).sum(axis=1, keepdims=True) / robust.sum(axis=1, keepdims=True)
        slope = (robust * (along - mean) * inwards).sum(axis=1) / (robust * (along - mean) ** 2).sum(axis=1)
        lines = middle + slope[:, None] * (along - mean)
        robust = weights / (1 + (2 * (inwards - lines)) ** 4)
    normals = np.array([(0, 1), (-1, 0), (0, -1), (1, 0)])
    shifts = lines[:, :1] * normals + np.roll(lines[:, -1:] * normals, 1, axis=0)
    corners = transformed(square + shifts, to_frame)
    return corners if abs(shifts).max() < RIM and cv2.isContourConvex(corners) else quad
