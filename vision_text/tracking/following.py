"""Moves tracks into a new frame by their pixels alone, and doubts those whose pixels have changed."""

from dataclasses import replace
from functools import partial

import numpy as np

from vision_text.core.geometry import iou, touching, xyxy_of
from vision_text.core.pyramid import Pyramid
from vision_text.tracking.motion import REACH
from vision_text.tracking.places import SAME_BOX
from vision_text.tracking.scene import Scene
from vision_text.tracking.template import CHANGED, SAME_VIEW, Fit
from vision_text.tracking.track import Track

LEAST_JUMP, JUMP = 0.1, 0.35  # a rise of the change from one frame to the next that motion, blur and light do not cause
DEVIATIONS, SMOOTHING = 4, 0.2  # of the unrest: how many may be added to the least, and the weight of a frame
AS_GOOD = 0.02  # the likeness that a match from looking around may lack
FAINT = 0.45  # the depth of a change that a whole stroke mostly exceeds
LOCKED = 0.9  # the likeness from which an alignment is right, even if a detail has changed


def followed(tracks: list[Track], pyramid: Pyramid, scene: Scene) -> list[Track]:
    """A track that is not where it was expected may look around, but not take the place of one that is."""
    expected = [track.motion.predicted(track.quad, scene.camera, scene.now.step) for track in tracks]
    fits = [track.template.fit(pyramid, quad) for track, quad in zip(tracks, expected, strict=True)]
    taken = {track: fit for track, fit in zip(tracks, fits, strict=True) if fit.is_alike}
    moved = []
    for track, quad, fit in zip(tracks, expected, fits, strict=True):
        if fit.likeness < LOCKED and not _is_calm(track, fit, scene) and not track.unseen and not scene.is_cut:
            start = track.template.find(pyramid, quad, REACH)
            found = track.template.fit(pyramid, start)
            if found.is_alike and found.likeness > fit.likeness - AS_GOOD and not _is_taken(found, track, taken):
                quad, fit = start, found
                taken[track] = found
        moved.append(_moved(track, fit, quad, scene))
    return moved


def _is_taken(found: Fit, track: Track, taken: dict[Track, Fit]) -> bool:
    """Only a locked match may take a place from a doubtful one."""
    is_locked = found.likeness >= LOCKED
    quads = [
        fit.quad for other, fit in taken.items() if other is not track and (fit.likeness >= LOCKED or not is_locked)
    ]
    boxes = xyxy_of(np.reshape(quads, (-1, 4, 2)))
    return any(iou(found.quad, quads[index]) > SAME_BOX for index in touching(xyxy_of(found.quad), boxes))


def _is_calm(track: Track, fit: Fit, scene: Scene) -> bool:
    """In a steady view even the smallest change of a stroke stands out; in a restless one only a large one does."""
    is_unknown = track.kind == "text" and _is_new(track, scene) and scene.is_moving
    jump = JUMP if is_unknown else min(LEAST_JUMP + DEVIATIONS * track.unrest, JUMP)
    return fit.is_alike and fit.change < min(track.calm + jump, CHANGED)


def _is_blended(track: Track, fit: Fit, scene: Scene) -> bool:
    """Whether a change that began faint is still growing. A text that changes on every frame cannot wait to show it."""
    if track.kind != "text" or _is_new(track, scene):
        return False
    is_faint = fit.depth < FAINT or bool(track.is_blended and track.doubted)
    return is_faint and fit.change > track.fit.change + SAME_VIEW


def _is_new(track: Track, scene: Scene) -> bool:
    return track.held_since.number == scene.now.number - 1


def _moved(track: Track, fit: Fit, start: np.ndarray, scene: Scene) -> Track:
    # An alignment bends towards whatever hides a part, so then only the shift counts.
    quad = fit.quad if fit.likeness >= LOCKED or (fit.is_alike and fit.change < CHANGED) else start
    origin, motion = track.origin if track.unseen else track.quad, track.motion
    # A loose match may be the line beside it, and a track that is then lost would fly off at that speed.
    is_measured = fit.likeness >= LOCKED or (fit.is_alike and not motion.is_known)
    if is_measured and not track.unseen and not scene.is_cut:
        motion = motion.measured(track.quad, quad, scene.camera, scene.now.step)
    is_blended = _is_blended(track, fit, scene)
    region = replace(track.region, quad=quad)
    moved = partial(replace, track, region=region, fit=fit, motion=motion, origin=origin, is_blended=is_blended)
    if not _is_calm(track, fit, scene):
        return moved(doubted=track.doubted or scene.now)
    if track.anchored.number == scene.now.number - 1:
        return moved(doubted=None, calm=fit.change, noise=fit.change)
    fall = max(track.calm - fit.change, 0)  # a steady rise is no unrest, but a fade
    return moved(doubted=None, calm=fit.change, unrest=track.unrest + SMOOTHING * (2 * fall - track.unrest))
