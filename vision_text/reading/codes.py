"""Reads located codes, with retries."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np

from vision_text.core.geometry import cover, touching, xyxy_of
from vision_text.core.pyramid import Pyramid
from vision_text.core.result import Detection, Readings, Region
from vision_text.core.workers import Workers
from vision_text.reading.binarize import styled
from vision_text.reading.guard import GuardedReader
from vision_text.reading.retries import Retries, View, whole_frame

WON, TRIED, LOG = Counter(), Counter(), []


@dataclass
class CodeReading:
    readers: Sequence[GuardedReader]
    workers: Workers
    min_confidence: float

    def __call__(self, pyramid: Pyramid, regions: Sequence[Region]) -> Readings:
        workers = self.workers if all(reader.thread_safe for reader in self.readers) else Workers(1)
        found = workers.map(partial(self._read, pyramid), regions)
        return _each_once(dict(zip(regions, found, strict=True)))

    def _read(self, pyramid: Pyramid, region: Region) -> list[Detection]:
        if not region.score:
            return self._first_success(whole_frame(pyramid, 1_300_000), region)
        retries = Retries(pyramid, region)
        found = self._first_success(retries, region)
        LOG.append((region.score, retries.coherence, bool(found)))
        return found

    def _first_success(self, views: Iterable[View], region: Region) -> list[Detection]:
        """A view often shows the neighbours too, so it is a success only once the region itself is decoded."""
        found: list[Detection] = []
        for view in views:
            for reader in self.readers:
                TRIED[view.name] += 1
                for reading in reader.read(styled(view.image, reader.image, is_text=False)):
                    if (reading.text or reading.bytes) and reading.confidence >= self.min_confidence:
                        quad = region.quad if reading.quad is None else view.to_frame(np.array(reading.quad, np.float32))
                        fields = {"reader": reader.name, "format": reading.format, "bytes": reading.bytes}
                        found.append(Detection("code", reading.text, reading.confidence, quad.astype(np.float32), **fields))
                if found and (not region.score or sum(cover(region.quad, each.quad) for each in found) > 0.3):
                    WON[view.name] += 1
                    return found
        return found


def _each_once(readings: Readings) -> Readings:
    """A code that several regions show stays with the one that fits it best."""
    pairs = [(region, each) for region, found in readings.items() for each in found]
    pairs.sort(key=lambda pair: -cover(pair[0].quad, pair[1].quad))
    boxes, kept = np.array([xyxy_of(each.quad) for _, each in pairs]), np.zeros(len(pairs), bool)
    once: Readings = {region: [] for region in readings}
    for index, (region, each) in enumerate(pairs):
        rivals = (pairs[other][1] for other in touching(boxes[index], boxes) if kept[other])
        kept[index] = not any(max(cover(each.quad, r.quad), cover(r.quad, each.quad)) > 0.5 for r in rivals)
        if kept[index]:
            once[region].append(each)
    return once
