"""Reads located codes, by one attempt after another."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import compress, pairwise

import numpy as np

from vision_text.core.formats import BARS, DEFAULT, LINEAR, MARKERS, MATRIX, among
from vision_text.core.geometry import area, cover, grown, in_frame, sides, touching, unhidden, xyxy_of
from vision_text.core.pyramid import Pyramid
from vision_text.core.reader import Reading
from vision_text.core.result import Detection, Readings, Region
from vision_text.core.workers import Workers
from vision_text.reading.binarize import styled
from vision_text.reading.codes.attempts import ON_BARS, ON_MATRIX, Attempt
from vision_text.reading.codes.bars import Bars, is_whole
from vision_text.reading.codes.corners import refined
from vision_text.reading.codes.extent import band_of, spanned
from vision_text.reading.codes.matrix import LIKELY, WEAK, Matrix
from vision_text.reading.codes.payloads import detection
from vision_text.reading.codes.views import View, as_bare_code, whole_frame
from vision_text.reading.guard import GuardedReader, serving

SKIM_PIXELS, MARKER_PIXELS = 500_000, 13_000_000
SKIMMED = ("QRCode", "RMQRCode", "DataMatrix")
SMALL_PICTURE = 100_000  # pixels; it may be a bare code. An ITF is left to the locator, which sees where it ends
SWEPT_IF_SMALL = tuple(name for name in DEFAULT if name != "ITF")
WAVES = (2, LIKELY, WEAK, 0)  # bounds on the score
WEAK_REGIONS = 20  # that are read in a frame, and two more for each code that it is known to hold
CERTAIN = 0.72  # a score from which a region is a code, even if nothing can be made out in it
AGREEING = 3  # independent scan lines that must agree on a barcode


@dataclass
class CodeReading:
    readers: Sequence[GuardedReader]
    workers: Workers
    min_confidence: float
    formats: Sequence[str]

    def skim(self, pyramid: Pyramid, search: np.ndarray | None) -> Readings:
        """The codes that one quick look at the whole frame decodes, each under a region of its own."""
        if search is not None:
            return {}
        found = self._first_success(pyramid, [(whole_frame(pyramid, SKIM_PIXELS, "quick"), SKIMMED)])
        return _each_once({_region_of(each): [each] for each in found})

    def __call__(self, pyramid: Pyramid, regions: Sequence[Region], skimmed: Readings | None = None) -> Readings:
        """Doubtful regions wait for surer ones, since many are only a part of a code that those decode."""
        workers = serving(self.readers, self.workers)
        readings: Readings = {region: (skimmed or {}).get(region, []) for region in regions}
        unread = sorted((region for region in regions if not readings[region]), key=lambda region: -area(region.quad))
        for most, least in pairwise(WAVES):
            decoded = _decoded(readings)
            wave = _uncovered([region for region in unread if most > region.score >= least], decoded)
            if most <= WEAK:  # a screen's moiré or a page of print gives hundreds
                wave = sorted(wave, key=lambda region: -region.score)[: WEAK_REGIONS + 2 * len(decoded)]
            if wave:
                readings.update(zip(wave, workers.map(partial(self._read, pyramid), wave), strict=True))
        return _each_once(readings) if unread else readings

    def sweep(self, pyramid: Pyramid, search: np.ndarray | None, readings: Readings) -> Readings:
        """Adds what the readers find in the whole frame, each code under a region of its own."""
        found: list[Detection] = []
        if search is None and math.prod(pyramid.size) <= SMALL_PICTURE and not _decoded(readings):
            views = (view(pyramid) for view in (partial(whole_frame, most_pixels=SMALL_PICTURE), as_bare_code))
            found += self._first_success(pyramid, ((view, SWEPT_IF_SMALL) for view in views))
        elif search is None and any(region.score >= WEAK and not held for region, held in readings.items()):
            # Neither cascade is sure of a PDF417, which is half bars and half matrix.
            found += self._first_success(pyramid, [(whole_frame(pyramid, SKIM_PIXELS), ("PDF417",))])
        if among(self.formats, MARKERS) and (search is None or search.any() or readings):  # no cascade finds these
            found += self._first_success(pyramid, [(whole_frame(pyramid, MARKER_PIXELS), MARKERS)])
        if not found:
            return readings
        known = _decoded(readings)
        new = list(compress(found, unhidden([*known, *(each.quad for each in found)], 0.5)[len(known) :]))
        return _each_once(readings | {_region_of(each): [each] for each in new}) if new else readings

    @cached_property
    def _attempts(self) -> dict[bool, list[Attempt]]:
        """For matrix codes and for bars, those that can give a format that is wanted."""
        tables = {False: ON_MATRIX, True: ON_BARS}
        return {bars: [each for each in table if among(self.formats, each.formats)] for bars, table in tables.items()}

    def _read(self, pyramid: Pyramid, region: Region) -> list[Detection]:
        attempts = self._attempts[region.bars]
        if not attempts:
            return []
        code = Bars(pyramid, region) if region.bars else Matrix(pyramid, region)
        views = ((attempt.view(code), attempt.formats) for attempt in attempts)
        found = self._first_success(pyramid, views, region, code.module)
        if found or isinstance(code, Bars):  # bars that say nothing are more often a fence than a code
            return found
        is_code = region.score >= max(0.5 if code.has_patterns else CERTAIN, self.min_confidence)
        is_in_view = in_frame(grown(region.quad, *[3 * code.module] * 2), pyramid.size) > 0.999
        return [Detection("code", None, region.score, region.quad)] if is_code and is_in_view else []

    def _first_success(
        self,
        pyramid: Pyramid,
        views: Iterable[tuple[View | bool | None, Sequence[str]]],
        region: Region | None = None,
        module: float | None = None,
    ) -> list[Detection]:
        """A view often shows the neighbours too, so it is a success only once the region itself is decoded."""
        found: list[Detection] = []
        for view, family in views:
            if not isinstance(view, View) or not (formats := among(self.formats, family)):
                continue
            for reader in self.readers:
                readings = reader.read(
                    styled(view.image, reader.image, is_text=False), formats=formats, effort=view.effort
                )
                sure = [reading for reading in readings if reading.confidence >= self.min_confidence]
                for reading, quad in _credible(pyramid, sure, view, region):
                    code = detection(reading, quad, reader.name, self.formats)
                    if reading.format in MATRIX[:4] and reading.quad is not None and not view.is_redrawn:
                        code = replace(code, quad=refined(pyramid, code.quad, module or _module_of(code)))
                    found.append(code)
                if found and (not region or _is_explained(region, found)):
                    return found
        return found


def _decoded(readings: Readings) -> list[np.ndarray]:
    return [each.quad for found in readings.values() for each in found if each.text is not None]


def _uncovered(regions: list[Region], quads: list[np.ndarray]) -> list[Region]:
    if not regions or not quads:
        return regions
    boxes = xyxy_of(np.array(quads))
    return [r for r in regions if sum(cover(r.quad, quads[i]) for i in touching(xyxy_of(r.quad), boxes)) < 0.5]


def _region_of(code: Detection) -> Region:
    return Region("code", code.quad, module=_module_of(code), bars=code.format in BARS)


def _module_of(code: Detection) -> float:
    """A guess from the length of the payload."""
    count = len(code.text or "")
    if code.format in LINEAR:
        return sides(code.quad)[0] / (8 * count + 20)
    return math.sqrt(area(code.quad) / (14 * count + (150 if code.format == "DataMatrix" else 400)))


def _is_explained(region: Region, found: list[Detection]) -> bool:
    return sum(cover(region.quad, each.quad) for each in found) > 0.3 or (
        region.bars and any(cover(each.quad, region.quad) > 0.5 for each in found)
    )


def _credible(
    pyramid: Pyramid, readings: list[Reading], view: View, region: Region | None
) -> list[tuple[Reading, np.ndarray]]:
    """Each with its quad in the frame."""
    placed = []
    for reading in (reading for reading in readings if reading.text or reading.bytes):
        if reading.quad is None:
            placed += [(reading, region.quad)] if region else []
            continue
        corners = np.array(reading.quad, np.float32)
        quad = view.to_frame(corners).astype(np.float32)
        if reading.format in LINEAR:
            band = band_of(quad, region.quad if region and region.bars else None)
            is_agreed = sides(corners)[1] >= (AGREEING - 1) * view.line_spacing
            if is_agreed and is_whole(pyramid, reading, band.quad):
                placed.append((reading, spanned(pyramid, band)))
        # The smallest Micro QR codes have next to no error check, and are seen in a corner of any QR code.
        elif reading.format != "MicroQRCode" or (region is not None and cover(region.quad, quad) >= 0.2):
            placed.append((reading, quad))
    barcodes = [(reading.text, quad) for reading, quad in placed if reading.format in LINEAR]
    return [
        (reading, quad)
        for reading, quad in placed
        if not any(text != reading.text and cover(quad, other) > 0.5 for text, other in barcodes)  # lines disagree
    ]


def _fit(region: Region, code: Detection) -> float:
    """A strip of a barcode says the same as all of it, so there the largest is the best."""
    return area(code.quad) if code.format in LINEAR else cover(region.quad, code.quad)


def _each_once(readings: Readings) -> Readings:
    """A code that several regions show stays with the one that fits it best."""
    pairs = [(region, each) for region, found in readings.items() for each in found]
    if len(pairs) < 2:
        return readings
    pairs.sort(key=lambda pair: (pair[1].text is None, -_fit(*pair)))
    once: Readings = {region: [] for region in readings}
    for (region, each), is_shown in zip(pairs, unhidden([each.quad for _, each in pairs], 0.5), strict=True):
        once[region] += [each] * int(is_shown)
    return once
