"""Joins what the readers found, and puts it in reading order."""

import re
from collections.abc import Sequence
from operator import attrgetter
from statistics import median
from typing import NamedTuple

import numpy as np

from vision_text.core.geometry import axes, cover, is_on_code, sides, touching, xyxy_of
from vision_text.core.pyramid import Pyramid
from vision_text.core.result import Detection, Readings, Region
from vision_text.reading.codes.captions import without_false_captions
from vision_text.reading.text.confidence import Model, of_region


def located(
    min_confidence: float, is_text: Model, _pyramid: Pyramid, regions: Sequence[Region], *_: Readings
) -> Readings:
    """For a kind without a reader."""
    chances = {region: is_text(of_region(region)) if region.kind == "text" else region.score for region in regions}
    found = {r: Detection(r.kind, None, chances[r], r.quad, curve=r.curve) for r in regions}
    return {region: [each] if each.confidence >= min_confidence else [] for region, each in found.items()}


def gathered(pattern: re.Pattern[str] | None, *parts: Readings) -> Readings:
    """Text that lies on a decoded code is that code misread, and an undecoded code that lies on text is that text."""
    readings = {region: found for part in parts for region, found in part.items()}
    read = [detection for found in readings.values() for detection in found if detection.text is not None]
    boxes = np.array([xyxy_of(detection.quad) for detection in read]).reshape(-1, 4)

    def stands(detection: Detection) -> bool:
        if pattern and not (detection.text and pattern.search(detection.text)):
            return False
        if detection.kind == "code" and detection.text is not None:
            return True
        near = [read[index] for index in touching(xyxy_of(detection.quad), boxes)]
        if detection.kind == "code":
            return sum(cover(detection.quad, other.quad) for other in near) < 0.4
        return detection.kind != "text" or not any(
            o.kind == "code" and is_on_code(detection.quad, o.quad) for o in near
        )

    return without_false_captions({region: list(filter(stands, found)) for region, found in readings.items()}, read)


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
    placed = [_Box._make([*box, each]) for box, each in zip(boxes.tolist(), detections, strict=True)]
    return [box.detection for box in _ordered(placed)]


class _Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float
    detection: Detection


def _ordered(boxes: list[_Box]) -> list[_Box]:
    height = median(box.bottom - box.top for box in boxes)
    columns = _split(boxes, axis=0, gap=0.8 * height)
    # Prose fills its columns. A receipt's prices and a table's cells are short, and belong to their rows.
    if len(columns) > 1 and all(len(c) > 2 and median(box.right - box.left for box in c) > 8 * height for c in columns):
        return [box for column in columns for box in _ordered(column)]
    if len(blocks := _split(boxes, axis=1, gap=height)) > 1:
        return [box for block in blocks for box in _ordered(block)]
    rows: list[list[_Box]] = []
    for box in sorted(boxes, key=lambda box: box.top + box.bottom):
        first = rows[-1][0] if rows else box
        shared = min(box.bottom, first.bottom) - max(box.top, first.top)
        if rows and shared > 0.5 * min(box.bottom - box.top, first.bottom - first.top):
            rows[-1].append(box)
        else:
            rows.append([box])
    return [box for row in rows for box in sorted(row, key=lambda box: box.left)]


def _split(boxes: list[_Box], axis: int, gap: float) -> list[list[_Box]]:
    start, end = (attrgetter(side) for side in _Box._fields[axis:4:2])
    parts: list[list[_Box]] = []
    reach = -np.inf
    for box in sorted(boxes, key=start):
        if start(box) > reach + gap:
            parts.append([])
        parts[-1].append(box)
        reach = max(reach, end(box))
    return parts
