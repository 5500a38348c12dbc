"""The stages that keep tracks. They have no state: what one frame hands to the next is a value, `Memory`."""

from dataclasses import replace

import numpy as np

from vision_text.core.frame import Frame
from vision_text.core.geometry import area, in_frame, iou
from vision_text.core.pyramid import Pyramid
from vision_text.core.result import Detection, Event, Readings, Region
from vision_text.tracking.association import Sighting, associated
from vision_text.tracking.blanks import Blanks
from vision_text.tracking.clock import Moment
from vision_text.tracking.following import followed
from vision_text.tracking.ledger import Ledger
from vision_text.tracking.memory import Memory
from vision_text.tracking.motion import Motion, centre
from vision_text.tracking.pieces import is_absorbed, is_part_of, is_repeat, may_go_on
from vision_text.tracking.places import OVERLAP, SAME_BOX, Places
from vision_text.tracking.scene import Scene
from vision_text.tracking.search import search_mask
from vision_text.tracking.states import PATIENCE, Signal, State
from vision_text.tracking.track import Track
from vision_text.tracking.updating import Updating


def follow(frame: Frame, pyramid: Pyramid, past: Memory) -> tuple[list[Track], np.ndarray | None, Scene]:
    """Moves the tracks to this frame, and says where to search. None outlives a change of the frame's size."""
    resting = [track.quad for track in past.tracks if track.motion.is_at_rest]
    scene = past.scene.holding(resting).next(frame, pyramid) if past.scene else Scene.first(Moment(frame.time), pyramid)
    tracks = followed(list(past.tracks), pyramid, scene) if past.scene and past.scene.size == scene.size else []
    return tracks, search_mask(tracks, past.blanks, scene), scene


def vote(
    readings: Readings, tracks: list[Track], pyramid: Pyramid, scene: Scene, past: Memory
) -> tuple[list[Detection], list[Event], Memory]:
    """Joins this frame's readings to the tracks. A track of the past that is not among them has left."""
    ledger, ids = Ledger(scene.now, past.last_id), {track.id for track in tracks}
    for track in past.tracks:
        if track.id not in ids:
            ledger.end(track)
    sightings = [Sighting(region, reading) for region, found in readings.items() for reading in found]
    empty = [region for region, found in readings.items() if not found]
    updated = _updated(tracks, sightings, empty, Updating(pyramid, scene, ledger))
    places, alive = Places(updated if sightings else ()), []
    entering = [t.quad for t in updated if t.kind == "text" and t.reading.partial and t.told is None]
    for track in updated:
        if sightings and is_absorbed(track, places, scene.now):
            ledger.signal(track, Signal.END)
        elif _has_left(track, scene):
            ledger.end(track)
        elif track.state is not State.GONE:
            alive.append(track if may_go_on(track, entering) else ledger.announce(track))
    blanks = Blanks(past.blanks, scene).plus(_vacant(empty, alive), pyramid) if empty else past.blanks
    shown = [track.shown for track in alive if track.shown]
    return shown, ledger.events, Memory(scene, tuple(alive), blanks, ledger.last_id)


def closing_events(memory: Memory) -> list[Event]:
    """Ends the tracks at the end of the last frame."""
    if memory.scene is None:
        return []
    last = memory.scene.now
    ledger = Ledger(last._replace(time=last.time + (last.step if last.number else 0)), memory.last_id)
    for track in memory.tracks:
        ledger.end(track)
    return ledger.events


def _updated(tracks: list[Track], sightings: list[Sighting], empty: list[Region], updating: Updating) -> list[Track]:
    """The old tracks, less those whose place another thing has taken, and then the new."""
    found, new = associated(tracks, sightings, updating.now) if sightings else ({}, [])
    places = Places(tracks if empty else ())
    tried = {t for each in empty for t in places.at(each.quad, each.kind) if iou(each.quad, t.quad) > SAME_BOX}
    updated = []
    for track in tracks:
        own = found.get(track, [])
        if own and (read := updating.read(track, own[0])):
            updated.append(read)
            own = [each for each in own[1:] if not is_part_of(each.reading, read)]
        elif own and track.state is not State.COVERED:  # what covers a track may have text of its own
            updating.ledger.end(track)
        else:
            updated.append(updating.unread(track, track in tried))
        new += own
    for sighting in new:
        if not any(is_repeat(sighting.reading, track) for track in updated):
            updated.append(updating.started(sighting, _likely_motion(sighting, updated)))
    return updated


def _likely_motion(sighting: Sighting, tracks: list[Track]) -> Motion:
    """A first guess is that it moves as its nearest neighbour does, which tells twins on a fast belt apart."""
    known = (track for track in tracks if track.motion.is_known and not track.unseen)
    nearest = min(known, key=lambda track: abs(centre(track.quad) - centre(sighting.reading.quad)), default=None)
    return replace(nearest.motion, is_known=False) if nearest else Motion()


def _has_left(track: Track, scene: Scene) -> bool:
    if track.unseen is None:
        return False
    is_waiting = track.state is State.TENTATIVE and bool(track.ground and track.ground.is_abutted)  # to be uncovered
    patience = PATIENCE[State.COVERED if is_waiting and scene.shot_start.number < track.unseen.number else track.state]
    return scene.now.since(track.unseen) >= patience or not in_frame(track.quad, scene.size)


def _vacant(regions: list[Region], tracks: list[Track]) -> list[Region]:
    seen = Places(track for track in tracks if not track.unseen)
    return [
        region for region in regions if sum(seen.at(region.quad, region.kind).values()) < OVERLAP * area(region.quad)
    ]
