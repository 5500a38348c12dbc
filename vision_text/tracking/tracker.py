"""The three stages that keep tracks: `follow`, `match` and `vote`."""

from collections import deque
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from vision_text.core.frame import Frame
from vision_text.core.geometry import area, cover, grown, iou, is_on_code, quad_of_xyxy, shared_area, sides, transformed
from vision_text.core.pyramid import Pyramid
from vision_text.core.result import Detection, Event, Readings, Region
from vision_text.tracking.roster import Roster
from vision_text.tracking.scene import SEARCH_EVERY, Scene
from vision_text.tracking.template import ALIKE, Template
from vision_text.tracking.track import JUMP, Track

MEMORY, MEMORY_AFTER_CUT = 15, 4  # frames for which a doubted track can come back
BLANK_MEMORY = 100  # and for which a place is remembered to hold nothing readable
RETRIED_AT = (1, 2, 4, 8)  # the frames of a doubt on which its place is searched and read
READS = 4  # for each frame, unless more is needed to be through with new tracks in three frames


class Moment(NamedTuple):
    time: float
    pyramid: Pyramid
    motion: np.ndarray  # of the camera, from the frame before


class Tracker:
    def __init__(self) -> None:
        self._roster = Roster()
        self._scene: Scene | None = None
        self._history: deque[Moment] = deque(maxlen=SEARCH_EVERY + 1)
        self._pending: dict[Region, Track] = {}

    def follow(self, frame: Frame, pyramid: Pyramid) -> tuple[list[Track], np.ndarray | None]:
        """Moves the tracks to this frame. Also gives a coarse mask of where to search, or None for everywhere."""
        roster, tracks = self._roster, self._roster.tracks
        roster.is_first_frame = self._scene is None or self._scene.size != pyramid.size
        if self._scene is None or roster.is_first_frame:
            roster.end(tracks, frame.time)
            self._scene, motion = Scene(pyramid), None
        else:
            motion = self._scene.follow(pyramid)
        if is_cut := motion is None:
            self._history.clear()
        self._history.append(Moment(frame.time, pyramid, np.eye(3) if motion is None else motion))
        for track in tracks:
            self._move(track)
            if is_cut and track.frames_doubted:  # unless something has only passed the lens, it is gone
                track.frames_doubted = max(track.frames_doubted, MEMORY - MEMORY_AFTER_CUT)
        roster.end([track for track in tracks if _has_expired(track, is_cut)], frame.time)
        watched = [track.quad for track in tracks if track.shown and not track.frames_doubted]
        doubted = [grown(t.quad, *[min(sides(t.quad)) / 2] * 2) for t in tracks if t.frames_doubted in RETRIED_AT]
        return tracks, self._scene.search(watched, doubted, is_cut)

    def _move(self, track: Track) -> None:
        time, pyramid, motion = self._history[-1]
        with_camera = transformed(track.quad, motion)
        if track.is_blank:  # only worth a look when it is located again
            track.region, track.frames_unread = replace(track.region, quad=with_camera), track.frames_unread + 1
            return
        expected, was_lost = with_camera + track.velocity, track.lost
        sighting = track.template.look(pyramid, expected)
        if sighting.change > track.sighting.change + JUMP / 2 or sighting.likeness < ALIKE:
            sighting = min(sighting, track.template.search(pyramid, expected), key=lambda seen: seen.change)
        if cover(sighting.quad, quad_of_xyxy(0, 0, *pyramid.size)) < 0.5:
            sighting = sighting._replace(likeness=0.0)
        track.see(sighting, expected, time)
        if track.lost:
            track.velocity *= 0.8
        elif not was_lost:
            track.velocity = 0.3 * track.velocity + 0.7 * (track.quad - with_camera).mean(axis=0)

    def match(self, regions: list[Region], tracks: list[Track]) -> tuple[list[Region], int]:
        """The regions to read now, and how many more must wait."""
        located = {track: region for region in regions if (track := self._to_read_at(region))}
        for track in [track for track in tracks if track.frames_doubted in RETRIED_AT and not track.lost]:
            if all(other.frames_doubted or other.is_blank for other in self._roster.at(track.region.kind, track.quad)):
                self._start(track.region)
        sound = [track for track in tracks if not track.frames_doubted]
        new = sorted((t for t in sound if not t.reads), key=lambda track: (track.since, -track.region.score))
        due = [track for track in sound if track.reads and (track in located or (track.is_due and not track.is_blank))]
        due.sort(key=lambda track: (track.is_blank, track.shown is not None, -track.frames_unread))
        overdue = sum(track.frames_unread >= 2 for track in new)
        budget = len(new) if self._roster.is_first_frame else max(READS, -(-len(new) // 3), overdue)
        self._pending = {located.get(track, track.region): track for track in (new + due)[:budget]}
        return list(self._pending), max(0, len(new) - budget)

    def _to_read_at(self, region: Region) -> Track | None:
        """Starts a track for a new region. Gives the old track that should be read with this region, if any."""
        codes = self._roster.at("code", region.quad) if region.kind == "text" else []
        if any(code.visible and is_on_code(region.quad, code.quad) for code in codes):
            return None
        near = [track for track in self._roster.at(region.kind, region.quad, 0) if not track.frames_doubted]
        known = {track: shared_area(region.quad, track.quad) for track in near if not track.is_blank}
        if sum(known.values()) > 0.35 * area(region.quad):
            track = max(known, key=known.__getitem__)
            if region.kind == "text" and len(known) == 1 and track.reads:
                # A fresh box may hold more of the line, and its reading does not repeat the old box's mistakes.
                is_longer = track.is_outgrown_by(region.quad)
                is_wanted = is_longer or (not track.is_settled and iou(region.quad, track.quad) > 0.6)
                return track if is_wanted and track.frames_unread >= min(2 * track.reads, 24) else None
            return track if track.shown and track.shown.text is None and track.is_due else None
        if blank := next((track for track in near if track.is_blank and iou(region.quad, track.quad) > 0.3), None):
            blank.sighting = blank.template.look(self._history[-1].pyramid, blank.quad)
            if blank.sighting.change < JUMP and area(region.quad) < 1.5 * area(blank.quad):
                return blank if blank.is_due else None
            self._roster.tracks.remove(blank)
        self._start(region)
        return None

    def _start(self, region: Region) -> Track:
        """A new track, dated to the first of the recent frames that shows it."""
        *earlier, (since, pyramid, motion) = self._history
        template, quad = Template(pyramid, region), region.quad
        for moment in reversed(earlier):
            sighting = template.look(moment.pyramid, transformed(quad, np.linalg.inv(motion)))
            if sighting.change > JUMP:
                sighting = template.search(moment.pyramid, quad)
            if sighting.likeness < ALIKE or sighting.change > JUMP:
                break
            since, quad, motion = moment.time, sighting.quad, moment.motion
        self._roster.tracks.append(Track(region, template, since))
        return self._roster.tracks[-1]

    def vote(self, readings: Readings) -> tuple[list[Detection], list[Event]]:
        roster, (time, pyramid, _) = self._roster, self._history[-1]
        for region, found in readings.items():
            if track := self._pending.get(region):
                track.reads, track.frames_unread = track.reads + 1, 0
                if track.shown is None and not found and track.reads > 1:
                    track.anchor(region, Template(pyramid, region))
            for reading in found:
                is_its_own = track in roster.tracks and len(found) == 1 and cover(reading.quad, region.quad) > 0.2
                owner = track if track and is_its_own else self._owner(replace(region, quad=reading.quad, score=1.0))
                roster.count(owner, region, reading, pyramid, time)
        shown = [replace(t.shown, quad=t.quad, track=t.id) for t in roster.tracks if t.shown and t.visible]
        return shown, roster.take_events()

    def _owner(self, region: Region) -> Track:
        """For a code that was decoded in a crop of its neighbour, or in the whole frame."""
        near = self._roster.at(region.kind, region.quad)
        track = next((t for t in near if not t.frames_doubted and not t.is_blank), None) or self._start(region)
        track.reads = max(track.reads, 1)
        return track

    def flush(self) -> list[Event]:
        """Ends the open tracks at the end of the last frame. The next frame starts afresh."""
        roster, times = self._roster, [moment.time for moment in self._history]
        if times:
            roster.end(roster.tracks, times[-1] + (times[-1] - times[-2] if len(times) > 1 else 0))
        self._roster, self._scene = Roster(), None
        self._history.clear()
        return roster.take_events()


def _has_expired(track: Track, is_cut: bool) -> bool:
    if track.is_blank:
        return is_cut or track.frames_unread > BLANK_MEMORY
    return track.frames_doubted > (MEMORY if track.shown else 0)
