"""A first look at each line with the glance network, which spares the reader what is plain and what is hopeless."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from vision_text.core.geometry import sides
from vision_text.core.pyramid import Pyramid
from vision_text.core.result import Detection, Readings, Region
from vision_text.reading.glance import CERTAIN, CROP_HEIGHT, OTHER, Glance, Glimpse
from vision_text.reading.lines import direction, flipped, may_be_stacked, support
from vision_text.reading.text import TextReading

SURE = 0.88  # the chance of a line's worst word from which no reader is asked
SHORTEST = 3  # characters; fewer are too easily seen in any shape
LEGIBLE, ILLEGIBLE = 0.7, 0.5
FOREIGN = 0.2  # from which a line may be in another script
SMALL, WEAK = 26, 0.8  # a height in pixels, and a score of the locator
UPRIGHT = -5.0  # the log-odds of being upside down below which the other way up is not tried
DECISIVE = 3.0  # by which those of the two ways must differ


class Look(NamedTuple):
    way: Region  # `oriented` if the network is sure of it
    glimpse: Glimpse
    other: Glimpse | None = None  # turned over, where that is as likely


@dataclass
class Glancing:
    glance: Glance
    then: TextReading

    def __call__(self, pyramid: Pyramid, regions: Sequence[Region]) -> Readings:
        looks = self.then.workers.map(partial(self._look, pyramid), regions)
        sure = [direction(way.quad) for way, seen, _ in looks if way.oriented and len(seen.text) >= SHORTEST]
        settled = np.reshape(sure, (-1, 2))
        looks = [_with_its_neighbours(look, settled) for look in looks]
        readings: Readings = {}
        for way, seen, _ in looks:
            found = Detection("text", seen.text, seen.confidence, way.quad, reader="glance")
            if self._is_plain(way, seen) and self.then.accepts(way, found):
                readings[way] = [found]
            elif _is_hopeless(way, seen):
                readings[way] = []
        readings |= self.then(pyramid, [look.way for look in looks if look.way not in readings])
        return {region: readings[look.way] for region, look in zip(regions, looks, strict=True)}

    def _look(self, pyramid: Pyramid, region: Region) -> Look:
        crop = self.then.crop(pyramid, region, CROP_HEIGHT)
        seen = self.glance.glimpse(crop)
        if region.oriented or seen.upside_down < UPRIGHT:
            return Look(replace(region, oriented=True), seen)
        other = self.glance.glimpse(np.rot90(crop, 2))
        if seen.upside_down - other.upside_down > DECISIVE:
            return Look(
                replace(flipped(region), oriented=other.legibility > LEGIBLE and OTHER not in other.text), other
            )
        return Look(replace(region, oriented=other.upside_down - seen.upside_down > DECISIVE), seen, other)

    def _is_plain(self, way: Region, seen: Glimpse) -> bool:
        is_allowed = self.then.allow is None or set(seen.text) <= {" ", *self.then.allow}
        is_spelt = len(seen.text) >= SHORTEST and OTHER not in seen.text
        least = CERTAIN if seen.text[:1].isdigit() else SURE  # a minus at the crop's edge is easily missed
        return is_allowed and is_spelt and way.oriented and seen.chance >= least


def _with_its_neighbours(look: Look, settled: np.ndarray) -> Look:
    """A line that reads both ways, such as "98", runs as the others do."""
    if look.way.oriented or look.other is None:
        return look
    lead = support(look.way, settled) - support(flipped(look.way), settled)
    way, seen = (look.way, look.glimpse) if lead >= 0 else (flipped(look.way), look.other)
    return Look(replace(way, oriented=lead != 0), seen)


def _is_hopeless(way: Region, seen: Glimpse) -> bool:
    """A large, clear line that makes no sense may be handwriting or another script."""
    is_blur = seen.legibility < ILLEGIBLE and seen.foreign < FOREIGN
    return is_blur and (sides(way.quad)[1] < SMALL or way.score < WEAK) and not may_be_stacked(way)
