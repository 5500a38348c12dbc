"""The crop of a line of text: upright, straight and of one height."""

from dataclasses import replace

import cv2
import numpy as np

from vision_text.core.crops import cut
from vision_text.core.geometry import axes, grown, quad_of_xyxy, sides, turned
from vision_text.core.pyramid import Pyramid
from vision_text.core.result import Region
from vision_text.reading.binarize import styled

END_MARGIN, SIDE_MARGIN = 0.35, 0.14  # in heights of the line
WIDEST = 200  # heights; a longer line is squeezed


def flipped(region: Region) -> Region:
    return replace(region, quad=turned(region.quad, 2), bend=-region.bend)


def direction(quad: np.ndarray) -> np.ndarray:
    return axes(quad)[0] / max(sides(quad)[0], 1e-6)


def support(region: Region, directions: np.ndarray) -> int:
    """How many of the directions are this line's too."""
    return int((directions @ direction(region.quad) > 0.7).sum())


def line_crop(pyramid: Pyramid, region: Region, height: int) -> np.ndarray:
    line_height = max(sides(region.quad)[1], 1)
    quad = grown(region.quad, END_MARGIN * line_height, SIDE_MARGIN * line_height)
    length, thickness = sides(quad)
    width, zoom = int(np.clip(height * length / thickness, 8, WIDEST * height)), height / thickness
    if not region.bend:
        return cut(pyramid, quad, (width, height), smooth=zoom > 1.5)
    sag = region.bend * zoom * (length / sides(region.quad)[0]) ** 2
    room = int(abs(sag)) + 1
    wide = cut(pyramid, grown(quad, 0, room / zoom), (width, height + 2 * room))
    y, x = np.indices((height, width), np.float32)
    across = 2 * x / width - 1
    lean = (y - height / 2) * 4 * sag * across / width  # letters stand on the curve
    below = y + room + region.bend * zoom - sag * across**2
    return cv2.remap(wide, np.float32(x + lean), np.float32(below), cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def may_be_stacked(region: Region) -> bool:
    (x, y), (length, thickness) = axes(region.quad)[0], sides(region.quad)
    return region.kind == "text" and abs(y) >= 2 * abs(x) and length >= 1.8 * thickness


def unstacked(crop: np.ndarray) -> np.ndarray | None:
    """For the crop of a line that runs downwards: its letters, each turned back, side by side."""
    rim = len(crop) // 6
    inked = (styled(crop, "otsu")[rim:-rim] == 0).any(axis=0)
    starts, stops = np.flatnonzero(np.diff(inked, prepend=False, append=False)).reshape(-1, 2).T
    tall = (stops - starts) > 0.3 * len(crop)
    if tall.sum() < 2:
        return None
    side = int(1.25 * np.median((stops - starts)[tall]))
    letters = []
    for start, stop in zip(starts[tall], stops[tall], strict=True):
        spare = max(1, side - (stop - start)) // 2
        letter = np.rot90(crop[rim // 2 : -rim // 2, max(0, start - spare) : stop + spare], -1)
        letters.append(cv2.resize(letter, (len(letter[0]) * len(crop) // side, len(crop))))
    return np.hstack(letters)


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
