"""The three stages that keep tracks: `follow`, `match` and `vote`.

A track whose pixels change is doubted, and is not read again. What stands in its place starts a new track, and
that one's reading decides: the old track goes on, has changed, or has left.
"""

from collections import deque
from collections.abc import Iterable
from dataclasses import replace
from itertools import count

import numpy as np

from vision_text.core.formats import LINEAR
from vision_text.core.frame import Frame
from vision_text.core.geometry import area, cover, grown, quad_of_xyxy, shared_area, sides, transformed
from vision_text.core.pyramid import Pyramid
from vision_text.core.result import Detection, Event, EventType, Readings, Region
from vision_text.tracking.scene import Scene
from vision_text.tracking.template import ALIKE, Template
from vision_text.tracking.track import JUMP, Track, content

SEARCH_EVERY = 3  # frames between searches of what has changed
SWEEP_EVERY = 24  # and of the whole frame, for what was missed; four times as many in a still scene
MEMORY = 15  # frames for which a doubted track can come back
RETRIED_AT = (1, 2, 4, 8)  # the frames of a doubt on which its place is searched and read
READS = 4  # for each frame, unless more is needed to be through with new tracks in three frames
SURE = 0.9  # a reading that needs no second one


class Tracker:
    def __init__(self) -> None:
        self._ids = count(1)
        self._tracks: list[Track] = []
        self._scene: Scene | None = None
        self._history: deque[tuple[float, Pyramid, np.ndarray]] = deque(maxlen=SEARCH_EVERY + 2)
        self._pending: dict[Region, Track] = {}
        self._events: list[Event] = []
        self._unsearched = self._unswept = 0
        self._stirred = self._is_first = False

    def follow(self, frame: Frame, pyramid: Pyramid) -> tuple[list[Track], np.ndarray | None]:
        """Moves the tracks to this frame. Also gives a coarse mask of where to search, or None for everywhere."""
        self._is_first = self._scene is None or self._scene.size != pyramid.size
        if self._scene is None or self._is_first:
            self._end(self._tracks, frame.time)
            self._scene, motion = Scene(pyramid), None
        else:
            motion = self._scene.follow(pyramid)
        if motion is None:
            self._history.clear()
        self._history.append((frame.time, pyramid, np.eye(3) if motion is None else motion))
        for track in self._tracks:
            self._move(track, frame.time)
        patience = 0 if motion is None else MEMORY
        self._end([t for t in self._tracks if t.frames_doubted > (patience if t.shown else 0)], frame.time)
        return self._tracks, self._search(self._scene, everywhere=motion is None)

    def _move(self, track: Track, time: float) -> None:
        _, pyramid, motion = self._history[-1]
        with_camera = transformed(track.quad, motion)
        expected = with_camera + track.velocity
        sighting = track.template.look(pyramid, expected)
        if sighting.change > track.sighting.change + JUMP / 2 or sighting.likeness < ALIKE:
            sighting = min(sighting, track.template.search(pyramid, track.quad), key=lambda seen: seen.change)
        if cover(sighting.quad, quad_of_xyxy(0, 0, *pyramid.size)) < 0.5:
            sighting = sighting._replace(likeness=0.0)
        was_lost = track.lost
        track.see(sighting, expected, time)
        if not (track.lost or was_lost):
            track.velocity = 0.3 * track.velocity + 0.7 * (track.quad - with_camera).mean(axis=0)

    def _search(self, scene: Scene, everywhere: bool) -> np.ndarray | None:
        self._unsearched, self._unswept = self._unsearched + 1, self._unswept + 1
        if everywhere or self._unswept >= SWEEP_EVERY * (1 if self._stirred else 4):
            # A new scene gets its second look early.
            self._unsearched, self._unswept, self._stirred = 0, SWEEP_EVERY * 3 // 4 * everywhere, False
            scene.mark_searched()
            return None
        mask = scene.blank_mask()
        if self._unsearched >= SEARCH_EVERY:
            watched = [track.quad for track in self._tracks if track.shown and not track.frames_doubted]
            mask, self._unsearched = scene.changed(watched), 0
            if mask.any():  # otherwise a slow fade adds up until it is noticed
                self._stirred = True
                scene.mark_searched()
        for track in self._tracks:
            if track.frames_doubted in RETRIED_AT:
                scene.add_to(mask, grown(track.quad, *[min(sides(track.quad)) / 2] * 2))
        return mask

    def match(self, regions: list[Region], tracks: list[Track]) -> tuple[list[Region], int]:
        """The regions to read now, and how many more must wait."""
        sweeps = [region for region in regions if region.score == 0]  # the whole frame, for a code reader
        extended: dict[Track, Region] = {}
        for region in (region for region in regions if region.score > 0):
            sound = [track for track in self._at(region.kind, region.quad, 0) if not track.frames_doubted]
            known = sum(shared_area(region.quad, track.quad) for track in sound)
            best = max(sound, key=lambda track: shared_area(region.quad, track.quad), default=None)
            if best is None or known < (0.3 if region.kind == "text" else 0.4) * area(region.quad):
                self._start(region)
            elif not best.shown or (len(sound) == 1 and _reaches_further(region, best)):
                extended[best] = region
        for track in [track for track in tracks if track.frames_doubted in RETRIED_AT and not track.lost]:
            if all(other.frames_doubted for other in self._at(track.region.kind, track.quad)):
                self._start(track.region)

        sound = [track for track in tracks if not track.frames_doubted]
        new = sorted(
            (track for track in sound if not track.reads), key=lambda track: (track.since, -track.region.score)
        )
        due = [t for t in sound if t.reads and (t.is_due or (t in extended and t.shown and t.frames_unread >= 4))]
        due.sort(key=lambda track: (track.shown is not None or not track.ballots, -track.frames_unread))
        overdue = sum(track.frames_unread >= 2 for track in new)
        budget = len(new) if self._is_first else max(READS, -(-len(new) // 3), overdue)
        self._pending = {extended.get(track, track.region): track for track in (new + due)[:budget]}
        return [*self._pending, *sweeps], max(0, len(new) - budget)

    def _at(self, kind: str, quad: np.ndarray, share: float = 0.4) -> list[Track]:
        """The tracks that have more than this share of the smaller quad in common with it."""
        alike = (track for track in self._tracks if track.region.kind == kind)
        return [t for t in alike if shared_area(quad, t.quad) > share * min(area(quad), area(t.quad))]

    def _start(self, region: Region) -> Track:
        """A new track, dated to the first of the recent frames that shows it."""
        *earlier, (since, pyramid, motion) = self._history
        template, quad = Template(pyramid, region.quad, region.kind == "text"), region.quad
        for time, pyramid, earlier_motion in reversed(earlier):
            sighting = template.look(pyramid, transformed(quad, np.linalg.inv(motion)))
            if sighting.likeness < ALIKE or sighting.change > JUMP:
                sighting = template.search(pyramid, quad)
            if sighting.likeness < ALIKE or sighting.change > JUMP:
                break
            since, quad, motion = time, sighting.quad, earlier_motion
        self._tracks.append(Track(region, template, since))
        return self._tracks[-1]

    def vote(self, readings: Readings) -> tuple[list[Detection], list[Event]]:
        for region, found in readings.items():
            if track := self._pending.get(region):
                track.reads, track.frames_unread = track.reads + 1, 0
                if track.shown is None and not found:
                    track.anchor(region, Template(self._history[-1][1], region.quad, region.kind == "text"))
            for reading in found:
                if track is None or track not in self._tracks or len(found) > 1 or not _overlap(reading, track):
                    sound = (other for other in self._at(reading.kind, reading.quad) if not other.frames_doubted)
                    owner = next(sound, None) or self._start(replace(region, quad=reading.quad, score=1.0))
                else:
                    owner = track
                self._count(owner, region, reading)
        events, self._events = self._events, []
        return [replace(t.shown, quad=t.quad, track=t.id) for t in self._tracks if t.shown and t.visible], events

    def _count(self, track: Track, region: Region, reading: Detection) -> None:
        time, pyramid, _ = self._history[-1]
        # What the frame's edge cuts short must not outvote the whole.
        is_whole = cover(grown(reading.quad, sides(reading.quad)[1] / 3, 0), quad_of_xyxy(0, 0, *pyramid.size)) > 0.999
        track.vote(reading, 1 if is_whole else 0.2)
        winner = track.winner()
        if content(winner) == content(reading):
            placed = replace(region, quad=reading.quad, oriented=True, score=track.region.score)
            track.anchor(placed, Template(pyramid, reading.quad, reading.kind == "text"))
        if track.shown is None:
            self._announce(track, winner)
        else:
            if content(winner) != content(track.shown):
                self._tell("changed", track.id, winner, time)
            track.shown = winner

    def _announce(self, track: Track, reading: Detection) -> None:
        """Shows a new track once enough readings agree, as the heir of a doubted one if it has taken its place."""
        others = [other for other in self._at(reading.kind, track.quad) if other.shown and other is not track]
        same = next((other for other in others if other.shown and content(other.shown) == content(reading)), None)
        doubted = [other for other in others if other.doubted_since is not None]
        if same is None and (rival := next((o for o in others if o not in doubted and _is_same_line(o, track)), None)):
            self._tracks.remove(track)
            self._count(rival, track.region, reading)
            return
        if same is None and len(track.votes(reading)) < self._agreement_needed(reading, doubted):
            return
        heir_of = same or next(
            (t for t in doubted if t.doubted_since is not None and track.since <= t.doubted_since), None
        )
        self._end([other for other in doubted if other is not heir_of], track.since)
        track.shown = reading
        if heir_of is None:
            track.id = next(self._ids)
            self._tell("appeared", track.id, reading, track.since)
            return
        self._tracks.remove(heir_of)
        track.id = heir_of.id
        if same:
            track.ballots.extendleft(list(same.ballots)[-3:])
            track.velocity, track.reads = same.velocity, same.reads
        else:
            self._tell("changed", track.id, reading, heir_of.doubted_since or track.since)

    def _agreement_needed(self, reading: Detection, replaced: list[Track]) -> float:
        before = max((len(track.shown.text or "") for track in replaced if track.shown), default=0)
        if reading.format in LINEAR:
            return 2
        if reading.text is None:
            return np.inf if before else 1 if self._is_first else 2
        if reading.kind == "code" or self._is_first:
            return 1
        if any(_is_part(reading.text, track.shown.text or "") for track in replaced if track.shown):
            return 4  # more often something passes in front than a line loses letters
        return 1 if reading.confidence >= SURE and len(reading.text) > (0 if before else 2) else 2

    def _tell(self, what: EventType, track: int, reading: Detection, since: float) -> None:
        self._events.append(Event(what, track, reading.kind, reading.text, since))

    def _end(self, tracks: Iterable[Track], time: float) -> None:
        for track in list(tracks):
            self._tracks.remove(track)
            if track.shown:
                self._tell("left", track.id, track.shown, time if track.doubted_since is None else track.doubted_since)

    def flush(self) -> list[Event]:
        """Ends the open tracks at the end of the last frame. The next frame starts afresh."""
        if self._history:
            times = [time for time, _, _ in self._history]
            self._end(self._tracks, times[-1] + (times[-1] - times[-2] if len(times) > 1 else 0))
        self._scene, self._ids = None, count(1)
        self._history.clear()
        events, self._events = self._events, []
        return events


def _reaches_further(region: Region, track: Track) -> bool:
    length, height = sides(track.quad)
    return region.kind == "text" and sides(region.quad)[0] > length + 0.7 * height


def _is_same_line(one: Track, other: Track) -> bool:
    return 0.5 < sides(one.quad)[1] / sides(other.quad)[1] < 2


def _overlap(reading: Detection, track: Track) -> bool:
    return track.shown is None or cover(reading.quad, track.quad) > 0.3


def _is_part(text: str, whole: str) -> bool:
    remaining = iter(whole)
    return all(character in remaining for character in text)
