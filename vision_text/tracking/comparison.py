"""A line's new reading beside what its track holds: the measures that `verdicts` decides by."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from vision_text.core.geometry import axes, reaches_edge, sides
from vision_text.core.pyramid import Pyramid
from vision_text.core.result import Detection
from vision_text.tracking.pieces import foreign, is_piece
from vision_text.tracking.states import State
from vision_text.tracking.track import Track
from vision_text.tracking.votes import SURE

CHARACTER = 0.5  # about the width of one
UNEVEN = 0.1  # the share of a line's length by which narrow and wide letters may shift a piece


@dataclass(frozen=True)
class Comparison:
    """Lengths are in heights of the track's line."""

    track: Track
    reading: Detection
    pyramid: Pyramid

    @property
    def text(self) -> str:
        return self.reading.text or ""

    @property
    def is_sure(self) -> bool:
        return self.reading.confidence >= SURE

    @cached_property
    def new_characters(self) -> int:
        return foreign(self.text, self.track.text)

    @property
    def shortfall(self) -> float:
        """By how much the reading's box is the shorter."""
        return self._length - sides(self.reading.quad)[0] / self._height

    @property
    def was_at_edge(self) -> bool:
        """Whether the frame's edge may have cut what the track holds."""
        return reaches_edge(self.track.reading.quad, self.pyramid.size)

    @cached_property
    def is_piece(self) -> bool:
        """Whether it is a piece of the track's text at that piece's place, unlike a subtitle that repeats a word."""
        whole = self.track.text
        starts = [at for at in range(len(whole)) if whole.startswith(self.text, at)]
        middles = self._length * ((np.array(starts) + len(self.text) / 2) / len(whole) - 0.5)
        misses = np.abs(np.abs(middles) - abs(self._reached.mean()))
        is_in_place = not starts or misses.min() < CHARACTER + UNEVEN * self._length
        return is_piece(self.text, whole) and (is_in_place or self.track.state is State.COVERED)

    @property
    def is_less(self) -> bool:
        """Whether it has lost characters, and not gained others beyond an end as a ticker does."""
        has_gained = self.new_characters and np.abs(self._reached).max() > self._length / 2 + CHARACTER
        is_cut = self.reading.partial or self.shortfall > CHARACTER
        return is_piece(self.text, self.track.text) and is_cut and not has_gained

    @property
    def _height(self) -> float:
        return max(sides(self.track.quad)[1], 1)

    @property
    def _length(self) -> float:
        return sides(self.track.quad)[0] / self._height

    @cached_property
    def _reached(self) -> np.ndarray:
        """The reading's corners along the track's line, from its middle."""
        along = axes(self.track.quad)[0] / max(sides(self.track.quad)[0], 1)
        return (self.reading.quad - self.track.quad.mean(axis=0)) @ along / self._height
