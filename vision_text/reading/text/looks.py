"""The recognisers' own chances for a line, from which a pattern can choose."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from vision_text.core.pyramid import Pyramid
from vision_text.core.result import Region
from vision_text.reading.binarize import levelled, styled
from vision_text.reading.guard import GuardedReader
from vision_text.reading.text.recognition import TextReading

Emissions = tuple[Sequence[str], np.ndarray]


def looks(
    reading: TextReading, pyramid: Pyramid, region: Region
) -> tuple[Region, Iterator[tuple[str, list[Emissions]]]]:
    """The region upright, and lazily each reader's emissions for its crop as it is and, if that is dim, levelled."""
    line = reading.lines(pyramid, [region])[0][0]

    def of(reader: GuardedReader) -> list[Emissions]:
        crop = np.ascontiguousarray(line.way.applied(reading.crop(pyramid, line.region, reader.height)))
        crops = (styled(each, reader.image) for each in (crop, levelled(crop)) if each is not None)
        return [emissions for each in crops if (emissions := reader.emissions(each))]

    able = [reader for reader in reading.readers if reader.has_emissions and not line.way.is_stacked]
    return line.region, ((reader.name, of(reader)) for reader in able)


def legibility(reading: TextReading, pyramid: Pyramid, region: Region) -> float:
    """The chance of a typical character at a glance, times a little for each, since a smudge may pass for one."""
    glimpse = reading.lines(pyramid, [region])[0][0].glimpse
    return glimpse.legibility**2 * math.sqrt(sum(map(str.isalnum, glimpse.text))) if glimpse else 0.0
