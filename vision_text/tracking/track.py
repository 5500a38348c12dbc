"""One line or code over time: its place, its votes, and when it is worth reading."""

from collections import deque
from dataclasses import dataclass, field, replace
from itertools import takewhile

import numpy as np

from vision_text.core.formats import LINEAR
from vision_text.core.geometry import sides
from vision_text.core.result import Detection, Region
from vision_text.tracking.template import ALIKE, Sighting, Template

CHANGED = 0.6  # a Sighting's change from which the content may be another
LEAST_JUMP, JUMP = 0.1, 0.35  # and a rise from one frame to the next that motion, blur and light do not cause
DRIFTED = 0.35  # from which it is read again, to renew its template and in case a small change was missed
SAME_VIEW = 0.05  # below this change another reading could only repeat the last
GRACE = 1  # frames for which a doubted track may still show its text
SETTLED = 25.0  # votes after which only a better view is read: one all but certain reading, or a few good ones
MOST_DISAGREEING = 5
LONGEST_HANDOVER = 10  # frames
BALLOTS = 7
STRONG = 10.5  # votes; a line that the frame's edge cuts never has as many
OVERRULING = 4  # strong ballots in a row that make all before them void
OVERTAKE = 1.25  # how far a rival's votes must lead before the text changes

Content = tuple[str | None, bytes | None]


def content(reading: Detection) -> Content:
    return reading.text, reading.bytes


@dataclass(eq=False)
class Track:
    region: Region  # its quad is always the current one
    template: Template
    since: float  # when its content came
    id: int = 0  # given when it is announced
    shown: Detection | None = None
    ballots: deque[tuple[Detection, float]] = field(default_factory=lambda: deque(maxlen=BALLOTS))
    sighting: Sighting = field(init=False)
    velocity: np.ndarray = field(default_factory=lambda: np.zeros(2, np.float32))  # on top of the camera's
    reads: int = 0  # failed ones included
    frames_unread: int = 0
    frames_doubted: int = 0  # for which its pixels have not shown what was read
    doubted_since: float = 0.0
    _was_drifting: bool = False  # when it was last read
    _calm: float = 0.0  # the change in the last frame without doubt
    _unrest: float = 0.015  # and how much that varies from frame to frame

    def __post_init__(self) -> None:
        self.sighting = Sighting(self.quad, 1.0, 0.0, 0.0)
        self.anchor(self.region, self.template)

    @property
    def quad(self) -> np.ndarray:
        return self.region.quad

    @property
    def lost(self) -> bool:
        return self.sighting.likeness < ALIKE

    @property
    def is_blank(self) -> bool:
        """Its readings gave nothing, or never agreed. It is kept so that the place is not read again and again."""
        return self.shown is None and self.reads >= (MOST_DISAGREEING if self.ballots else 1)

    @property
    def visible(self) -> bool:
        return self.shown is not None and not self.lost and self.frames_doubted <= GRACE

    def anchor(self, region: Region, template: Template) -> None:
        """Takes the present view as the one to compare with."""
        self._was_drifting = self.sighting.change > DRIFTED
        self.region, self.template, self.sighting = region, template, Sighting(region.quad, 1.0, 0.0, 0.0)
        self.frames_doubted, self.frames_unread, self._calm = 0, 0, SAME_VIEW

    def see(self, sighting: Sighting, expected: np.ndarray, time: float) -> None:
        """Takes in how the template fits this frame. A lost track moves as expected."""
        rise, self.sighting = sighting.change - self._calm, sighting
        # In a steady view even the smallest change of a stroke stands out; in a restless one only a large one does.
        is_calm = not self.lost and rise < min(JUMP, LEAST_JUMP + 4 * self._unrest) and sighting.change < CHANGED
        self.doubted_since = self.doubted_since if self.frames_doubted else time
        self.frames_doubted = 0 if is_calm else self.frames_doubted + 1
        if is_calm:
            self._calm, self._unrest = sighting.change, 0.8 * self._unrest + 0.2 * abs(rise)
        self.frames_unread += 1
        self.region = replace(self.region, quad=expected if self.lost else sighting.quad)

    def is_succeeded_by(self, other: "Track") -> bool:
        """Whether the other's content came as this one's went, with neither a gap nor a cut between them."""
        return other.since <= self.doubted_since and self.frames_doubted <= LONGEST_HANDOVER

    def is_outgrown_by(self, quad: np.ndarray) -> bool:
        length, height = sides(self.quad)
        return self.region.kind == "text" and sides(quad)[0] > length + 0.3 * height

    def inherit(self, other: "Track") -> None:
        """From a track that was doubted for nothing, so that the same unrest does not cause doubt again."""
        self.ballots.extendleft(list(other.ballots)[-3:])
        self.reads, self.since, self._unrest = other.reads, other.since, other._unrest + 0.03

    def vote(self, reading: Detection, weight: float) -> None:
        if reading.kind == "code" and reading.text and reading.format not in LINEAR:
            self.ballots.clear()  # error correction has vouched for it
        votes = weight / (1.02 - reading.confidence) if reading.text is not None else 1e-3
        if votes > STRONG or not self._is_fragment(reading):
            self.ballots.append((reading, votes))
        if self._streak >= OVERRULING:
            self.ballots = deque(list(self.ballots)[-OVERRULING:], BALLOTS)

    @property
    def _streak(self) -> int:
        """How many of the last ballots are strong, and agree."""
        agreeing = takewhile(
            lambda b: b[1] > STRONG and content(b[0]) == content(self.ballots[-1][0]), reversed(self.ballots)
        )
        return sum(1 for _ in agreeing)

    def _is_fragment(self, reading: Detection) -> bool:
        wholes = (ballot.text or "" for ballot, _ in self.ballots if ballot.kind == "text" and ballot.confidence > 0.9)
        return any(reading.text != whole and (reading.text or "") in whole for whole in wholes)

    def votes(self, reading: Detection) -> list[float]:
        """A good reading of a whole line voids those of its fragments."""
        own = [votes for ballot, votes in self.ballots if content(ballot) == content(reading)]
        return [] if self._is_fragment(reading) else own

    def winner(self) -> Detection:
        """The best ballot for the leading content. What is shown keeps its place against a narrow lead."""

        def standing(ballot: Detection) -> tuple[float, float]:
            holds = self.shown is not None and content(ballot) == content(self.shown)
            return sum(self.votes(ballot)) * (OVERTAKE if holds else 1), ballot.confidence

        return max((ballot for ballot, _ in self.ballots), key=standing)

    @property
    def is_settled(self) -> bool:
        return self.shown is not None and sum(self.votes(self.shown)) >= SETTLED

    @property
    def is_due(self) -> bool:
        """Whether it is worth reading again. The pauses double, so that what cannot be read costs little."""
        if self.shown is None and not self.is_blank:
            return True  # it waits for readings that agree
        closer = sides(self.quad)[1] > 1.4 * self.template.height or self.sighting.sharpness > 0.4
        if self.shown is not None and self.shown.text is not None:
            has_drifted = self.sighting.change > DRIFTED and self.frames_unread >= 4
            if self.region.kind == "code":
                return has_drifted
            if content(self.ballots[-1][0]) != content(self.shown) and self._streak:
                return True  # it may have changed too slowly to be doubted
            # What was drifting may have faded out since, and that last step is a small one.
            has_drifted |= self._was_drifting and self.sighting.change > SAME_VIEW and self.frames_unread >= 4
            if self.is_settled:
                return has_drifted or (closer and self.shown.confidence < 0.98)
        is_likely_code = self.region.kind == "code" and self.region.score > 0.5  # the next frame may be sharp
        pause = 2 if is_likely_code else 2 * 2 ** min(self.reads + self.is_blank, 6)
        return closer or (self.frames_unread >= pause and self.sighting.change > SAME_VIEW)
