"""What to read. Whatever is new is read at once; only second opinions wait."""

from enum import Enum, auto

from vision_text.core.geometry import area, cover, in_frame, iou, is_on_code, reaches_edge, sides
from vision_text.core.pyramid import Pyramid
from vision_text.core.result import Region
from vision_text.tracking.blanks import Blank, Blanks
from vision_text.tracking.clock import Moment
from vision_text.tracking.memory import Memory
from vision_text.tracking.places import MOSTLY, OVERLAP, SAME_BOX, Places
from vision_text.tracking.scene import Scene
from vision_text.tracking.states import State
from vision_text.tracking.template import DRIFTED, SAME_VIEW, Fit
from vision_text.tracking.track import Track
from vision_text.tracking.votes import SURE, content, is_respaced

SECOND_OPINIONS = 4  # for each frame
LEAST_PAUSE, BLANK_PAUSE, LONGEST_PAUSE = 0.1, 0.3, 4.0  # seconds between second opinions; a blank's least is longer
# Heights by which a box is longer than its track's. A little is more often an edge than a character, and can wait.
LONGER, FAR_LONGER = 0.3, 0.8
LONE, LARGE = 1.5, 4  # heights that a lone character's box is shorter than, and scene pixels from which it shows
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
        return Need.READING if is_accounted_for(track, now) else Need.SEARCH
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


def is_accounted_for(track: Track, now: Moment) -> bool:
    """Whether its place needs no search. Only decoding tells blur from another payload, and is first tried in place."""
    is_decoded = track.kind == "code" and track.reading.text is not None
    return not track.doubted or (is_decoded and track.doubted == now and track.fit.is_alike)


def _is_time(thing: Track | Blank, start: Moment, now: Moment, least: float = LEAST_PAUSE) -> bool:
    """The pauses double from `start` on, so that what cannot be read costs little."""
    return now.since(thing.read_at) >= min(max(thing.read_at.since(start), least), LONGEST_PAUSE)


def _is_better_view(thing: Track | Blank, fit: Fit) -> bool:
    return sides(fit.quad)[1] > CLOSER * thing.template.height or fit.sharpness > SHARPER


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
    is_spared = region.kind == "text" and length < LONE * height and height > LARGE * scene.scale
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
    known = {track: shared for track, shared in near.items() if is_accounted_for(track, now) and not track.rival}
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
