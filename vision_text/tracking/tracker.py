"""The stages that keep tracks. They have no state: what one frame hands to the next is a value, `Memory`."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from vision_text.core.frame import Frame
from vision_text.core.geometry import area, cover, iou, is_on_code, quad_of_xyxy
from vision_text.core.pyramid import Pyramid
from vision_text.core.result import Detection, Event, Readings, Region
from vision_text.tracking.association import OVERLAP, Sighting, associated
from vision_text.tracking.clock import Moment
from vision_text.tracking.evidence import Evidence
from vision_text.tracking.following import followed
from vision_text.tracking.ledger import Ledger
from vision_text.tracking.motion import Motion, centre
from vision_text.tracking.occlusion import foreign
from vision_text.tracking.places import Places
from vision_text.tracking.scene import Scene
from vision_text.tracking.schedule import search_mask
from vision_text.tracking.states import PATIENCE, Signal, State
from vision_text.tracking.track import Track


class Memory(NamedTuple):
    scene: Scene | None = None
    tracks: tuple[Track, ...] = ()
    last_id: int = 0


def follow(frame: Frame, pyramid: Pyramid, past: Memory) -> tuple[list[Track], np.ndarray | None, Scene]:
    """Moves the tracks to this frame, and says where to search. None outlives a change of the frame's size."""
    scene = past.scene.next(frame, pyramid) if past.scene else Scene.first(Moment(frame.time), pyramid)
    tracks = followed(list(past.tracks), pyramid, scene) if past.scene and past.scene.size == scene.size else []
    return tracks, search_mask(tracks, scene), scene


def vote(
    readings: Readings, tracks: list[Track], pyramid: Pyramid, scene: Scene, past: Memory
) -> tuple[list[Detection], list[Event], Memory]:
    """Joins this frame's readings to the tracks. A track of the past that is not among them has left."""
    ledger = Ledger(scene.now, past.last_id)
    evidence, ids = Evidence(pyramid, scene, ledger), {track.id for track in tracks}
    for track in past.tracks:
        if track.id and track.id not in ids:
            ledger.end(track)
    sightings = [Sighting(region, reading) for region, found in readings.items() for reading in found]
    empty = [region for region, found in readings.items() if not found]
    found, new = associated(tracks, sightings, scene.now)
    places = Places(tracks)
    tried = {t for region in empty for t in places.at(region.quad, region.kind) if iou(region.quad, t.quad) > 0.5}

    updated = []
    for track in (track for track in tracks if track.reading):
        own = found.get(track, [])
        if own and (read := evidence.read(track, own[0])):
            updated.append(read)
            own = [each for each in own[1:] if cover(each.reading.quad, read.quad) < OVERLAP]
        elif own and track.state is not State.COVERED:  # another thing has taken its place
            ledger.end(track)
        else:
            updated.append(evidence.unread(track, track in tried))
        new += own
    updated += [evidence.started(sighting, _likely_motion(sighting, updated)) for sighting in new]

    fresh = Places(track for track in updated if track.reading and track.anchored == scene.now)
    alive = []
    for track in updated:
        if _is_absorbed(track, fresh, scene.now):
            ledger.signal(track, Signal.END)
        elif _has_left(track, scene):
            ledger.end(track)
        else:
            alive.append(ledger.announce(track))
    alive += _blanks([track for track in tracks if not track.reading], empty, alive, evidence)
    shown = [track.shown for track in alive if track.shown]
    return shown, ledger.events, Memory(scene, tuple(alive), ledger.last_id)


def closing_events(memory: Memory) -> list[Event]:
    """Ends the tracks at the end of the last frame."""
    if memory.scene is None:
        return []
    last = memory.scene.now
    ledger = Ledger(last._replace(time=last.time + (last.step if last.number else 0)), memory.last_id)
    for track in memory.tracks:
        ledger.end(track)
    return ledger.events


def _likely_motion(sighting: Sighting, tracks: list[Track]) -> Motion:
    """A first guess is that it moves as its nearest neighbour does, which tells twins on a fast belt apart."""
    known = (track for track in tracks if track.motion.is_known and not track.unseen)
    nearest = min(known, key=lambda track: abs(centre(track.quad) - centre(sighting.reading.quad)), default=None)
    return replace(nearest.motion, is_known=False) if nearest else Motion()


def _is_absorbed(track: Track, fresh: Places, now: Moment) -> bool:
    """Whether it has turned out to be a part of a line or a code that was just read."""
    if track.reading is None or track.anchored == now:
        return False
    is_scrap = track.told is None and (track.reading.partial or len(track.text) < 3)
    wholes = (whole for whole, shared in fresh.at(track.quad, track.kind).items() if shared > 0.6 * area(track.quad))
    if any(is_scrap or foreign(track.text, whole.text) <= len(track.text) / 3 for whole in wholes):
        return True
    codes = fresh.at(track.quad, "code") if track.kind == "text" and is_scrap else {}
    return any(code.text and is_on_code(track.quad, code.quad) for code in codes)


def _has_left(track: Track, scene: Scene) -> bool:
    if track.unseen is None:
        return False
    is_waiting = track.state is State.TENTATIVE and bool(track.ground and track.ground.is_abutted)  # to be uncovered
    patience = PATIENCE[State.COVERED if is_waiting and scene.shot_start.number < track.unseen.number else track.state]
    return scene.now.since(track.unseen) >= patience or not cover(track.quad, quad_of_xyxy(0, 0, *scene.size))


def _blanks(old: list[Track], empty: list[Region], tracks: list[Track], evidence: Evidence) -> list[Track]:
    """The places that were read in vain. A new reading of one replaces it."""
    now = evidence.now
    kept = [t for t in old if not evidence.scene.is_cut and now.since(t.read_at) < PATIENCE[State.BLANK]]
    blanks, others, new = Places(kept), Places(track for track in tracks if not track.unseen), []
    for region in empty:
        if sum(others.at(region.quad, region.kind).values()) < OVERLAP * area(region.quad):
            same = [t for t in blanks.at(region.quad, region.kind) if iou(region.quad, t.quad) > 0.3]
            kept = [track for track in kept if track not in same]
            new.append(evidence.blank(region, min((track.steady for track in same), default=now)))
    return kept + new
