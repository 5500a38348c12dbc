"""Reads lines of text, and regions of a user's own kinds."""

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
from vision_text.reading.text.confidence import LEGIBLE, LOCATED, WORDS, Evidence, Model, of_line, of_reading
from vision_text.reading.text.crops import Crop, closer, line_crop, unstacked
from vision_text.reading.text.network import CROP_HEIGHT, GlanceNetwork
from vision_text.reading.text.orientation import Line, glimpsed, orient
from vision_text.reading.text.words import Parted, parted

HOPELESS = 0.08  # the chance of being legible below which a line is spared the fitted readers
LIKELY, LEAST = 0.5, 0.35  # by default: the confidence that an answer needs, and that of the last fitted reader
RELAY = "glance", "rapidocr"  # after the first of these readers, the second gets only the doubtful words
SHORT_WORD = 3  # characters
DOUBTFUL, PROMISING = 0.7, 0.3  # a line is read again below this confidence, and above this chance of being legible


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
        best = {
            at: each for found in self.workers.map(partial(self._read, pyramid), groups) for at, each in found.items()
        }
        return {region: [best[at]] if at in best else [] for at, region in enumerate(regions)}

    def _read(self, pyramid: Pyramid, lines: Mapping[int, list[Line]]) -> dict[int, Detection]:
        """A doubtful line that should be legible is read again in a closer frame, as blur makes lines look taller."""
        ways = [Candidate(at, line, of_line(line)) for at, own in lines.items() for line in own]
        best = self._answered(pyramid, ways)
        if self.network and any(reader.name in self.models for reader in self.readers):
            doubtful = [way for way in reversed(ways) if way.at not in best or best[way.at].confidence < DOUBTFUL]
            promising = {way.at: way for way in doubtful if self.models[LEGIBLE](way.evidence) > PROMISING}
            for at, found in self._answered(
                pyramid, [self._closer(pyramid, way) for way in promising.values()]
            ).items():
                first = best.setdefault(at, found)
                if first.text != found.text:  # the closer frame may cut marks, so it confirms nothing
                    best[at] = _likelier(found, first)
        return best

    def _closer(self, pyramid: Pyramid, way: Candidate) -> Candidate:
        assert self.network
        line = way.line._replace(region=closer(way.line.region))
        line = glimpsed(self.network, line, line.way.applied(self.crop(pyramid, line.region, CROP_HEIGHT)))
        return Candidate(way.at, line, of_line(line))

    def _answered(self, pyramid: Pyramid, ways: list[Candidate]) -> dict[int, Detection]:
        best: dict[int, Detection] = {}
        for reader in self.readers:
            model, settled = self.models.get(reader.name), set()
            asked = [way for way in ways if not model or self.models[LEGIBLE](way.evidence) >= HOPELESS]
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

    def _weighed(self, reader: GuardedReader, line: Line, reading: Reading, evidence: Evidence) -> Detection | None:
        """None for a reading that is too doubtful, or has no word that is allowed."""
        confidence, is_likely = reading.confidence, reading.confidence >= LIKELY
        if model := self.models.get(reader.name):
            if self.allow and line.glimpse:
                line = line._replace(glimpse=line.glimpse.within(self.allow))
            confidence = model(evidence := evidence | of_reading(line, reading))
            if reader is self.readers[-1]:  # with none left to ask, a line that is partly right is better than none
                is_likely = max(confidence, self._right_share(reader, reading, evidence)) >= LEAST
            else:
                # Unless both looks are sure, it stands only where the next reader fails, and so may be no text at all.
                if min(confidence, line.glimpse.chance(reading.text) if line.glimpse else 1) < model.enough:
                    confidence = min(confidence, model.enough) * self.models[LOCATED](evidence)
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
        if sum(map(str.isalnum, reading.text)) <= SHORT_WORD:
            return 0
        return min(self.models[reader.name + WORDS](evidence), reading.confidence ** (SHORT_WORD / len(reading.text)))

    def lines(self, pyramid: Pyramid, regions: Sequence[Region]) -> list[list[Line]]:
        if self.network is None:
            return [[Line(region)] for region in regions]
        return orient(self.network, self.crop, self.workers, pyramid, regions)

    def answers(self, reader: GuardedReader, pyramid: Pyramid, lines: Sequence[Line]) -> Iterator[tuple[int, Reading]]:
        """What a reader makes of the lines, each with its line's index."""
        parts = [(index, part) for index, line in enumerate(lines) for part in self._parts(pyramid, line, reader)]
        found = reader.read_all([styled(part.crop, reader.image) for _, part in parts], self.workers)
        for (index, part), readings in zip(parts, found, strict=True):
            if text := part.around(" ".join(reading.text for reading in readings)):
                if reader.name in self.models and (seen := lines[index].glimpse):
                    text = seen.respaced(text)
                yield index, Reading(text, part.chance * min((each.confidence for each in readings), default=0.5))

    def _parts(self, pyramid: Pyramid, line: Line, reader: GuardedReader) -> list[Parted]:
        """Recognisers know some columns as they lie, and others only with their letters side by side."""
        crop = np.ascontiguousarray(line.way.applied(self.crop(pyramid, line.region, reader.height)))
        if line.is_levelled and (even := levelled(crop)) is not None:
            crop = even
        if line.way.is_stacked:
            return [*map(Parted, (crop, *unstacked(crop)))]
        is_relieved = (self.readers[0].name, reader.name) == RELAY and self.allow is None
        return [parted(crop, line.glimpse) if is_relieved and line.glimpse else Parted(crop)]


def _effort(line: Line) -> float:
    """Roughly what reading it will cost. The dearest go first, so that the threads end together."""
    length, height = extent(line.region.outline)
    return length / max(height, 1) * (1.05 - (line.glimpse.sureness**4 if line.glimpse else 0))


def _likelier(rival: Detection, trusted: Detection) -> Detection:
    """Two texts cannot both be right, so the rival has at most the chance that the trusted one leaves.

    A later reader is trusted over the glance, since its chance already allows for the glance's opinion.
    """
    if rival.text != trusted.text:
        rival = replace(rival, confidence=min(rival.confidence, 1 - trusted.confidence))
    return max(trusted, rival, key=lambda found: found.confidence)
