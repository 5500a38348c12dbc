"""What the readings of one thing add up to."""

from dataclasses import dataclass, replace
from functools import cached_property

from vision_text.core.formats import LINEAR
from vision_text.core.result import Detection
from vision_text.tracking.clock import Moment

SURE = 0.9  # votes; a reading that needs no second one, and the lead that decides
CERTAIN, SETTLED = 0.97, 2.5  # the confidence, or the lead, after which another reading would add nothing
BALLOTS = 7  # the newest that count
MISS = 0.5  # the votes of a reading that gave nothing

Content = tuple[str | None, bytes | None]


def content(reading: Detection) -> Content:
    return reading.text, reading.bytes


def is_respaced(one: Detection, other: Detection) -> bool:
    """Whether two lines differ in spaces at most, of which readers are seldom sure."""
    return one.kind == "text" and (one.text or "").replace(" ", "") == (other.text or "").replace(" ", "")


def is_lone(reading: Detection) -> bool:
    """Whether it is one character, or a row of the same, as an ornament may seem to be."""
    return reading.kind == "text" and len(set(reading.text or "")) == 1


def weight(reading: Detection) -> float:
    """Its confidence. A barcode's check is weak, and so is a locator's word alone, so those need a second."""
    if is_lone(reading) and reading.confidence < SURE:
        return 0  # an ornament looks the same on every frame, so such doubts do not add up
    return reading.confidence / 2 if reading.format in LINEAR or reading.text is None else reading.confidence


@dataclass(frozen=True, eq=False)
class Votes:
    since: Moment  # of the first ballot
    ballots: tuple[Detection, ...]
    misses: int = 0

    def plus(self, reading: Detection) -> "Votes":
        """A whole reading voids the partial ones."""
        earlier = (ballot for ballot in self.ballots[1 - BALLOTS :] if reading.partial or not ballot.partial)
        return replace(self, ballots=(*earlier, reading))

    def missed(self) -> "Votes":
        return replace(self, misses=self.misses + 1)

    def of(self, reading: Detection) -> float:
        return sum(weight(ballot) for ballot in self.ballots if content(ballot) == content(reading))

    @cached_property
    def leader(self) -> Detection:
        """The surest ballot for the content that has the most votes."""
        return max(self.ballots, key=lambda ballot: (self.of(ballot), ballot.confidence))

    @cached_property
    def lead(self) -> float:
        """Over the runner-up, which may be that there is nothing to read."""
        others = (self.of(ballot) for ballot in self.ballots if content(ballot) != content(self.leader))
        return self.of(self.leader) - max([MISS * self.misses, *others])

    @property
    def is_settled(self) -> bool:
        return self.leader.text is not None and (self.leader.confidence >= CERTAIN or self.lead >= SETTLED)

    def winner(self, holder: Detection) -> Detection:
        """What has been announced gives way only to a decisive lead."""
        is_decisive = self.of(self.leader) >= self.of(holder) + SURE and not is_respaced(self.leader, holder)
        return self.leader if is_decisive or content(self.leader) == content(holder) else holder
