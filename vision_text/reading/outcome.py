"""Joins what the readers found, and puts it in reading order."""

import re
from collections.abc import Sequence

import numpy as np

from vision_text.core.geometry import axes, cover, is_on_code, sides, touching, xyxy_of
from vision_text.core.pyramid import Pyramid
from vision_text.core.result import Detection, Readings, Region


def located(min_confidence: float, _pyramid: Pyramid, regions: Sequence[Region]) -> Readings:
    """For a kind without a reader. Only a reading could vouch for a doubtful line, so those get little credit."""
    found = {
        r: Detection(r.kind, None, r.score**4 if r.kind == "text" else r.score, r.quad) for r in regions if r.score
    }
    return {region: [each] if each.confidence >= min_confidence else [] for region, each in found.items()}


def gathered(pattern: re.Pattern[str] | None, *parts: Readings) -> Readings:
    """Text that lies on a decoded code is that code misread, and an undecoded code that lies on text is that text."""
    readings = {region: found for part in parts for region, found in part.items()}
    read = [detection for found in readings.values() for detection in found if detection.text is not None]
    boxes = np.array([xyxy_of(detection.quad) for detection in read]).reshape(-1, 4)

    def stands(detection: Detection) -> bool:
        if pattern and not (detection.text and pattern.search(detection.text)):
            return False
        near = [read[index] for index in touching(xyxy_of(detection.quad), boxes)]
        if detection.kind == "code" and detection.text is None:
            return sum(cover(detection.quad, other.quad) for other in near) < 0.4
        return detection.kind != "text" or not any(
            o.kind == "code" and is_on_code(detection.quad, o.quad) for o in near
        )

    return {region: list(filter(stands, found)) for region, found in readings.items()}


def in_reading_order(detections: list[Detection]) -> list[Detection]:
    """Row by row, as most of the text lies. Columns of several lines with a clear gap between them come in turn."""
    if len(detections) < 2:
        return detections
    along = sum((axes(found.quad)[0] for found in detections if found.kind == "text"), np.array([1e-3, 0]))
    x, y = along / np.hypot(*along)
    boxes = xyxy_of(np.array([found.quad for found in detections]) @ np.array([[x, -y], [y, x]]))
    # A long line that is slightly off the common angle has a box that is much higher than its letters.
    heights, middles = np.array([sides(found.quad)[1] for found in detections]), boxes[:, 1::2].mean(axis=1)
    boxes[:, 1], boxes[:, 3] = middles - heights / 2, middles + heights / 2
    return [detections[index] for index in _ordered(boxes, np.arange(len(boxes)))]


def _ordered(boxes: np.ndarray, members: np.ndarray) -> list[int]:
    height = float(np.median(boxes[members, 3] - boxes[members, 1]))
    columns = _split(boxes[:, ::2], members, gap=0.8 * height)
    # Prose fills its columns. A receipt's prices and a table's cells are short, and belong to their rows.
    if len(columns) > 1 and all(len(c) > 2 and np.median(boxes[c, 2] - boxes[c, 0]) > 8 * height for c in columns):
        return [index for column in columns for index in _ordered(boxes, column)]
    if len(blocks := _split(boxes[:, 1::2], members, gap=height)) > 1:
        return [index for block in blocks for index in _ordered(boxes, block)]
    rows: list[list[int]] = []
    for index in members[np.argsort(boxes[members, 1] + boxes[members, 3], kind="stable")]:
        (top, bottom), (row_top, row_bottom) = boxes[index, 1::2], boxes[rows[-1][0] if rows else index, 1::2]
        if rows and min(bottom, row_bottom) - max(top, row_top) > 0.5 * min(bottom - top, row_bottom - row_top):
            rows[-1].append(index)
        else:
            rows.append([index])
    return [index for row in rows for index in sorted(row, key=lambda index: boxes[index, 0])]


def _split(spans: np.ndarray, members: np.ndarray, gap: float) -> list[np.ndarray]:
    members = members[np.argsort(spans[members, 0], kind="stable")]
    reach = np.maximum.accumulate(spans[members, 1])
    return np.split(members, np.flatnonzero(spans[members[1:], 0] > reach[:-1] + gap) + 1)
