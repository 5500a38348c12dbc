"""Where to search: whatever is new, and around the tracks that need a fresh box."""

from collections import defaultdict

import cv2
import numpy as np

from vision_text.core.geometry import grown, reaches_edge, sides, xyxy_of
from vision_text.tracking.blanks import Blank, Blanks
from vision_text.tracking.changes import not_carried
from vision_text.tracking.clock import Moment
from vision_text.tracking.motion import centre
from vision_text.tracking.scene import Scene
from vision_text.tracking.schedule import Need, is_accounted_for, need_of
from vision_text.tracking.states import State
from vision_text.tracking.track import Track

BLOCK = 4  # pixels of the scene's mask for each cell of the search's
HALF_SEEN, LIKELY = 0.3, 0.5  # the scores of what may be a part of a code, and of what is seldom a texture
STIRRED = 0.15  # the share of its place that must change for another search
CARRIER = 100  # pixels around a moving track, in which its parcel may lie


def search_mask(tracks: list[Track], blanks: tuple[Blank, ...], scene: Scene) -> np.ndarray | None:
    """What has changed and no template accounts for, and the tracks that need a search. None is everywhere."""
    if scene.changed is None:
        return None
    mask, cell = np.zeros_like(scene.grey[::BLOCK, ::BLOCK], order="C"), scene.scale * BLOCK
    quads = [track.quad for track in tracks if need_of(track, scene) is Need.SEARCH]
    if scene.changed.any():
        watched = [track for track in tracks if is_accounted_for(track, scene.now) and track.reading.text is not None]
        unwatched = ~scene.mask_of([track.quad for track in watched])
        new = _less_carried(scene.changed, watched, scene) & unwatched
        near = cv2.dilate(new.view(np.uint8), np.ones((2 * BLOCK + 1,) * 2, np.uint8))
        mask[:] = (near & unwatched)[::BLOCK, ::BLOCK]
    quads += [track.quad for track in tracks if _is_looked_for(track, scene)]
    # An undecoded code is often the part of one that has come into view so far, by its own motion or the camera's.
    likely = Blanks([each for each in blanks if each.region.kind == "code" and each.region.score >= HALF_SEEN], scene)
    parts = [(quad, blank.region.score >= LIKELY) for blank, quad in zip(likely.all, likely.quads, strict=True)]
    parts += [(track.quad, True) for track in tracks if track.kind == "code" and not track.text]
    for quad, is_likely in parts:
        if _share(mask, quad / cell) > STIRRED or (is_likely and scene.is_moving and reaches_edge(quad, scene.size)):
            quads.append(quad)
    for quad in quads:
        margin = min(sides(quad)) / 2
        cv2.fillConvexPoly(mask, (grown(quad, margin, margin) / cell).astype(np.int32), (1,))
    return mask.view(bool)


def _less_carried(changed: np.ndarray, tracks: list[Track], scene: Scene) -> np.ndarray:
    """What moves along with a track, as its parcel does, has been searched."""
    places = defaultdict(list)  # by their shift
    for track in tracks:
        if not (track.motion.is_at_rest or track.origin is None or _is_another_try(track.held_since, scene.now)):
            shift = np.rint(centre(track.quad) - centre(track.origin))
            places[shift].append(grown(track.quad, CARRIER, CARRIER))
    for shift, quads in places.items():
        if (changed & (around := scene.mask_of(quads))).any():
            changed = np.where(around, not_carried(changed, scene.before, scene.grey, shift / scene.scale), changed)
    return changed


def _is_looked_for(track: Track, scene: Scene) -> bool:
    """Whether something may have replaced it."""
    if track.state is not State.MISSING or track.unseen is None or track.unseen.number <= scene.shot_start.number:
        return False
    return _is_another_try(track.unseen, scene.now)


def _is_another_try(start: Moment, now: Moment) -> bool:
    """The locator may miss a thing on one frame, so it looks again after 1, 2, 4 ... frames."""
    return (now.number - start.number).bit_count() == 1


def is_searched(quads: list[np.ndarray], mask: np.ndarray | None, scene: Scene) -> bool:
    return mask is None or any(_share(mask, quad / (scene.scale * BLOCK)) for quad in quads)


def _share(mask: np.ndarray, quad: np.ndarray) -> float:
    """Of the quad's box."""
    left, top, right, bottom = (xyxy_of(quad) + np.array((0, 0, 1, 1))).astype(int).clip(0)
    return np.count_nonzero(cells := mask[top:bottom, left:right]) / max(cells.size, 1)
