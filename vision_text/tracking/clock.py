"""The time by which tracks wait: in seconds, so that they behave alike at any frame rate."""

from typing import NamedTuple

from vision_text.core.frame import Frame

NOMINAL_STEP = 1 / 30  # seconds between frames that have no times of their own
LONGEST_STEP = 0.2  # that a frame counts for, so that even in a time-lapse a wait lasts for some frames


class Moment(NamedTuple):
    time: float  # the frame's own, for events
    number: int = 0  # of the frame, among those that were processed
    clock: float = 0.0  # for waits
    step: float = NOMINAL_STEP  # since the frame before, for speeds

    def next(self, frame: Frame) -> "Moment":
        step = frame.time - self.time if frame.timed and frame.time > self.time else NOMINAL_STEP
        return Moment(frame.time, self.number + 1, self.clock + min(step, LONGEST_STEP), step)

    def since(self, earlier: "Moment") -> float:
        """Seconds, rounded so that a sum of steps does not fall just short of a wait."""
        return round(self.clock - earlier.clock, 4)
