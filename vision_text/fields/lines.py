"""Finds the line in a field's place from its ink alone. People draw a place loosely, and often around a panel."""

import cv2
import numpy as np

from vision_text.core.crops import cut, pixel_size
from vision_text.core.geometry import cover, grown, quad_of_xyxy, sides
from vision_text.core.pyramid import Pyramid

HEIGHT, RIM = 48, 16  # pixels of the place in its crop, and around it
STROKE = np.ones((11, 11), np.uint8)  # thicker than any
GROUNDS = cv2.MORPH_CLOSE, cv2.MORPH_OPEN  # which take away dark ink, and light
NEAR = np.ones((7, 7), np.uint8)
LOWEST = 8  # pixels of a line in that crop
FAINTEST = 0.04  # ink, as a share of its ground's light
PLAIN = 0.8  # of the upper quartile of all ink's depth, which each stroke must reach somewhere
SPARSE = 0.12  # a row between lines has less ink than this share of the line's fullest
DARK = 16  # grey levels added to all light, so that noise in the dark is not blown up
STEP, OTHER_GROUND = 0.4, 0.7  # in the log of the light: at the edge of a panel, and beyond it
GAP = 0.4  # line heights between the signs of a word


def lines_at(pyramid: Pyramid, place: np.ndarray) -> list[np.ndarray]:
    """The quad of the line if its ink is dark, and if it is light. It may reach a little beyond the place."""
    zoom = HEIGHT / sides(place)[1]
    around = grown(place, RIM / zoom, RIM / zoom)
    size = pixel_size(around, zoom, 2 * RIM + 4, 4096)
    crop = cut(pyramid, around, size)
    grey = cv2.GaussianBlur(crop[..., cv2.meanStdDev(crop[RIM:-RIM, RIM:-RIM])[1].argmax()], (3, 3), 0)
    grounds = (cv2.morphologyEx(grey, way, STROKE, borderType=cv2.BORDER_REPLICATE) for way in GROUNDS)
    lines = [quad_of_xyxy(*box) for ground in grounds if (box := _line(grey, ground))]
    if len(lines) == 2 and _is_between(*(by_length := sorted(lines, key=lambda line: sides(line)[0]))):
        lines = by_length[1:]
    return [line * np.divide(sides(around), size).astype(np.float32) + around[0] for line in lines]


def _is_between(short: np.ndarray, long: np.ndarray) -> bool:
    """Whether the shorter is only the gaps between some of the other's strokes. It would read as a part of the line."""
    return cover(short, long) > 0.7 and sides(short)[1] > 0.5 * sides(long)[1]


def _line(grey: np.ndarray, ground: np.ndarray) -> tuple[int, int, int, int] | None:
    """All the words of the fullest band that lie on one panel."""
    light, (rows, columns) = np.log(ground + np.float32(DARK)), grey.shape
    depth = cv2.divide(cv2.absdiff(grey, ground), cv2.add(cv2.max(grey, ground), DARK), scale=255)
    depth[cv2.morphologyEx(light, cv2.MORPH_GRADIENT, NEAR) > 2 * STEP] = 0  # a bezel has thin lines of its own
    is_panel = np.abs(light - np.median(light[rows // 3 : -rows // 3, columns // 4 : -columns // 4])) < OTHER_GROUND
    own = depth[RIM:-RIM, RIM:-RIM][is_panel[RIM:-RIM, RIM:-RIM]]
    level = max(cv2.threshold(own, 0, 1, cv2.THRESH_OTSU)[0] if own.size else 0, 255 * FAINTEST)
    ink = _strokes(depth * is_panel, level)
    top, bottom = _band(ink)
    words = _spans(ink[top:bottom].sum(axis=0) > 0, GAP * (bottom - top))
    if bottom - top < LOWEST or not (words := [w for w in words if w[1] > RIM and w[0] < columns - RIM]):
        return None
    # The panel goes on from the heaviest word to the nearest step in the ground on each side.
    start, stop = max(words, key=lambda word: ink[top:bottom, slice(*word)].sum())
    steps = np.flatnonzero(np.abs(np.median(light[top:bottom, 4:] - light[top:bottom, :-4], axis=0)) > STEP) + 2
    first, last = max([0, *steps[steps < start] + 2]), min([columns, *steps[steps >= stop] - 2])
    ends = [start, stop, *(end for word in words if word[1] > first and word[0] < last for end in word)]
    return min(ends), top, max(ends), bottom


def _band(ink: np.ndarray) -> tuple[int, int]:
    """The rows of the line that has the most ink within the place."""
    rows = np.convolve(ink[:, RIM:-RIM].sum(axis=1), (1, 2, 1), "same")
    bands = _spans(rows > SPARSE * rows[RIM:-RIM].max(), bridged=2)
    return max(bands, key=lambda band: rows[max(band[0], RIM) : min(band[1], RIM + HEIGHT)].sum(), default=(0, 0))


def _strokes(depth: np.ndarray, level: float) -> np.ndarray:
    """The depth where it passes the level, less specks, frames, rules, and what is nowhere near as deep as the rest."""
    if not (marks := depth > level).any():
        return np.zeros_like(depth)
    count, labels, stats, _ = cv2.connectedComponentsWithStats(marks.view(np.uint8))
    is_plain = np.bincount(labels[depth >= PLAIN * np.percentile(depth[marks], 75)], minlength=count) > 1
    _, y, width, height, area = stats.T
    is_rule = (width > HEIGHT) & ((width > 8 * height) | (area < 0.15 * width * height))
    is_stroke = (y > 0) & (y + height < len(marks)) & (height < HEIGHT + RIM) & (area > 3) & is_plain & ~is_rule
    is_stroke[0] = False
    return is_stroke[labels] * depth


def _spans(marks: np.ndarray, bridged: float) -> list[tuple[int, int]]:
    """The runs of true values, joined over gaps up to this long."""
    spans: list[tuple[int, int]] = []
    for start, stop in np.flatnonzero(np.diff(marks, prepend=False, append=False)).reshape(-1, 2).tolist():
        spans.append((spans.pop()[0] if spans and start - spans[-1][1] <= bridged else start, stop))
    return spans
