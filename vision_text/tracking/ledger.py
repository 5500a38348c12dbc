"""Takes tracks through their states, and writes down the events."""

from dataclasses import dataclass, field, replace
from difflib import SequenceMatcher

from vision_text.core.result import Event
from vision_text.tracking.clock import Moment
from vision_text.tracking.states import Signal, after
from vision_text.tracking.track import Track
from vision_text.tracking.votes import SURE, content, is_lone

# Seconds before a reading is announced.
STEADY = 0.1  # with something beside the line, for which that must have kept its distance
RESTLESS = 1.0  # where it never does, or where the readings never agree
INCOMPLETE = 3.0  # of a line that stays partial, or a code that stays undecoded


@dataclass
class Ledger:
    now: Moment
    last_id: int
    events: list[Event] = field(default_factory=list)

    def new_id(self) -> int:
        self.last_id += 1
        return self.last_id

    def signal(self, track: Track, signal: Signal) -> Track:
        """The only place where a track's state changes."""
        state, what = after(track.state, signal)
        if what is None:
            return track if state is track.state else replace(track, state=state)
        reading, start = track.reading, track.votes.since
        if what == "left":
            reading, start = track.told or reading, track.unseen or self.now
        quad = track.origin if track.unseen and track.origin is not None else track.quad
        since = max(start.time, track.told_since) if track.told else start.time
        self.events.append(Event.of(what, replace(reading, track=track.id, quad=quad), since))
        return replace(track, state=state, told=reading, told_since=since)

    def announce(self, track: Track) -> Track:
        """Tells what the track says, if that is news and there is no more to wait for."""
        return self.signal(track, Signal.CONFIRM) if _has_news(track) and _is_ripe(track, self.now) else track

    def settle(self, track: Track) -> Track:
        """Tells what the track says, since it is about to be lost. A scrap must have been sure, and no lone mark."""
        is_scrap = track.reading.partial or track.reading.text is None or track.votes.misses > 0
        is_credible = track.votes.lead >= SURE and not is_lone(track.reading) if is_scrap else track.votes.lead > 0
        return self.signal(track, Signal.CONFIRM) if _has_news(track) and is_credible else track

    def end(self, track: Track) -> Track:
        return self.signal(self.settle(track), Signal.END)


def _has_news(track: Track) -> bool:
    return track.told is None or content(track.told) != content(track.reading)


def is_steady(track: Track, now: Moment) -> bool:
    """Whether nothing beside the line can be hiding a part of it."""
    if track.ground is None or track.ground.is_open or now.since(track.steady) >= STEADY:
        return True
    if now.since(track.held_since) >= RESTLESS:
        return True
    return track.votes.since == now and track.ground.is_framed


def _is_ripe(track: Track, now: Moment) -> bool:
    reading, votes = track.reading, track.votes
    if not (track.shown and votes.of(reading) >= SURE):
        return False
    if reading.text is None:
        return now.since(votes.since) >= INCOMPLETE
    if reading.partial:
        return now.since(track.steady) >= INCOMPLETE or _has_scrolled(track)
    if track.told and not track.told.partial:
        return True
    return (votes.lead >= SURE and is_steady(track, now)) or now.since(track.held_since) >= RESTLESS


def _has_scrolled(track: Track) -> bool:
    """A line that is cut at both ends will never be whole. It is told again when most of what was told has gone."""
    if not (track.ground and track.ground.is_cut_twice):
        return False
    told = (track.told and track.told.text) or ""
    return SequenceMatcher(None, told, track.text, False).find_longest_match().size <= len(told) / 3
