"""Where to search and what to read. Whatever is new is searched and read at once; only second opinions wait."""

from collections import defaultdict
from enum import Enum, auto

import cv2
import numpy as np

from vision_text.core.geometry import area, cover, grown, in_frame, iou, is_on_code, reaches_edge, sides, xyxy_of
from vision_text.core.pyramid import Pyramid
from vision_text.core.result import Region
from vision_text.tracking.blanks import Blank, Blanks
from vision_text.tracking.clock import Moment
from vision_text.tracking.memory import Memory
from vision_text.tracking.motion import centre
from vision_text.tracking.places import MOSTLY, OVERLAP, SAME_BOX, Places
from vision_text.tracking.scene import Scene, despeckled
from vision_text.tracking.states import State
from vision_text.tracking.template import DRIFTED, SAME_VIEW, Fit
from vision_text.tracking.track import Track
from vision_text.tracking.votes import SURE, content, is_respaced

SECOND_OPINIONS = 4  # for each frame
BLOCK = 4  # pixels of the scene's mask for each cell of the search's
LEAST_PAUSE, BLANK_PAUSE, LONGEST_PAUSE = 0.1, 0.3, 4.0  # seconds between second opinions; a blank's least is longer
HALF_SEEN, LIKELY = 0.3, 0.5  # the scores of what may be a part of a code, and of what is seldom a texture
STIRRED = 0.15  # the share of its place that must change for another search
# Heights by which a box is longer than its track's. A little is more often an edge than a character, and can wait.
LONGER, FAR_LONGER = 0.3, 0.8
LONE = 1.5  # heights; the box of a lone character is shorter
CARRIER = 100  # pixels around a moving track, in which its parcel may lie
CLOSER, SHARPER = 1.4, 0.3  # a view that is worth another reading


class Need(Enum):
    OPINION = auto()  # another reading, when there is time
    READING = auto()  # now
    SEARCH = auto()  # now, in a fresh box, since there may be more or less of it than there was


def need_of(track: Track, scene: Scene) -> Need | None:
    """The most pressing first."""
    reading, now = track.reading, scene.now

    def paced(need: Need, start: Moment) -> Need | None:
        return need if _is_time(track, start, now, least=0) else None

    if track.unseen:
        return None
    if track.doubted and track.kind == "code" and reading.text is not None:
        return Need.READING if _is_accounted_for(track, now) else Need.SEARCH
    if track.rival:  # no template vouches for it, so only doubtful readings of the same pixels can wait
        return Need.SEARCH if track.doubted or track.rival.lead >= SURE else paced(Need.SEARCH, track.rival.since)
    if track.doubted:
        return paced(Need.SEARCH, track.doubted)
    if reading.partial and not reaches_edge(track.quad, scene.size):  # what covers it may have moved on
        return paced(Need.SEARCH, track.steady)
    if track.state is State.TENTATIVE and reading.text is not None and track.votes.lead < SURE:
        return paced(Need.READING, track.votes.since)
    return Need.OPINION if _may_have_faded(track, scene) or _may_read_better(track, now) else None


def _may_have_faded(track: Track, scene: Scene) -> bool:
    """Whether it may have changed too slowly for doubt."""
    held, last = track.reading, track.votes.ballots[-1]
    is_contradicted = last.confidence >= SURE and content(last) != content(held) and not is_respaced(last, held)
    has_dimmed = last.confidence < SURE <= held.confidence and not scene.is_moving  # with no motion to blur it
    if is_contradicted and track.read_at == track.anchored:
        return True
    return (has_dimmed or track.has_drifted) and _is_time(track, track.anchored, scene.now)


def _may_read_better(track: Track, now: Moment) -> bool:
    if track.votes.is_settled:
        return False
    if _is_better_view(track, track.fit) and _is_time(track, track.anchored, now, least=0):
        return True
    start = now if track.kind == "code" else track.votes.since  # any frame may be the one in which a code is sharp
    return track.fit.change > SAME_VIEW and _is_time(track, start, now)


def _is_accounted_for(track: Track, now: Moment) -> bool:
    """Whether its place needs no search. Only decoding tells blur from another payload, and is first tried in place."""
    is_decoded = track.kind == "code" and track.reading.text is not None
    return not track.doubted or (is_decoded and track.doubted == now and track.fit.is_alike)


def _is_time(thing: Track | Blank, start: Moment, now: Moment, least: float = LEAST_PAUSE) -> bool:
    """The pauses double from `start` on, so that what cannot be read costs little."""
    return now.since(thing.read_at) >= min(max(thing.read_at.since(start), least), LONGEST_PAUSE)


def _is_better_view(thing: Track | Blank, fit: Fit) -> bool:
    return sides(fit.quad)[1] > CLOSER * thing.template.height or fit.sharpness > SHARPER


def search_mask(tracks: list[Track], blanks: tuple[Blank, ...], scene: Scene) -> np.ndarray | None:
    """What has changed and no template accounts for, and the tracks that need a search. None is everywhere."""
    if scene.changed is None:
        return None
    mask, cell = np.zeros_like(scene.grey[::BLOCK, ::BLOCK], order="C"), scene.scale * BLOCK
    quads = [track.quad for track in tracks if need_of(track, scene) is Need.SEARCH]
    if scene.changed.any():
        watched = [track for track in tracks if _is_accounted_for(track, scene.now) and track.reading.text is not None]
        unwatched = ~scene.mask_of([track.quad for track in watched])
        new = _not_carried(scene.changed, watched, scene) & unwatched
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


def _not_carried(changed: np.ndarray, tracks: list[Track], scene: Scene) -> np.ndarray:
    """What moves along with a track, as its parcel does, has been searched."""
    places = defaultdict(list)  # by their shift
    for track in tracks:
        if not (track.motion.is_at_rest or track.origin is None or _is_another_try(track.held_since, scene.now)):
            shift = np.rint(centre(track.quad) - centre(track.origin))
            places[shift].append(grown(track.quad, CARRIER, CARRIER))
    for shift, quads in places.items():
        if (changed & (around := scene.mask_of(quads))).any():
            changed = np.where(around, despeckled(changed & ~scene.carried(shift)), changed)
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


def to_read(regions: list[Region], tracks: list[Track], pyramid: Pyramid, scene: Scene, past: Memory) -> list[Region]:
    """The regions that no track accounts for, and the tracks that are due, in a fresh box where there is one."""
    needs = {track: need for track in tracks if (need := need_of(track, scene))}
    if not regions and not needs:
        return []
    places, blanks, pending = Places(tracks), Blanks(past.blanks, scene), []
    for region in regions:
        near = places.at(region.quad, region.kind)
        is_known = _is_tracked(region, near, scene) or _lies_on_a_code(region, places)
        is_known = is_known or (not near and _is_searched_enough(region, scene))
        if not is_known and not _is_still_blank(region, blanks, pyramid, scene.now):
            pending.append(region)
            needs = {track: need for track, need in needs.items() if not _stands_for(region, track, near)}
        elif due := next((t for t in near if t in needs and _is_fresh_box(region, t)), None):
            pending.append(region)
            del needs[due]
    due_first = sorted((t for t in needs if t.fit.is_alike and t.state is not State.COVERED), key=lambda t: t.read_at)
    opinions = [track for track in due_first if needs[track] is Need.OPINION]
    return pending + [track.region for track in due_first if track not in opinions[SECOND_OPINIONS:]]


def _is_searched_enough(region: Region, scene: Scene) -> bool:
    """Sweeps try the background again, except for a large lone character: sooner or later a window passes for one."""
    length, height = sides(region.quad)
    is_spared = region.kind == "text" and length < LONE * height and height > BLOCK * scene.scale
    return (scene.changed is not None or is_spared) and scene.is_background(region.quad)


def _is_fresh_box(region: Region, track: Track) -> bool:
    """A decoded code's own corners are better than the locator's."""
    return iou(region.quad, track.quad) > SAME_BOX and not (track.kind == "code" and track.text)


def _stands_for(region: Region, track: Track, near: dict[Track, float]) -> bool:
    return not (track.kind == "code" and track.text) and near.get(track, 0) > OVERLAP * area(track.quad)


def _lies_on_a_code(region: Region, places: Places) -> bool:
    codes = places.at(region.quad, "code") if region.kind == "text" else {}
    return any(code.text and code.fit.is_alike and is_on_code(region.quad, code.quad) for code in codes)


def _is_tracked(region: Region, near: dict[Track, float], scene: Scene) -> bool:
    """Whether it holds no more than tracks whose pixels still show what was read."""
    now = scene.now
    known = {track: shared for track, shared in near.items() if _is_accounted_for(track, now) and not track.rival}
    if sum(known.values()) <= OVERLAP * area(region.quad):
        return False
    track = max(known, key=known.__getitem__)
    if region.kind != "text":
        return bool(track.text) or cover(region.quad, track.quad) >= MOSTLY
    length, height = sides(region.quad)
    in_view = sum(sides(each.quad)[0] * in_frame(each.quad, scene.size) for each in known)
    excess = (length * in_frame(region.quad, scene.size) - in_view) / height - (len(known) - 1)
    return excess <= (LONGER if _is_time(track, track.votes.since, now) else FAR_LONGER)


def _is_still_blank(region: Region, blanks: Blanks, pyramid: Pyramid, now: Moment) -> bool:
    for blank, quad in blanks.at(region):
        fit = blank.template.fit(pyramid, quad)
        if fit.change < DRIFTED and area(region.quad) < CLOSER * area(quad):
            is_due = fit.change > SAME_VIEW and _is_time(blank, blank.since, now, BLANK_PAUSE)
            return not (is_due or _is_better_view(blank, fit))
    return False
