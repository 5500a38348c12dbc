"""Reads lines of text, and regions of a user's own kinds."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from vision_text.core.geometry import sides
from vision_text.core.pyramid import Pyramid
from vision_text.core.result import Detection, Readings, Region
from vision_text.core.workers import Workers
from vision_text.reading.binarize import styled
from vision_text.reading.guard import GuardedReader
from vision_text.reading.lines import direction, flipped, line_crop, may_be_stacked, support, unstacked

BACKING, PATTERN_BACKING = 0.88, 1.12  # the locator's score that leaves a confidence as it is
SURE = 0.95  # the recogniser makes fair sense of some text upside down, but not this much
CLEARLY_BETTER = 0.4  # by which another orientation must beat the likelier one, shared among its characters
CLEAR = 0.88  # a line of this clarity that does not read is turned over, whatever its neighbours say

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
            best = self._best_readings(reader, pyramid, unread)
            for region, found in best.items():
                if self.accepts(region, found):
                    readings[region].append(found)
        return readings

    def accepts(self, region: Region, found: Detection) -> bool:
        """Readers see letters in foliage and fences. The less sure the locator is, the surer the reader must be."""
        if not (text := found.text) or found.confidence < self.min_confidence:
            return False
        is_pattern = len(text) > 5 and max(map(text.count, set(text))) > 0.7 * len(text)  # rivets read as "8888888"
        is_pattern |= len(text) == 1 and not text.isascii()  # of thousands of signs, one fits any shape
        backing = region.score / (PATTERN_BACKING if is_pattern else BACKING)
        return region.kind != "text" or found.confidence * backing**3 >= min(self.min_confidence, 0.5)

    def _best_readings(self, reader: GuardedReader, pyramid: Pyramid, regions: list[Region]) -> dict[Region, Detection]:
        """Upright wins unless the line reads clearly better turned over, or the lines that run with it do."""

        def read(lines: list[Region], flip: bool = False) -> dict[Region, Detection]:
            ways = [flipped(line) if flip else line for line in lines]
            found = self._read(reader, [(way, self.crop(pyramid, way, reader.height)) for way in ways])
            return dict(zip(lines, found, strict=True))

        best = read(regions)
        upright = _directions(best, SURE)
        unsure = [r for r in regions if r.kind == "text" and not r.oriented and best[r].confidence < SURE]
        # Where nothing speaks for their direction, the two clearest lines are tried for all.
        probes = sorted((r for r in unsure if not support(r, upright)), key=lambda region: -_clarity(region))[:2]
        others = read(
            [r for r in unsure if r in probes or (_clarity(r) > CLEAR and best[r].confidence < 0.5)], flip=True
        )
        turned_over = _directions({r: found for r, found in others.items() if _is_better(found, best[r])}, 0.8)
        with_them = [r for r in regions if support(flipped(r), turned_over) > support(r, upright)]
        others |= read([region for region in with_them if region not in others], flip=True)
        for region, found in others.items():
            if _is_better(found, best[region]) or (region in with_them and _merit(found) > 0.9 * _merit(best[region])):
                best[region] = found

        stacks = {region: attempt for region in regions if (attempt := self._stacked(pyramid, region, reader.height))}
        for region, found in zip(stacks, self._read(reader, list(stacks.values())), strict=True):
            best[region] = found if _is_better(found, best[region]) else best[region]
        return best

    def _stacked(self, pyramid: Pyramid, region: Region, height: int) -> Attempt | None:
        if not may_be_stacked(region):
            return None
        downwards = region if direction(region.quad)[1] > 0 else flipped(region)
        crop = unstacked(self.crop(pyramid, downwards, height))
        return None if crop is None else (downwards, crop)

    def _read(self, reader: GuardedReader, attempts: list[Attempt]) -> list[Detection]:
        answers = reader.read_all([styled(crop, reader.image) for _, crop in attempts], self.workers)
        detections = []
        for (region, _), readings in zip(attempts, answers, strict=True):
            words = [word for reading in readings for word in reading.text.split()]
            text = " ".join(word for word in words if self.allow is None or set(word) <= set(self.allow))
            confidence = min((reading.confidence for reading in readings), default=0.0)
            detections.append(Detection(region.kind, text, confidence, region.quad, reader=reader.name))
        return detections


def _merit(found: Detection) -> float:
    """A stray letter is easily read with confidence; a word is not. A line that `allow` has emptied still counts."""
    return found.confidence * (min(1, 0.4 + 0.15 * len(found.text)) if found.text else 1)


def _is_better(found: Detection, than: Detection) -> bool:
    return _merit(found) > _merit(than) + CLEARLY_BETTER / max(1, len(found.text or ""))


def _clarity(region: Region) -> float:
    """Near 1 for a line that is surely text, and long and large enough to be read."""
    length, height = sides(region.quad)
    return region.score * min(1, 0.7 + 0.1 * length / height) * min(1, 0.5 + height / 40)


def _directions(readings: dict[Region, Detection], least: float) -> np.ndarray:
    """Those in which a word was read this well."""
    return np.array([direction(found.quad) for found in readings.values() if _merit(found) >= least]).reshape(-1, 2)
