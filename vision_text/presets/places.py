"""A field's place: one line that is read without the locator, by a tracker of its own."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from vision_text.core.crops import window
from vision_text.core.errors import PlaceError
from vision_text.core.frame import Frame
from vision_text.core.geometry import cover, grown, quad_of_xyxy
from vision_text.core.pyramid import Pyramid
from vision_text.core.result import Detection, Event, Readings, Region
from vision_text.fields.guidance import Guidance
from vision_text.fields.lines import lines_at
from vision_text.presets.common import Placed, placed
from vision_text.reading.text.looks import legibility
from vision_text.reading.text.recognition import TextReading
from vision_text.tracking import schedule, tracker
from vision_text.tracking.landmarks import Landmarks
from vision_text.tracking.memory import Memory
from vision_text.tracking.rest import Rest, rested
from vision_text.tracking.search import is_searched

SHAKE = 56  # pixels by which a place is followed, or its height if that is more
SCORE = 0.9  # of a place's line, which no locator has vouched for
LEGIBLE = 1.0
LINE_MARGIN = 0.1


class Watch(NamedTuple):
    """What one frame hands to the next about a place."""

    memory: Memory = Memory()
    landmarks: Landmarks | None = None
    shown: Sequence[Detection] = ()
    rest: Rest | None = None


@dataclass(frozen=True, eq=False)
class Place:
    """Only a window around it is ever looked at, and all but `reported` is in that window's pixels."""

    name: str
    at: Sequence[int]
    reading: TextReading
    guidance: Guidance

    @cached_property
    def in_frame(self) -> np.ndarray:
        x, y, width, height = self.at
        return quad_of_xyxy(x, y, x + width, y + height)

    @cached_property
    def _window(self) -> tuple[range, range]:
        """Beyond each end, the tracker wants a line's height of ground."""
        x, y, width, height = self.at
        reach = max(SHAKE, height)
        return range(x - reach - height // 2, x + width + reach + height // 2), range(y - reach, y + height + reach)

    @cached_property
    def _origin(self) -> np.ndarray:
        return np.array([side.start for side in self._window], np.float32)

    def still(self, frame: Frame) -> list[Detection]:
        pyramid = self._pyramid(frame)
        readings = self._read(pyramid, self._regions(frame, pyramid, None))
        return self.reported([found for lines in readings.values() for found in lines])

    def followed(self, frame: Frame, watch: Watch, last_id: int) -> tuple[list[Event], Watch]:
        past, (x, y, width, height) = watch.memory._replace(last_id=last_id), self.at
        own = frame.image[y : y + height, x : x + width]
        if watch.rest and watch.rest.goes_on(own, past):
            return [], watch._replace(memory=rested(past, frame))
        pyramid, home = self._pyramid(frame), self.in_frame - self._origin
        tracks, search, scene = tracker.follow(frame, pyramid, past)
        regions, landmarks = [], watch.landmarks
        if is_searched([home, *(track.quad for track in tracks)], search, scene):
            landmarks = landmarks or Landmarks.around(pyramid, home)
            regions = self._regions(frame, pyramid, landmarks and landmarks.shift(pyramid))
        readings = self._read(pyramid, schedule.to_read(regions, tracks, pyramid, scene, past))
        found, events, present = tracker.vote(readings, tracks, pyramid, scene, past)
        is_within = all(cover(track.quad, home) > 0.9 for track in present.tracks)
        rest = Rest.begun(own, present) if is_within else None
        return self.reported(events), Watch(present, landmarks, self.reported(found), rest)

    def reported(self, found: list[Placed]) -> list[Placed]:
        return [replace(each, place=self.name) for each in placed(self._origin.tolist(), LINE_MARGIN, found)]

    def _pyramid(self, frame: Frame) -> Pyramid:
        x, y, width, height = self.at
        if x + width > frame.size[0] or y + height > frame.size[1]:
            place, size = ",".join(map(str, self.at)), "x".join(map(str, frame.size))
            fault = f"the place {place} of the field {self.name!r} reaches outside its {size} pixels"
            raise PlaceError(f"{frame.source or 'the frame'}: {fault}")
        return Pyramid(np.ascontiguousarray(window(frame.image, *self._window)))

    def _regions(self, frame: Frame, pyramid: Pyramid, shift: np.ndarray | None) -> list[Region]:
        """The most legible line where the scene has taken the place, or else where it was, as a caption stays there."""
        home, best = self.in_frame - self._origin, (-1.0, False, Region("text", self.in_frame))
        in_view = quad_of_xyxy(0, 0, *frame.size) - self._origin
        for place in [home] if shift is None else [home + shift, home]:
            whole = grown(place, *[-min(self.at[2:]) / 8] * 2)
            for line in lines_at(pyramid, place) or [whole]:
                region = Region("text", line, SCORE, oriented=True)
                is_cut = place is not home and cover(grown(line, 2, 2), in_view) < 0.999
                best = max(best, (legibility(self.reading, pyramid, region), is_cut, region), key=lambda each: each[0])
            if best[0] >= LEGIBLE:
                break
        return [] if best[1] else [best[2]]

    def _read(self, pyramid: Pyramid, regions: list[Region]) -> Readings:
        return self.guidance(pyramid, self.reading(pyramid, regions)) if regions else {}
