"""Completes a straight line from its pixels, where its ink stands clear of its ground."""

import cv2
import numpy as np

from vision_text.core.crops import crop_to_frame, cut
from vision_text.core.geometry import grown, quad_of_xyxy, sides, transformed
from vision_text.core.otsu import otsu, separability
from vision_text.core.pyramid import Pyramid

HEIGHT = 24  # pixels of the line, as it is looked at
AROUND = np.array([1.2, 0.5])  # heights that are looked at beyond its ends and its sides
REACH = np.array([0.2, 0.3])  # and within which a mark belongs to it
DASH_REACH = 0.6  # heights before a line; in fixed-width type and on displays, a minus stands well apart
CLEAR = 0.85  # Otsu's separability from which blobs of ink are marks, and not texture


def completed(pyramid: Pyramid, quad: np.ndarray) -> np.ndarray:
    """The quad, grown to take in the marks that it cuts or all but touches, such as accents and underscores."""
    length, height = sides(quad)
    around, low = grown(quad, *AROUND * height), AROUND * HEIGHT
    size = np.ceil((length / height * HEIGHT, HEIGHT) + 2 * low).astype(int)
    high, grey = size - low, cut(pyramid, around, size.tolist(), grey=True)
    light = otsu(grey)
    if separability(grey, light) < CLEAR:
        return quad
    boxes = cv2.connectedComponentsWithStats(light if 2 * cv2.countNonZero(light) < light.size else ~light)[2][1:]
    starts, stops = boxes[:, :2], boxes[:, :2] + boxes[:, 2:4]
    is_whole = ((starts > 0) & (stops < size)).all(axis=1)  # rules, frames and the next line run out of the view
    (left, top), (right, bottom) = low - REACH * HEIGHT, high + REACH * HEIGHT
    middles = (starts[:, 1] + stops[:, 1]) / 2
    is_mark = is_whole & (boxes[:, 3] < (1 + REACH[1]) * HEIGHT)
    is_dash = (boxes[:, 2] > 1.5 * boxes[:, 3]) & (np.abs(middles - size[1] / 2) < HEIGHT / 4)
    left = np.where(is_dash, low[0] - DASH_REACH * HEIGHT, left)
    own = is_mark & (stops[:, 0] > left) & (starts[:, 0] < right) & (middles > top) & (middles < bottom)
    box = quad_of_xyxy(*np.vstack([starts[own], low]).min(axis=0), *np.vstack([stops[own], high]).max(axis=0))
    return transformed(box, crop_to_frame(around, size.tolist()))
