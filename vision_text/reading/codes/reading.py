"""Reads located codes, with retries."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import compress, pairwise

import numpy as np

from vision_text.core.formats import SQUARE
from vision_text.core.geometry import area, cover, touching, unhidden, xyxy_of
from vision_text.core.pyramid import Pyramid
from vision_text.core.reader import Reading
from vision_text.core.result import Detection, Readings, Region
from vision_text.core.workers import Workers
from vision_text.reading.binarize import styled
from vision_text.reading.codes.corners import refined
from vision_text.reading.codes.retries import LIKELY, WEAK, Retries, View, whole_frame
from vision_text.reading.guard import GuardedReader, serving

SWEEP_PIXELS, BAR_SWEEP_PIXELS = 500_000, 5_000_000  # the cascade does not find bars, so the sweep must
WAVES = (2, LIKELY, WEAK, 0)  # bounds on the score
CERTAIN = 0.72  # a score from which a region is a code, even if nothing can be made out in it


@dataclass
class CodeReading:
    readers: Sequence[GuardedReader]
    workers: Workers
    min_confidence: float
    has_bars: bool

    def __call__(self, pyramid: Pyramid, regions: Sequence[Region]) -> Readings:
        """Doubtful regions wait for surer ones, since many are only a part of a code that those decode."""
        workers = serving(self.readers, self.workers)
        readings: Readings = {region: [] for region in regions}
        for most, least in pairwise(WAVES):
            wave = sorted((r for r in regions if most > r.score >= least), key=lambda r: -area(r.quad))
            decoded = [each.quad for found in readings.values() for each in found if each.text is not None]
            boxes = xyxy_of(np.reshape(decoded, (-1, 4, 2)))
            wave = [r for r in wave if sum(cover(r.quad, decoded[i]) for i in touching(xyxy_of(r.quad), boxes)) < 0.5]
            readings.update(zip(wave, workers.map(partial(self._read, pyramid), wave), strict=True))
        return _each_once(readings)

    def sweep(self, pyramid: Pyramid, search: np.ndarray | None, readings: Readings) -> Readings:
        """Adds what the readers find in the whole frame, each code under a region of its own."""
        if not self.readers or not (search is None or (self.has_bars and search.any())):
            return readings
        views = whole_frame(pyramid, BAR_SWEEP_PIXELS if self.has_bars else SWEEP_PIXELS)
        found = self._first_success(pyramid, views, None, None)
        known = [each.quad for held in readings.values() for each in held if each.text is not None]
        is_new = unhidden([*known, *(each.quad for each in found)], 0.5)[len(known) :]
        return _each_once(readings | {Region("code", each.quad): [each] for each in compress(found, is_new)})

    def _read(self, pyramid: Pyramid, region: Region) -> list[Detection]:
        retries = Retries(pyramid, region)
        found = self._first_success(pyramid, retries, region, retries.module)
        is_code = region.score >= (0.5 if retries.has_patterns else CERTAIN) and region.score >= self.min_confidence
        return found or ([Detection("code", None, region.score, region.quad)] if is_code else [])

    def _first_success(
        self, pyramid: Pyramid, views: Iterable[View], region: Region | None, module: float | None
    ) -> list[Detection]:
        """A view often shows the neighbours too, so it is a success only once the region itself is decoded."""
        found: list[Detection] = []
        for view, reader in ((view, reader) for view in views for reader in self.readers):
            for reading in reader.read(styled(view.image, reader.image, is_text=False)):
                if reading.quad is not None:
                    quad = view.to_frame(np.array(reading.quad, np.float32))
                elif region:
                    quad = region.quad
                else:
                    continue
                if reading.confidence >= self.min_confidence and _is_credible(reading, quad, region):
                    if module and reading.format in SQUARE[:4] and reading.quad is not None and not view.is_redrawn:
                        quad = refined(pyramid, quad, module)
                    fields = reading.text, reading.confidence, quad.astype(np.float32)
                    found.append(Detection("code", *fields, None, reader.name, reading.format, reading.bytes))
            if found and (not region or sum(cover(region.quad, each.quad) for each in found) > 0.3):
                break
        return found


def _is_credible(reading: Reading, quad: np.ndarray, region: Region | None) -> bool:
    # The smallest Micro QR codes have next to no error check, and are seen in a corner of any QR code.
    is_chance = reading.format == "MicroQRCode" and (not region or cover(region.quad, quad) < 0.2)
    return bool(reading.text or reading.bytes) and not is_chance


def _each_once(readings: Readings) -> Readings:
    """A code that several regions show stays with the one that fits it best."""
    pairs = [(region, each) for region, found in readings.items() for each in found]
    pairs.sort(key=lambda pair: (pair[1].text is None, -cover(pair[0].quad, pair[1].quad)))
    once: Readings = {region: [] for region in readings}
    for (region, each), is_shown in zip(pairs, unhidden([each.quad for _, each in pairs], 0.5), strict=True):
        once[region] += [each] * int(is_shown)
    return once
