"""Finds the tracks at a place."""

from collections.abc import Iterable

import numpy as np

from vision_text.core.geometry import shared_area, touching, xyxy_of
from vision_text.tracking.track import Track

OVERLAP, MOSTLY = 0.4, 0.65  # the shares of a quad from which it is at another's place, and lies on it
SAME_BOX = 0.55  # the intersection over union of two boxes around one thing


class Places:
    def __init__(self, tracks: Iterable[Track]) -> None:
        self._tracks = list(tracks)
        self._boxes = xyxy_of(np.reshape([track.quad for track in self._tracks], (-1, 4, 2)))

    def at(self, quad: np.ndarray, kind: str) -> dict[Track, float]:
        """The tracks of a kind that overlap the quad, each with the area that they share."""
        near = (self._tracks[index] for index in touching(xyxy_of(quad), self._boxes))
        return {track: shared for track in near if track.kind == kind and (shared := shared_area(quad, track.quad))}
