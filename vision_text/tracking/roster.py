"""The open tracks, what their readings make of them, and the events that follow.

A track whose pixels change is doubted, and is not read again. What stands in its place starts a new track, and
that one's reading decides: the old track goes on, has changed, or has left.
"""

import math
from collections.abc import Iterable
from dataclasses import replace
from itertools import count

import numpy as np

from vision_text.core.formats import LINEAR
from vision_text.core.geometry import area, cover, grown, quad_of_xyxy, shared_area, sides, touching, xyxy_of
from vision_text.core.pyramid import Pyramid
from vision_text.core.result import Detection, Event, EventType, Region
from vision_text.tracking.template import Template
from vision_text.tracking.track import Track, content

SURE, SURE_TO_REPLACE = 0.9, 0.96  # a reading that needs no second one


class Roster:
    def __init__(self) -> None:
        self.tracks: list[Track] = []
        self.is_first_frame = True  # it is read like a picture, so one reading is enough
        self._ids = count(1)
        self._events: list[Event] = []

    def at(self, kind: str, quad: np.ndarray, share: float = 0.4) -> list[Track]:
        """The tracks that have more than this share of the smaller quad in common with it."""
        boxes = xyxy_of(np.reshape([track.quad for track in self.tracks], (-1, 4, 2)))
        near = (self.tracks[index] for index in touching(xyxy_of(quad), boxes))
        alike = (track for track in near if track.region.kind == kind)
        return [track for track in alike if shared_area(quad, track.quad) > share * min(area(quad), area(track.quad))]

    def count(self, track: Track, region: Region, reading: Detection, pyramid: Pyramid, time: float) -> None:
        # What the frame's edge cuts short must not outvote the whole.
        frame, height = quad_of_xyxy(0, 0, *pyramid.size), sides(reading.quad)[1]
        track.vote(reading, 1 if cover(grown(reading.quad, height / 3, 0), frame) > 0.999 else 0.2)
        winner = track.winner()
        if content(winner) == content(reading):
            # A longer box around the same text has only taken in an edge.
            is_padded = track.shown and content(track.shown) == content(reading) and track.is_outgrown_by(reading.quad)
            placed = replace(
                track.region if is_padded else replace(region, quad=reading.quad),
                oriented=True,
                score=track.region.score,
            )
            track.anchor(placed, Template(pyramid, placed))
        if track.shown is not None:
            if content(winner) != content(track.shown):
                self._tell("changed", track.id, winner, time)
            track.shown = winner
            return
        others = [other for other in self.at(winner.kind, track.quad) if other.shown]
        if known := next((other for other in others if not other.frames_doubted and _is_alike(other, track)), None):
            self.tracks.remove(track)
            self.count(known, region, reading, pyramid, time)
        elif not (others and winner.kind == "text" and _is_leaving(reading, others, frame)):
            self._announce(track, winner, [other for other in others if other.frames_doubted])

    def _announce(self, track: Track, reading: Detection, replaced: list[Track]) -> None:
        """Shows a new track once enough readings agree, as the heir of a doubted one where it is that."""
        doubted = (other for other in (*replaced, *self.tracks) if other.frames_doubted and other.shown)
        same = next((other for other in doubted if other.shown and content(other.shown) == content(reading)), None)
        if same is None and len(track.votes(reading)) < self._agreement_needed(reading, replaced):
            return
        heir_of = same or next((other for other in replaced if other.is_succeeded_by(track)), None)
        self.end([other for other in replaced if other is not heir_of], track.since)
        track.shown, track.id = reading, heir_of.id if heir_of else next(self._ids)
        if heir_of is None:
            self._tell("appeared", track.id, reading, track.since)
            return
        self.tracks.remove(heir_of)
        if same:
            track.inherit(same)
        else:
            self._tell("changed", track.id, reading, heir_of.doubted_since)

    def _agreement_needed(self, reading: Detection, replaced: list[Track]) -> float:
        before = [track.shown.text for track in replaced if track.shown and track.shown.text]
        if reading.format in LINEAR:
            return 2
        if reading.text is None:
            return math.inf if before else 1 if self.is_first_frame else 2
        if reading.kind == "code" or self.is_first_frame:
            return 1
        if any(_is_part(reading.text, whole) for whole in before):
            return 4  # more often something passes in front than a line loses letters
        is_sure = (
            reading.confidence >= SURE_TO_REPLACE if before else reading.confidence >= SURE and len(reading.text) > 2
        )
        return 1 if is_sure else 2

    def end(self, tracks: Iterable[Track], time: float) -> None:
        for track in list(tracks):
            self.tracks.remove(track)
            if track.shown:
                self._tell("left", track.id, track.shown, track.doubted_since if track.frames_doubted else time)

    def _tell(self, what: EventType, track: int, reading: Detection, since: float) -> None:
        self._events.append(Event(what, track, reading.kind, reading.text, since))

    def take_events(self) -> list[Event]:
        events, self._events = self._events, []
        return events


def _is_alike(one: Track, other: Track) -> bool:
    return 0.5 < sides(one.quad)[1] / sides(other.quad)[1] < 2 or one.region.kind == "code"


def _is_leaving(line: Detection, before: list[Track], frame: np.ndarray) -> bool:
    """Whether it is only what is left of a known line that sticks out of the frame."""
    inset = -sides(line.quad)[1] / 5
    is_new = all(track.shown and track.shown.text != line.text for track in before)
    return is_new and cover(grown(line.quad, inset, inset), frame) < 0.999


def _is_part(text: str, whole: str) -> bool:
    remaining = iter(whole)
    return all(character in remaining for character in text)
