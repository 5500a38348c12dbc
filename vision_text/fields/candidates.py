"""The matches that are in view, kept from frame to frame."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from vision_text.core.geometry import sides
from vision_text.core.result import Detection, Event
from vision_text.fields.patterns import Field, Match

ARRIVING = 0.3  # seconds since it last moved inwards, for which something may be following it into view
JITTER = 2  # pixels
FORGOTTEN = 5.0  # seconds after which a track that vanished unannounced will not be announced any more

Found = Detection | Event


@dataclass(eq=False)
class Candidate:
    """One match of a field in one track. Its value may change."""

    match: Match
    found: Found
    is_told: bool = False  # its reading has been announced whole
    is_changing: bool = False  # another reading is shown, and may be announced soon
    is_shown: bool = True
    is_here: bool = True
    is_taken: bool = False  # by a row
    point: complex = 0j
    room: float = -math.inf  # the farthest that it has been from the edges
    moved_in: float = -math.inf  # when that last grew
    seen: float = 0.0
    is_arriving: bool = False
    echoes: "Candidate | None" = None  # of a code and its caption, the one that was announced first
    is_echoed: bool = False

    def remoteness(self, other: "Candidate") -> tuple[bool, float]:
        """For sorting. What has vanished unannounced is likely to have been nothing."""
        return not all(each.is_shown or each.is_told for each in (self, other)), abs(self.point - other.point)

    def overlaps(self, other: "Candidate") -> bool:
        return self.found is other.found and self.match.start < other.match.end and other.match.start < self.match.end

    def may_echo(self, other: "Candidate") -> bool:
        """Whether one is a code and the other says the same in print beside it."""
        if {self.found.kind, other.found.kind} != {"text", "code"} or self.match.value != other.match.value:
            return False
        own, others = sides(self.found.quad), sides(other.found.quad)
        is_near = abs(self.point - other.point) < (max(own) + max(others)) / 2 + 2 * min(*own, *others)
        return is_near and other.is_told and not other.is_echoed

    def is_surely_next_to(self, other: "Candidate") -> bool:
        """False while something nearer to either may be just beyond the edge, and on its way in."""
        is_unrivalled = self.found.place is not None
        return is_unrivalled or not any(e.is_arriving and e.room < abs(self.point - other.point) for e in (self, other))


class Candidates:
    def __init__(self, fields: Mapping[str, Field], least_confidence: float) -> None:
        self._fields, self._least = fields, least_confidence
        self._by_track: dict[object, dict[tuple[str, int], Candidate]] = {}  # by field, and number in the line
        self._told: dict[object, Found] = {}
        self._bounds: Sequence[int] = (0, 0, 0, 0)
        self._clock = 0.0

    def begin(self, bounds: Sequence[int], clock: float) -> None:
        self._bounds, self._clock = bounds, clock

    def of(self, name: str) -> list[Candidate]:
        found = (each for own in self._by_track.values() for (field, _), each in own.items() if field == name)
        return [each for each in found if not each.echoes]

    def is_correction(self, event: Event) -> bool:
        return isinstance(told := self._told.get(event.track), Event) and event.since <= told.since

    def changed_by(self, event: Event, name: str) -> list[Candidate]:
        """The field's announced matches to which the event gives another value, or none."""
        values = {key: match.value for key, match in self._matches(event).items()}
        own = self._by_track.get(event.track, {}).items()
        changed = (each for key, each in own if key[0] == name and each.match.value != values.get(key))
        return [each for each in changed if each.is_told and not each.echoes]

    def tell(self, found: Found) -> None:
        self._told[_track_of(found)] = found
        self._renew(found, is_told=True)

    def show(self, detections: Sequence[Detection]) -> None:
        for each in (each for own in self._by_track.values() for each in own.values()):
            each.is_shown = each.is_changing = False
        for found in detections:
            told, own = self._told.get(found.track), self._by_track.get(found.track, {})
            is_told = told is not None and told.text == found.text
            # What is not announced yet may turn out whole, and what was partial or doubtful then may be no more.
            if (not told or (is_told and not found.partial)) and not any(e.is_told for e in own.values()):
                self._renew(replace(found, partial=False), is_told)
            for each in self._by_track.get(found.track, {}).values():
                each.is_shown, each.is_changing = True, not is_told
                self._move(each, found)
        for each in (each for own in self._by_track.values() for each in own.values()):
            each.is_arriving = self._clock - each.moved_in < ARRIVING

    def end(self, tracks: Collection[int]) -> None:
        def is_forgotten(own: dict[tuple[str, int], Candidate]) -> bool:
            return all(not each.is_told and self._clock - each.seen > FORGOTTEN for each in own.values())

        for track in [track for track, own in self._by_track.items() if track in tracks or is_forgotten(own)]:
            for each in self._by_track.pop(track).values():
                each.is_here = each.is_changing = False
        for track in tracks:
            self._told.pop(track, None)

    def _renew(self, found: Found, is_told: bool) -> None:
        old, new = self._by_track.get(_track_of(found), {}), {}
        for key, match in self._matches(found).items():
            each = new[key] = old.pop(key, Candidate(match, found))
            is_new = not each.is_told
            if each.echoes and not each.echoes.is_here and each.match.value != match.value:
                each.echoes, is_new = None, True
            each.match, each.found, each.is_told, each.is_changing = match, found, is_told, False
            self._move(each, found)
            if is_told and is_new and (originals := [*filter(each.may_echo, self.of(key[0]))]):
                each.echoes = min(originals, key=each.remoteness)
                each.echoes.is_echoed = True
        for each in old.values():
            each.is_here = each.is_changing = False
        self._by_track[_track_of(found)] = new

    def _matches(self, found: Found) -> dict[tuple[str, int], Match]:
        if found.text is None or found.partial or (found.kind == "text" and found.confidence < self._least):
            return {}
        matches: dict[tuple[str, int], Match] = {}
        for name, field in self._fields.items():
            if found.place == (name if field.at else None):
                own = [*(field.in_payload if found.kind == "code" else field.in_line)(found.text)]
                is_ambiguous = field.at and len(own) > 1
                matches |= {} if is_ambiguous else {(name, number): match for number, match in enumerate(own)}
        return matches

    def _move(self, each: Candidate, found: Found) -> None:
        a, b, c, d = (complex(*corner) for corner in found.quad.tolist())
        share = (each.match.start + each.match.end) / 2
        each.point, each.seen = ((a + d) * (1 - share) + (b + c) * share) / 2, self._clock
        x, y, width, height = self._bounds
        left, top = each.point.real - x, each.point.imag - y
        if (room := min(left, top, width - left, height - top)) > each.room + JITTER:
            each.room, each.moved_in = room, self._clock or -math.inf  # the first frame's things have not arrived


def _track_of(found: Found) -> object:
    return id(found) if found.track is None else found.track
