"""Subtitles and listings, from records."""

from pathlib import Path

import numpy as np

from vision_text import Detection, Event, Frame, Result
from vision_text.core.geometry import quad_of_xyxy
from vision_text.sinks.listing import Listing
from vision_text.sinks.spans import Spans, Subtitles

FRAME = Frame(np.zeros((4, 4, 3), np.uint8), source="film.mp4")


def event(what, track, text, since, at=(0, 0)):
    quad = quad_of_xyxy(0, 0, 20 * len(text), 30) + np.float32(at)
    return Event.of(what, Detection("text", text, 0.9, quad, track), since)


def cues(*shown):
    """For lines that are given by their text, start, end and place."""
    events = [event("appeared", track, text, start, at) for track, (text, start, _, at) in enumerate(shown)]
    events += [event("left", track, text, end, at) for track, (text, _, end, at) in enumerate(shown)]
    subtitles = Subtitles({Path("film.mp4"): Path("film.srt")}, is_vtt=False)
    subtitles.write(Result(FRAME, [], events).to_dict())
    subtitles.close()
    blocks = [block.splitlines()[1:] for block in Path("film.srt").read_text().strip().split("\n\n")]
    return [(times[6:12], times[-6:], lines) for times, *lines in blocks]


def test_other_text_does_not_cut_a_cue(here):
    assert cues(("We must leave", 1, 5, (200, 400)), ("EXIT", 2, 3, (50, 50)), ("TV", 0, 9, (600, 10))) == [
        ("00,000", "09,000", ["TV"]),
        ("01,000", "05,000", ["We must leave"]),
        ("02,000", "03,000", ["EXIT"]),
    ]


def test_lines_and_halves_are_in_reading_order(here):
    shown = ("tonight", 1.04, 3, (250, 440)), ("leave", 1, 3, (380, 398)), ("We must", 1, 3.04, (200, 401))
    assert cues(*shown) == [("01,000", "03,040", ["We must leave", "tonight"])]


def test_brief_values_in_turn_are_cues_of_their_own(here):
    assert [lines for *_, lines in cues(("17", 1, 1.04, (0, 0)), ("18", 1.04, 1.08, (0, 0)))] == [["17"], ["18"]]


def test_a_correction_replaces_the_reading():
    events = [event("appeared", 1, "from", 2), event("changed", 1, "from a", 2), event("left", 1, "from a", 4)]
    (span,) = Spans().ended_by(Result(FRAME, [], events).to_dict())
    assert (span.text, span.start, span.end) == ("from a", 2, 4)


def test_the_listing_leaves_out_what_is_not_announced(capsys):
    listing, fragment = Listing(timed=True, headed=False), Detection("text", "PART 47", 1, np.zeros((4, 2)), 1)
    listing.write(Result(FRAME, [fragment]).to_dict())
    listing.write(Result(FRAME, [], [event("appeared", 1, "PART 4711", 1.5)]).to_dict())
    assert capsys.readouterr().out == "   1.50 s  PART 4711\n"
