"""Reads lines of text, and regions of a user's own kinds."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from vision_text.core.outlines import extent
from vision_text.core.pyramid import Pyramid
from vision_text.core.reader import Reading
from vision_text.core.result import Detection, Readings, Region
from vision_text.core.workers import Workers
from vision_text.reading.binarize import levelled, styled
from vision_text.reading.guard import GuardedReader
from vision_text.reading.text.confidence import (
    DISPUTED,
    LEGIBLE,
    WORDS,
    Evidence,
    Model,
    of_both_looks,
    of_line,
    of_reading,
)
from vision_text.reading.text.crops import Crop, closer, line_crop, unstacked
from vision_text.reading.text.network import CROP_HEIGHT, OTHER, GlanceNetwork
from vision_text.reading.text.orientation import Line, glimpsed, orient

HOPELESS, HOPELESS_ALONE = 0.15, 0.03  # the chance of being legible below which a line is spared the fitted readers
LIKELY, LEAST = 0.5, 0.35  # by default: the confidence that an answer needs, and that of the last fitted reader
SHORT_WORD = 3  # characters
PROMISING = 0.6  # the chance of being legible from which a line without a likely reading is read again
LONGEST_AGAIN = 25  # heights; a longer one costs much, and seldom comes out whole the second time


class Candidate(NamedTuple):
    at: int  # the index of its region
    line: Line
    evidence: Evidence


@dataclass
class TextReading:
    """Asks the readers in turn about each region, until one is sure enough, and reports the surest answer.

    A reader that `models` was fitted to gets its confidence from there, and any other keeps its own. Without a
    `min_confidence` a line is reported if enough of its words are likely to be right, so none is lost for being long.
    """

    readers: Sequence[GuardedReader]
    workers: Workers
    min_confidence: float | None
    allow: str | None = None
    crop: Crop = line_crop
    network: GlanceNetwork | None = None  # without it, regions are read as they lie
    models: Mapping[str, Model] = field(default_factory=dict)

    def __call__(self, pyramid: Pyramid, regions: Sequence[Region]) -> Readings:
        """Where the readers allow, each region goes through all of them on one thread, so that no thread waits."""
        lines = self.lines(pyramid, regions)
        order = sorted(range(len(regions)), key=lambda at: -sum(map(_effort, lines[at])))
        is_apart = all(reader.thread_safe and not reader.takes_batches for reader in self.readers)
        groups = [{at: lines[at]} for at in order] if is_apart else [{at: lines[at] for at in order}]
        read = self.workers.map(partial(self._read, pyramid), groups)
        best = {at: found for group in read for at, found in group.items()}
        return {region: [best[at]] if at in best else [] for at, region in enumerate(regions)}

    def _read(self, pyramid: Pyramid, lines: Mapping[int, list[Line]]) -> dict[int, Detection]:
        """A doubtful line that should be legible is read again in a closer frame, as blur makes lines look taller."""
        ways = [self._candidate(at, line) for at, own in lines.items() for line in own]
        best = self._answered(pyramid, ways)
        if self.network and any(reader.name in self.models for reader in self.readers):
            doubtful = [way for way in reversed(ways) if way.at not in best or best[way.at].confidence < LIKELY]
            short = (way for way in doubtful if _aspect(way.line) < LONGEST_AGAIN)
            promising = {way.at: way for way in short if self.models[LEGIBLE](way.evidence) > PROMISING}
            again = [self._closer(pyramid, way) for way in promising.values()]
            for at, found in self._answered(pyramid, again).items():
                first = best.setdefault(at, found)
                if first.text != found.text:  # the closer frame may cut marks, so it confirms nothing
                    best[at] = _likelier(found, first)
        return best

    def _closer(self, pyramid: Pyramid, way: Candidate) -> Candidate:
        assert self.network
        line = way.line._replace(region=closer(way.line.region))
        crop = line.way.applied(self.crop(pyramid, line.region, CROP_HEIGHT))
        return self._candidate(way.at, glimpsed(self.network, line, crop))

    def _candidate(self, at: int, line: Line) -> Candidate:
        if self.allow and line.glimpse:
            line = line._replace(glimpse=line.glimpse.within(self.allow))
        return Candidate(at, line, of_line(line))

    def _answered(self, pyramid: Pyramid, ways: list[Candidate]) -> dict[int, Detection]:
        best: dict[int, Detection] = {}
        for reader in self.readers:
            model, settled = self.models.get(reader.name), set()
            asked = [way for way in ways if not model or self._is_worth_reading(way)]
            for index, reading in self.answers(reader, pyramid, [way.line for way in asked]):
                at, line, evidence = asked[index]
                if found := self._weighed(reader, line, reading, evidence):
                    earlier = best.get(at, found)
                    is_trusted = earlier.reader != found.reader or found.confidence >= earlier.confidence
                    best[at] = _likelier(earlier, found) if is_trusted else _likelier(found, earlier)
                    if not model or found.confidence >= model.enough:
                        settled.add(at)
            ways = [way for way in ways if way.at not in settled]
        return best

    def _is_worth_reading(self, way: Candidate) -> bool:
        """The glance cannot tell a lone Chinese character from an ornament, nor spell a column."""
        is_unknown = way.line.way.is_stacked or (way.line.glimpse is not None and way.line.glimpse.text == OTHER)
        return self.models[LEGIBLE](way.evidence) >= (HOPELESS_ALONE if is_unknown else HOPELESS)

    def _weighed(self, reader: GuardedReader, line: Line, reading: Reading, evidence: Evidence) -> Detection | None:
        """None for a reading that is too doubtful, or has no word that is allowed."""
        confidence, is_likely = reading.confidence, reading.confidence >= LIKELY
        if model := self.models.get(reader.name):
            confidence = model(evidence := evidence | of_reading(line, reading))
            if reader is self.readers[-1]:  # with none left to ask, a line that is partly right is better than none
                is_likely = max(confidence, self._right_share(reader, reading, evidence)) >= LEAST
                confidence = min(confidence, 1 - _dissent(line, reading.text) / 2)
            else:
                # Unless both looks are sure, the next reader is asked, and this matters only if that one differs.
                if min(confidence, of_both_looks(evidence)) < model.enough:
                    confidence = model.enough * self.models[DISPUTED](evidence)
                is_likely = confidence >= LIKELY
        if self.min_confidence is not None:
            is_likely = confidence >= self.min_confidence
        words = [word for word in reading.text.split() if self.allow is None or set(word) <= set(self.allow)]
        if not (is_likely and words):
            return None
        region = line.region
        return Detection(region.kind, " ".join(words), confidence, region.quad, reader=reader.name, curve=region.curve)

    def _right_share(self, reader: GuardedReader, reading: Reading, evidence: Evidence) -> float:
        """Of a line's words. The reader's own chance for a short word bounds it where the fit saw nothing alike."""
        if len(reading.text) <= SHORT_WORD or reading.text.isalnum():  # one word is right or not
            return 0
        return min(self.models[reader.name + WORDS](evidence), reading.confidence ** (SHORT_WORD / len(reading.text)))

    def lines(self, pyramid: Pyramid, regions: Sequence[Region]) -> list[list[Line]]:
        if self.network is None:
            return [[Line(region)] for region in regions]
        return orient(self.network, self.crop, self.workers, pyramid, regions)

    def answers(self, reader: GuardedReader, pyramid: Pyramid, lines: Sequence[Line]) -> Iterator[tuple[int, Reading]]:
        """What a reader makes of the lines, each with its line's index."""
        crops = [(index, crop) for index, line in enumerate(lines) for crop in self._crops(pyramid, line, reader)]
        found = reader.read_all([styled(crop, reader.image) for _, crop in crops], self.workers)
        for (index, _), readings in zip(crops, found, strict=True):
            if text := " ".join(word for reading in readings for word in reading.text.split()):
                chance = min(reading.confidence for reading in readings)
                seen = lines[index].glimpse if reader.name in self.models else None
                yield index, Reading(seen.respaced(text, chance) if seen else text, chance)

    def _crops(self, pyramid: Pyramid, line: Line, reader: GuardedReader) -> list[np.ndarray]:
        """Recognisers know some columns as they lie, and others only with their letters side by side."""
        crop = np.ascontiguousarray(line.way.applied(self.crop(pyramid, line.region, reader.height)))
        if line.is_levelled and (even := levelled(crop)) is not None:
            crop = even
        return [crop, *unstacked(crop)] if line.way.is_stacked else [crop]


def _dissent(line: Line, text: str) -> float:
    """How sure the glance is of another digit. No context tells which reader is right there, as it does in a word."""
    if line.glimpse is None:
        return 0
    ours, theirs = (re.findall(r"[0-9]", each) for each in (line.glimpse.text, text))
    return line.glimpse.sureness if len(ours) == len(theirs) and ours != theirs else 0


def _effort(line: Line) -> float:
    """Roughly what reading it will cost. The dearest go first, so that the threads end together."""
    return _aspect(line) * (1.05 - (line.glimpse.sureness**4 if line.glimpse else 0))


def _aspect(line: Line) -> float:
    length, height = extent(line.region.outline)
    return length / max(height, 1)


def _likelier(rival: Detection, trusted: Detection) -> Detection:
    """Two texts cannot both be right, so the rival has at most the chance that the trusted one leaves.

    A later reader is trusted over the glance, since its chance already allows for the glance's opinion.
    """
    if rival.text != trusted.text:
        rival = replace(rival, confidence=min(rival.confidence, 1 - trusted.confidence))
    return max(trusted, rival, key=lambda found: found.confidence)
