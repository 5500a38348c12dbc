"""Places that were read in vain, remembered so that foliage and fences are not read again and again."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from vision_text.core.geometry import iou, touching, transformed, xyxy_of
from vision_text.core.pyramid import Pyramid
from vision_text.core.result import Region
from vision_text.tracking.clock import Moment
from vision_text.tracking.scene import Scene
from vision_text.tracking.template import Template

LIFETIME = 3.0  # seconds
SAME_PLACE = 0.3  # the overlap of two regions


class Blank(NamedTuple):
    region: Region  # in the pixels of its shot's first frame, so that it needs no moving
    template: Template
    since: Moment  # its first reading
    read_at: Moment  # and its last


class Blanks:
    """Those that still hold in a frame."""

    def __init__(self, blanks: Sequence[Blank], scene: Scene) -> None:
        oldest = max(scene.shot_start.clock, scene.now.clock - LIFETIME)
        self._scene, self.all = scene, [blank for blank in blanks if blank.read_at.clock >= oldest]
        quads = np.reshape([blank.region.quad for blank in self.all], (-1, 4, 2))
        self.quads = transformed(quads, scene.pose) if self.all else quads
        self._boxes = xyxy_of(self.quads)

    def at(self, region: Region) -> list[tuple[Blank, np.ndarray]]:
        """Each with its quad in this frame."""
        near = ((self.all[index], self.quads[index]) for index in touching(xyxy_of(region.quad), self._boxes))
        return [(b, quad) for b, quad in near if b.region.kind == region.kind and iou(region.quad, quad) > SAME_PLACE]

    def plus(self, regions: Sequence[Region], pyramid: Pyramid) -> tuple[Blank, ...]:
        """A new reading of a place replaces the old."""
        now, to_shot, new, replaced = self._scene.now, np.linalg.inv(self._scene.pose), [], set()
        for region in regions:
            same = [blank for blank, _ in self.at(region)]
            replaced |= {blank.region for blank in same}
            since = min((blank.since for blank in same), default=now)
            new.append(
                Blank(replace(region, quad=transformed(region.quad, to_shot)), Template(pyramid, region), since, now)
            )
        return (*(blank for blank in self.all if blank.region not in replaced), *new)
