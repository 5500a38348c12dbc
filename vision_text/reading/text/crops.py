"""The crop of a line of text: upright, straight and of one height."""

from collections.abc import Callable
from dataclasses import replace

import cv2
import numpy as np

from vision_text.core.crops import cut, straightened
from vision_text.core.geometry import quad_of_xyxy, sides
from vision_text.core.outlines import extent, framed, widened
from vision_text.core.pyramid import Pyramid
from vision_text.core.result import Region
from vision_text.reading.binarize import styled

END_MARGIN, SIDE_MARGIN = 0.42, 0.19  # in heights of the line
WIDEST = 400  # heights; a longer line is squeezed

Crop = Callable[[Pyramid, Region, int], np.ndarray]


def turned_over(region: Region) -> Region:
    return replace(region, **framed(np.roll(region.outline, len(region.outline) // 2, axis=0)))


def closer(region: Region) -> Region:
    """Lower and a little longer."""
    height = extent(region.outline)[1]
    return replace(region, **framed(widened(region.outline, 0.3 * height, -0.09 * height)))


def line_crop(pyramid: Pyramid, region: Region, height: int) -> np.ndarray:
    line_height = max(extent(region.outline)[1], 1)
    outline = widened(region.outline, END_MARGIN * line_height, SIDE_MARGIN * line_height)
    length, thickness = extent(outline)
    return straightened(pyramid, outline, (int(min(max(height * length / thickness, 8), WIDEST * height)), height))


def unstacked(crop: np.ndarray) -> list[np.ndarray]:
    """For the crop of a column: its characters, each turned back, side by side. Nothing if they cannot be parted."""
    rim = round(len(crop) * SIDE_MARGIN)
    inked = (styled(crop, "otsu")[rim:-rim] == 0).any(axis=0)
    spans: list[list[int]] = []
    for start, stop in np.flatnonzero(np.diff(inked, prepend=False, append=False)).reshape(-1, 2).tolist():
        if spans and stop - spans[-1][0] < len(crop) - rim:  # the strokes of one character, as in 三
            spans[-1][1] = stop
        else:
            spans.append([start, stop])
    if len(spans) < 2:
        return []
    side = round((1 + 2 * SIDE_MARGIN) * np.median(np.diff(spans)))
    letters = (cv2.getRectSubPix(crop, (side, len(crop) - rim), (sum(span) / 2, len(crop) / 2)) for span in spans)
    row = np.hstack([np.rot90(letter, -1) for letter in letters])
    return [cv2.resize(row, (row.shape[1] * len(crop) // side, len(crop)))]


def cluster_crop(pyramid: Pyramid, region: Region, height: int) -> np.ndarray:
    """For the classic preset, whose regions are loose and upright: cut down to the row of letters in the middle."""
    length, thickness = sides(region.quad)
    zoom = 80 / thickness
    loose = cut(pyramid, region.quad, (int(np.clip(length * zoom, 8, 80 * WIDEST)), 80))
    x, y, width, tall, _ = cv2.connectedComponentsWithStats(255 - styled(loose, "niblack"))[2][1:].T
    letters = (
        (y > 0) & (y + tall < 80) & (tall > 16) & (y < 44) & (y + tall > 36) & (x > 0) & (x + width < loose.shape[1])
    )
    if letters.sum() < 2:
        return cv2.resize(loose, None, fx=height / 80, fy=height / 80, interpolation=cv2.INTER_AREA)
    box = x[letters].min(), y[letters].min(), (x + width)[letters].max(), (y + tall)[letters].max()
    return line_crop(pyramid, Region("text", quad_of_xyxy(*box) / zoom + region.quad[0]), height)
