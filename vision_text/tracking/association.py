"""Which track each reading belongs to. Place and motion decide; equal text only chooses among those that fit."""

from collections import defaultdict
from dataclasses import replace
from typing import NamedTuple

from vision_text.core.geometry import area, sides
from vision_text.core.result import Detection, Region
from vision_text.tracking.clock import Moment
from vision_text.tracking.motion import centre
from vision_text.tracking.pieces import foreign
from vision_text.tracking.places import OVERLAP, Places
from vision_text.tracking.track import Track
from vision_text.tracking.votes import content


class Sighting(NamedTuple):
    region: Region  # that was read
    reading: Detection

    @property
    def place(self) -> Region:
        """In which to read it again."""
        return replace(self.region, quad=self.reading.quad, curve=self.reading.curve, oriented=True)


def associated(
    tracks: list[Track], sightings: list[Sighting], now: Moment
) -> tuple[dict[Track, list[Sighting]], list[Sighting]]:
    """Each track's sightings, the likeliest first, and those of new things. A cut line may give several."""
    places, astray = Places(tracks), [track for track in tracks if track.doubted]
    pairs = []
    for index, (_, reading) in enumerate(sightings):
        near = places.at(reading.quad, reading.kind)
        for track in dict.fromkeys([*near, *(track for track in astray if track.kind == reading.kind)]):
            if rank := _rank(track, reading, near.get(track, 0), now):
                pairs.append((rank, index, track))
    found: dict[Track, list[Sighting]] = defaultdict(list)
    left, complete = dict(enumerate(sightings)), set()
    for (is_same, overlaps, *_), index, track in sorted(pairs, key=lambda pair: pair[0], reverse=True):
        if index in left and track not in complete and (overlaps or track not in found):
            found[track].append(left.pop(index))
            complete |= {track} if is_same else set()
    return found, list(left.values())


def _rank(track: Track, reading: Detection, shared: float, now: Moment) -> tuple[float, ...] | None:
    """Higher for a likelier pair, and None where the reading cannot be of the track."""
    (length, height), (own_length, own_height) = sides(reading.quad), sides(track.quad)
    # The box of a line that is cut may be of any shape.
    is_cut = track.reading.partial or reading.partial or (track.doubted and not foreign(reading.text or "", track.text))
    is_level = track.kind != "text" or 1 / 2 < height / max(own_height, 1) < 2
    is_same = reading.text is not None and content(reading) == content(track.reading)
    if not is_level and not (shared and (is_cut or is_same)):
        return None
    overlaps = shared > (OVERLAP if is_level else OVERLAP / 2) * min(area(track.quad), area(reading.quad))
    distance = abs(centre(reading.quad) - centre(track.quad))
    if track.unseen and track.motion.is_at_rest and track.origin is not None:
        # What covers it may have been taken for the scene, and have carried its quad away.
        distance = min(distance, abs(centre(reading.quad) - centre(track.origin)))
    if not overlaps:
        in_reach = distance <= track.motion.reach(now.step) + abs(length - own_length) / 2
        if not (track.doubted and in_reach and (is_same or _may_be_more_of(track, reading))):
            return None
    return is_same, overlaps, not track.unseen, -distance if is_same or not overlaps else shared, track.told is not None


def _may_be_more_of(track: Track, reading: Detection) -> bool:
    """Whether the track is only the tip of something that is coming into view, and too small to be followed."""
    is_tip = track.told is None and (track.reading.partial or not track.text)
    return is_tip and (not track.fit.is_alike or foreign(track.text, reading.text or "") <= 1)
