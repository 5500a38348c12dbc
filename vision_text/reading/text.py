"""Reads lines of text, and regions of a user's own kinds."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from vision_text.core.geometry import axes, sides, turned
from vision_text.core.pyramid import Pyramid
from vision_text.core.result import Detection, Readings, Region
from vision_text.core.workers import Workers
from vision_text.reading.binarize import styled
from vision_text.reading.guard import GuardedReader
from vision_text.reading.lines import line_crop, unstacked

SUPPORT, SHORT_SUPPORT = 0.88, 0.17
SURE = 0.7  # a reading this good ends the retries
CLEARLY_BETTER = 0.25  # by how much another orientation must beat the likelier one
SURELY_UPRIGHT = 0.97

Attempt = tuple[Region, np.ndarray]  # how the region is taken to lie, and its crop


@dataclass
class TextReading:
    """Tries the readers in turn on each region, until one is confident enough."""

    readers: Sequence[GuardedReader]
    workers: Workers
    min_confidence: float
    allow: str | None = None
    crop: Callable[[Pyramid, Region, int], np.ndarray] = line_crop

    def __call__(self, pyramid: Pyramid, regions: Sequence[Region]) -> Readings:
        readings: Readings = {region: [] for region in regions}
        for reader in self.readers:
            unread = sorted((r for r in regions if not readings[r]), key=lambda r: -np.divide(*sides(r.quad)))
            best = self._read(reader, [(region, self.crop(pyramid, region, reader.height)) for region in unread])
            retries = [
                (index, attempt)
                for index, (region, found) in enumerate(zip(unread, best, strict=True))
                if found.confidence < SURE or _runs_vertically(region)
                for attempt in self._other_ways(pyramid, region, found, reader.height)
            ]
            for (index, _), found in zip(retries, self._read(reader, [attempt for _, attempt in retries]), strict=True):
                if _merit(found) > _merit(best[index]) + CLEARLY_BETTER:
                    best[index] = found
            for region, found in zip(unread, best, strict=True):
                if found.text and found.confidence >= self.min_confidence and self._is_credible(region, found):
                    readings[region].append(found)
        return readings

    def _is_credible(self, region: Region, found: Detection) -> bool:
        """Readers see letters in foliage and fences. The shorter the reading, the surer the locator must be."""
        support = region.score / (SUPPORT + SHORT_SUPPORT / len(found.text or " "))
        return region.kind != "text" or found.confidence * support**3 >= min(self.min_confidence, 0.5)

    def _other_ways(self, pyramid: Pyramid, region: Region, first: Detection, height: int) -> list[Attempt]:
        attempts = []
        flipped = replace(region, quad=turned(region.quad, 2), bend=-region.bend)
        if region.upright < SURELY_UPRIGHT and first.confidence < SURE:
            attempts.append((flipped, self.crop(pyramid, flipped, height)))
        if _runs_vertically(region):
            downwards = region if axes(region.quad)[0][1] > 0 else flipped
            if (crop := unstacked(self.crop(pyramid, downwards, height))) is not None:
                attempts.append((replace(downwards, quad=turned(downwards.quad, -1)), crop))
        return attempts

    def _read(self, reader: GuardedReader, attempts: list[Attempt]) -> list[Detection]:
        answers = reader.read_all([styled(crop, reader.image) for _, crop in attempts], self.workers)
        detections = []
        for (region, _), readings in zip(attempts, answers, strict=True):
            words = [word for reading in readings for word in reading.text.split()]
            text = " ".join(word for word in words if self.allow is None or set(word) <= set(self.allow))
            confidence = min(reading.confidence for reading in readings) if text else 0.0
            detections.append(Detection(region.kind, text, confidence, region.quad, reader=reader.name))
        return detections


def _merit(found: Detection) -> float:
    """A stray letter is easily read with confidence; a word is not."""
    return found.confidence * min(1, 0.4 + 0.15 * len(found.text or ""))


def _runs_vertically(region: Region) -> bool:
    (x, y), (length, height) = axes(region.quad)[0], sides(region.quad)
    return bool(abs(y) > 2 * abs(x) and length > 1.8 * height and region.upright < 1)
