"""Lets the patterns choose among the likely readings of each line."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from vision_text.core.pyramid import Pyramid
from vision_text.core.result import Detection, Readings, Region
from vision_text.core.workers import Workers
from vision_text.fields.choices import UNKNOWN, Slot, chance_of, slots_of, text_of
from vision_text.fields.patterns import Field
from vision_text.fields.search import Run, runs_in

SURE = 0.9  # the confidence of a reading that needs no second look unless a pattern asks for one
TELLING = 3  # signs; a shorter match comes about by chance in any clutter, so it gains no confidence
REMOTE = 0.005  # the chance of a fit below which no further reader is asked

Emissions = tuple[Sequence[str], np.ndarray]
# For a region: the same upright, and reader by reader, its name and its emissions for each crop of the line.
Looks = Callable[[Pyramid, Region], tuple[Region, Iterator[tuple[str, list[Emissions]]]]]


class Ballot(NamedTuple):
    """What one reader makes of one crop."""

    reader: str
    runs: list[Run]
    weight: float

    def chance(self, text: str) -> float:
        return max((run.fits.get(text, 0) for run in self.runs), default=0)


@dataclass(frozen=True)
class Guidance:
    """The readers vote on the texts that fit, each by how legible it finds the line, since each has its blind spots.

    A line that holds a match gets the chance of that match as its confidence.
    """

    fields: Sequence[Field]
    looks: Looks
    readers: Sequence[str]  # that have emissions; what any other has read is left as it is
    workers: Workers
    least: float
    allow: str | None = None

    def __call__(self, pyramid: Pyramid, readings: Readings) -> Readings:
        guided = self.workers.map(lambda region: self._guided(pyramid, region, readings[region]), [*readings])
        return dict(zip(readings, guided, strict=True))

    def _guided(self, pyramid: Pyramid, region: Region, lines: list[Detection]) -> list[Detection]:
        text, confidence = (lines[0].text or "", lines[0].confidence) if lines else ("", 0.0)
        is_ours = len(lines) < 2 and all(line.reader in self.readers for line in lines)
        if not is_ours or (confidence >= SURE and self._fits(text)):
            return lines
        (upright, looks), ballots = self.looks(pyramid, region), []
        for name, emissions in looks:
            ballots += [self._ballot(name, slots_of(*each)) for each in emissions]
            if not (0 < confidence < SURE or self._has_news(text, ballots)):
                return lines
        if not (total := sum(ballot.weight for ballot in ballots)):
            return lines
        votes: dict[str, float] = defaultdict(float)
        for fit in self._fits_in(ballots, 0):
            votes[fit] = sum(ballot.chance(fit) * ballot.weight for ballot in ballots) / total
        return self._elected(upright, lines, ballots, votes)

    def _elected(
        self, region: Region, lines: list[Detection], ballots: list[Ballot], votes: dict[str, float]
    ) -> list[Detection]:
        """The words around the matches are those of the ballot that agrees best."""
        winners = {fit for fit, share in votes.items() if share >= self.least}
        if not winners:  # so a match in the plain reading is in doubt too
            doubts = [votes[run] for line in lines for run in self._runs(line.text or "")]
            return [replace(line, confidence=min([line.confidence, *doubts])) for line in lines]
        best = max(ballots, key=lambda ballot: ballot.weight * sum(map(ballot.chance, winners)))
        words = [max(sorted(winners & {*run.fits}), key=votes.__getitem__, default=run.text) for run in best.runs]
        text = " ".join(word for word in words if self.allow is None or {*word} <= {" ", *self.allow})
        if not (matches := self._runs(text)):
            return lines
        line = lines[0] if lines else Detection("text", None, 0, region.quad, curve=region.curve)
        confidence = min(1, *(votes[run] for run in matches))
        if max(map(len, matches)) < TELLING:
            confidence = min(confidence, line.confidence)
        return [replace(line, text=text, confidence=confidence, reader=best.reader)] if confidence else []

    def _ballot(self, reader: str, slots: list[Slot]) -> Ballot:
        """A reader that lacks some of the line's signs, or sees none, abstains."""
        is_able = bool(text := text_of(slots)) and {*text}.isdisjoint(UNKNOWN)
        return Ballot(reader, [*runs_in(slots, self.fields)], is_able * chance_of(slots) ** 2)

    def _has_news(self, text: str, ballots: list[Ballot]) -> bool:
        """Whether something may fit that the plain reading does not hold, if only by another sign of the same shape."""
        as_read = self._ballot("", [{sign: 1.0} for sign in text])
        return bool(self._fits_in([as_read, *ballots], REMOTE) - {*self._runs(text)})

    def _fits_in(self, ballots: list[Ballot], least: float) -> set[str]:
        return {fit for ballot in ballots for run in ballot.runs for fit, chance in run.fits.items() if chance > least}

    def _fits(self, text: str) -> bool:
        return any(field.fits(text) for field in self.fields)

    def _runs(self, text: str) -> list[str]:
        """Those that a field matches, less any that lie within another."""
        found = [match for field in self.fields for match in field.in_line(text)]
        return [
            m.text for m in found if not any(o.text != m.text and o.start <= m.start < m.end <= o.end for o in found)
        ]
