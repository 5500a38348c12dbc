"""The life of a track. These are all its states and transitions; docs/tracking.md draws them."""

from enum import Enum, auto

from vision_text.core.result import EventType


class State(Enum):
    TENTATIVE = auto()  # read, but not announced: it waits to be seen whole, or for readings that agree
    VISIBLE = auto()
    COVERED = auto()  # something has moved in front of it
    MISSING = auto()  # it has vanished, and may come back
    GONE = auto()


class Signal(Enum):
    CONFIRM = auto()  # it has a reading to announce
    SEE = auto()
    COVER = auto()
    MISS = auto()
    END = auto()  # it left the frame, was not seen for too long, was only a scrap, or its stream ended


TRANSITIONS: dict[tuple[State, Signal], tuple[State, EventType | None]] = {
    (State.TENTATIVE, Signal.CONFIRM): (State.VISIBLE, "appeared"),
    (State.TENTATIVE, Signal.END): (State.GONE, None),
    (State.VISIBLE, Signal.CONFIRM): (State.VISIBLE, "changed"),
    (State.VISIBLE, Signal.COVER): (State.COVERED, None),
    (State.VISIBLE, Signal.MISS): (State.MISSING, None),
    (State.VISIBLE, Signal.END): (State.GONE, "left"),
    (State.COVERED, Signal.CONFIRM): (State.COVERED, "changed"),
    (State.COVERED, Signal.SEE): (State.VISIBLE, None),
    (State.COVERED, Signal.END): (State.GONE, "left"),
    (State.MISSING, Signal.CONFIRM): (State.MISSING, "changed"),
    (State.MISSING, Signal.SEE): (State.VISIBLE, None),
    (State.MISSING, Signal.COVER): (State.COVERED, None),
    (State.MISSING, Signal.END): (State.GONE, "left"),
}

# Seconds for which a track outlives its last sighting.
PATIENCE = {State.TENTATIVE: 0.5, State.VISIBLE: 0.5, State.MISSING: 0.5, State.COVERED: 3.0}


def after(state: State, signal: Signal) -> tuple[State, EventType | None]:
    """The next state, and the event that tells of it. A signal that is not in the table changes nothing."""
    return TRANSITIONS.get((state, signal), (state, None))
