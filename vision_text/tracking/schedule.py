"""Where to search and what to read. Whatever is new is searched and read at once; only second opinions wait."""

from enum import Enum, auto

import cv2
import numpy as np

from vision_text.core.geometry import area, cover, grown, iou, is_on_code, reaches_edge, sides, xyxy_of
from vision_text.core.pyramid import Pyramid
from vision_text.core.result import Region
from vision_text.tracking.clock import Moment
from vision_text.tracking.places import Places
from vision_text.tracking.scene import Scene
from vision_text.tracking.states import State
from vision_text.tracking.template import DRIFTED, SAME_VIEW, Fit
from vision_text.tracking.track import Track
from vision_text.tracking.votes import SURE, content

SECOND_OPINIONS = 4  # for each frame
BLOCK = 4  # pixels of the scene's mask for each cell of the search's
LEAST_PAUSE, LONGEST_PAUSE = 0.1, 4.0  # seconds between second opinions
CLOSER, SHARPER = 1.4, 0.3  # a view that is worth another reading


class Need(Enum):
    OPINION = auto()  # another reading, when there is time
    READING = auto()  # now
    SEARCH = auto()  # now, in a fresh box, since there may be more or less of it than there was


def need_of(track: Track, scene: Scene) -> Need | None:
    reading, votes, fit, now = track.reading, track.votes, track.fit, scene.now
    if reading is None or votes is None or track.unseen:
        return None
    if track.doubted and track.kind == "code" and reading.text is not None:
        return Need.READING  # the pixels cannot tell blur from another payload, and decoding can
    if trouble := (track.rival and track.rival.since) or track.doubted:
        return Need.SEARCH if _is_time(track, trouble, now, least=0) else None
    if reading.partial and not reaches_edge(track.quad, scene.size):
        return Need.SEARCH if _is_time(track, track.steady, now, least=0) else None
    if track.state is State.TENTATIVE and reading.text is not None and votes.lead < SURE:
        return Need.READING if _is_time(track, votes.since, now, least=0) else None
    if (
        content(last := votes.ballots[-1]) != content(reading)
        and last.confidence >= SURE
        and track.read_at == track.anchored
    ):
        return Need.READING  # it may have changed too slowly to be doubted
    # The template is worn out, or in a steady view something is fading.
    if fit.change > min(2 * SAME_VIEW + 8 * track.unrest, DRIFTED) and _is_time(track, track.anchored, now):
        return Need.OPINION
    if votes.is_settled:
        return None
    if _is_better_view(track, fit) and _is_time(track, track.anchored, now, least=0):
        return Need.OPINION
    start = now if track.kind == "code" else votes.since  # any frame may be the one in which a code is sharp
    return Need.OPINION if fit.change > SAME_VIEW and _is_time(track, start, now) else None


def _is_time(track: Track, start: Moment, now: Moment, least: float = LEAST_PAUSE) -> bool:
    """The pauses double from `start` on, so that what cannot be read costs little."""
    return now.since(track.read_at) >= min(max(track.read_at.since(start), least), LONGEST_PAUSE)


def _is_better_view(track: Track, fit: Fit) -> bool:
    return sides(fit.quad)[1] > CLOSER * track.template.height or fit.sharpness > SHARPER


def search_mask(tracks: list[Track], scene: Scene) -> np.ndarray | None:
    """What has changed and no template accounts for, and the tracks that need a search. None is everywhere."""
    if scene.changed is None:
        return None
    mask = np.zeros_like(scene.grey[::BLOCK, ::BLOCK], order="C")
    if scene.changed.any():
        unwatched = np.ones_like(scene.grey)
        for track in tracks:
            if track.is_verified and track.reading and track.reading.text is not None:
                cv2.fillConvexPoly(unwatched, np.rint(track.quad / scene.scale).astype(np.int32), (0,))
        near = cv2.dilate(scene.changed.view(np.uint8) & unwatched, np.ones((2 * BLOCK + 1,) * 2, np.uint8))
        mask[:] = (near & unwatched)[::BLOCK, ::BLOCK]
    cell = scene.scale * BLOCK
    # An undecoded code is often the part of one that has come into view so far.
    parts = [t for t in tracks if t.kind == "code" and not t.text and _touches(mask, t.quad / cell)]
    for track in parts + [track for track in tracks if need_of(track, scene) is Need.SEARCH]:
        margin = min(sides(track.quad)) / 2
        cv2.fillConvexPoly(mask, (grown(track.quad, margin, margin) / cell).astype(np.int32), (1,))
    return mask.view(bool)


def _touches(mask: np.ndarray, quad: np.ndarray) -> bool:
    left, top, right, bottom = (xyxy_of(quad) + np.array((0, 0, 1, 1))).astype(int).clip(0)
    return bool(mask[top:bottom, left:right].any())


def to_read(regions: list[Region], tracks: list[Track], pyramid: Pyramid, scene: Scene) -> list[Region]:
    """The regions that no track accounts for, and the tracks that are due, in a fresh box where there is one."""
    needs = {track: need for track in tracks if (need := need_of(track, scene))}
    places, pending = Places(tracks), []
    for region in regions:
        near = places.at(region.quad, region.kind)
        if _is_new(region, near, pyramid, scene.now) and not _lies_on_a_code(region, places):
            pending.append(region)
            needs = {track: need for track, need in needs.items() if not _stands_for(region, track, near)}
        elif due := next((t for t in near if t in needs and _is_fresh_box(region, t)), None):
            pending.append(region)
            del needs[due]
    due_first = sorted((t for t in needs if t.fit.is_alike and t.state is not State.COVERED), key=lambda t: t.read_at)
    opinions = [track for track in due_first if needs[track] is Need.OPINION]
    return pending + [track.region for track in due_first if track not in opinions[SECOND_OPINIONS:]]


def _is_fresh_box(region: Region, track: Track) -> bool:
    """A decoded code's own corners are better than the locator's."""
    return iou(region.quad, track.quad) > 0.6 and not (track.kind == "code" and track.text)


def _stands_for(region: Region, track: Track, near: dict[Track, float]) -> bool:
    return near.get(track, 0) > (0.3 if track.kind == "text" else 0.6) * area(track.quad)


def _lies_on_a_code(region: Region, places: Places) -> bool:
    codes = places.at(region.quad, "code") if region.kind == "text" else {}
    return any(code.text and code.fit.is_alike and is_on_code(region.quad, code.quad) for code in codes)


def _is_new(region: Region, near: dict[Track, float], pyramid: Pyramid, now: Moment) -> bool:
    known = {track: shared for track, shared in near.items() if track.is_verified and not track.rival}
    if sum(known.values()) > 0.35 * area(region.quad):
        track = max(known, key=known.__getitem__)
        if region.kind != "text":
            return not track.text and cover(region.quad, track.quad) < 0.7
        # A box that is a little longer has more often taken in an edge than a character.
        length, height = sides(region.quad)
        excess = (length - sum(sides(each.quad)[0] for each in known)) / height - (len(known) - 1)
        return excess > 0.8 or (excess > 0.3 and track.votes is not None and _is_time(track, track.votes.since, now))
    for blank in (track for track in near if track.state is State.BLANK and iou(region.quad, track.quad) > 0.3):
        fit = blank.template.fit(pyramid, blank.quad)
        if fit.change < DRIFTED and area(region.quad) < 1.5 * area(blank.quad):
            is_due = fit.change > SAME_VIEW and _is_time(blank, blank.steady, now, 3 * LEAST_PAUSE)
            return is_due or _is_better_view(blank, fit)
    return True
