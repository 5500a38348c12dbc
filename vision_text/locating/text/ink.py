"""Completes a straight line from its pixels, where it is printed on a plain ground."""

import cv2
import numpy as np

from vision_text.core.crops import crop_to_frame, cut
from vision_text.core.geometry import grown, quad_of_xyxy, sides, transformed, xyxy_of
from vision_text.core.pyramid import Pyramid

HEIGHT = 34  # pixels of the line, as it is looked at
AROUND = np.array([3, 0.5])  # heights that are looked at beyond its ends and its sides
SPACE, REACH = 1.15, 0.3  # and within which a mark belongs to it; fixed-width type and displays have such spaces
HALO = np.ones((5, 5), np.uint8)  # the blur around a stroke
PLAIN = 0.05  # the deviation of a ground, as a share of the ink's contrast, up to which blobs are marks and not texture


def completed(pyramid: Pyramid, quad: np.ndarray) -> np.ndarray:
    """The quad, grown over the accents and underscores that it cuts, and over signs and words that follow on."""
    length, height = sides(quad)
    around = grown(quad, *AROUND * height)
    size = np.ceil(HEIGHT * ((length / height, 1) + 2 * AROUND)).astype(int)
    if (ink := _ink(cut(pyramid, around, size.tolist(), grey=True))) is None:
        return quad
    to_frame = crop_to_frame(around, size.tolist())
    low, high = xyxy_of(transformed(quad, np.linalg.inv(to_frame))).reshape(2, 2)
    _, blobs, boxes, _ = cv2.connectedComponentsWithStats(ink)
    starts, stops = boxes[:, :2], boxes[:, :2] + boxes[:, 2:4]
    is_whole = ((starts > 0) & (stops < size)).all(axis=1)  # rules, frames and the next line run out of the view
    is_in_row = np.abs(starts[:, 1] + stops[:, 1] - size[1]) < (1 + 2 * REACH) * HEIGHT
    is_mark = is_whole & is_in_row & (boxes[:, 3] < (1 + REACH) * HEIGHT)
    first, last = round(low[0]), round(high[0])
    left, right = first - _run(blobs[:, first::-1], is_mark), last + _run(blobs[:, last:], is_mark)
    own = is_mark & (stops[:, 0] > left) & (starts[:, 0] < right)
    corners = np.vstack([low, high, starts[own] - 1, stops[own] + 1])  # a stroke's faint edge is not in its blob
    return transformed(quad_of_xyxy(*xyxy_of(corners)), to_frame)


def _ink(grey: np.ndarray) -> np.ndarray | None:
    """A mask, or None if the ground is not plain. What is more than a space away has no say, since a sign may end."""
    margin = round((AROUND[0] - SPACE) * HEIGHT)
    near = np.s_[:, margin:-margin]
    level, light = cv2.threshold(grey[near], 0, 1, cv2.THRESH_OTSU)
    ink = (grey > level if 2 * cv2.countNonZero(light) < light.size else grey <= level).view(np.uint8)
    ground, deviation = cv2.meanStdDev(grey[near], mask=1 - cv2.dilate(ink[near], HALO))
    return ink if deviation <= PLAIN * abs(cv2.mean(grey[near], ink[near])[0] - ground) else None


def _run(blobs: np.ndarray, is_mark: np.ndarray) -> int:
    """Of the columns beyond an end, how many hold marks that follow one another before a rule or an emblem comes."""
    middle, reached = blobs[len(blobs) // 2], 0
    is_marked, is_walled = is_mark[blobs].any(axis=0), (middle > 0) & ~is_mark[middle]
    for at in np.flatnonzero(is_marked | is_walled).tolist():
        if at - reached > SPACE * HEIGHT or (is_walled[at] and at):
            break
        reached = at + 1
    return reached
