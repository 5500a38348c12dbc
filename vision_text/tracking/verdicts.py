"""What a reading means for its track. The text alone cannot tell, so the pixels are asked too."""

import math
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from vision_text.core.formats import LINEAR
from vision_text.core.geometry import axes, cover, quad_of_xyxy, reaches_edge, sides
from vision_text.core.pyramid import Pyramid
from vision_text.core.result import Detection
from vision_text.tracking.ledger import STEADY
from vision_text.tracking.motion import centre
from vision_text.tracking.occlusion import SHIFT, ground_of
from vision_text.tracking.pieces import GARBLED, GARBLED_SHARE, foreign, is_piece
from vision_text.tracking.states import State
from vision_text.tracking.track import Track
from vision_text.tracking.votes import SURE, content, is_respaced

PERSISTENT = 0.5  # seconds after which a rival wins that blur or something in front might also explain
CHARACTER = 0.5  # heights of a line; about the width of one
INTACT = 0.9  # the share of a template's cells that remain where nothing has gone


class Meaning(Enum):
    OPINION = auto()  # on the same content, whether it agrees or not
    MORE = auto()  # of a thing that was only partly in view
    LESS = auto()  # what the frame's edge, a passer-by or the locator has left of the line
    RIVAL = auto()  # the content may have changed
    NOTHING = auto()  # it says no more than a failed reading
    OTHER = auto()  # it is of another thing


class Verdict(NamedTuple):
    meaning: Meaning
    wait: float = 0.0  # seconds for which a rival must last
    is_covered: bool = False
    quad: np.ndarray | None = None  # of the whole line, by what remains of it


def verdict_on(track: Track, reading: Detection, pyramid: Pyramid, is_cut: bool) -> Verdict:
    held, is_alike = track.reading, track.fit.is_alike
    if content(reading) == content(held) or (is_alike and is_respaced(reading, held)):
        return Verdict(Meaning.OPINION)
    if reading.text is None:
        return Verdict(Meaning.NOTHING)
    if held.text is None or _shows_more(track, reading, pyramid):
        return Verdict(Meaning.MORE)
    if track.kind == "text" and (is_alike or not is_cut) and (verdict := _if_hidden(track, reading, pyramid)):
        return verdict
    if track.unseen or (is_cut and not is_alike):
        return Verdict(Meaning.OTHER)
    if track.kind == "code":  # error correction vouches for a reading, but a barcode has none
        return Verdict(Meaning.RIVAL if track.doubted or reading.format not in LINEAR else Meaning.OPINION)
    is_sure = reading.confidence >= SURE
    if track.is_altered and (is_sure or not is_alike):
        return Verdict(Meaning.RIVAL)
    if track.is_altered or (track.doubted and is_sure) or _shortfall(track, reading) < -CHARACTER:
        return Verdict(Meaning.RIVAL, STEADY if is_sure or held.confidence < SURE else PERSISTENT)
    return Verdict(Meaning.OPINION)


def is_crossed(track: Track, quad: np.ndarray, pyramid: Pyramid) -> bool:
    """Whether something lies over a line's ground. A code has no ground, and only what remains of it can tell."""
    return track.ground is None or ground_of(pyramid, quad, track.ground).is_crossed(track.ground)


def _shows_more(track: Track, reading: Detection, pyramid: Pyramid) -> bool:
    """Whether the track has only been a part of a line, and what hides the rest has moved."""
    held, text, ground = track.reading, reading.text or "", track.ground
    if not (ground and (held.partial or track.told is None)):
        return False
    is_shorter = reading.partial or _shortfall(track, reading) > CHARACTER
    has_news = foreign(text, track.text) and _overhang(track, reading) > CHARACTER
    is_less = is_piece(text, track.text) and is_shorter and not has_news
    has_slid = abs(centre(track.quad) - centre(held.quad)) > SHIFT * sides(held.quad)[1]
    is_at_edge = reaches_edge(held.quad, pyramid.size)
    if is_at_edge and not is_less and (has_slid if track.fit.is_alike else track.told is None):
        return True
    if ground.is_open or is_less or (len(text) < len(track.text) and _shortfall(track, reading) > CHARACTER):
        return False
    if not track.doubted and abs(_shortfall(track, reading)) < CHARACTER:  # the same pixels, read another way
        return False
    if is_piece(track.text, text) or (held.partial and track.told is None and not is_at_edge):
        return True
    return ground.has_step and ground_of(pyramid, track.quad, ground).has_shifted(ground)


def _if_hidden(track: Track, reading: Detection, pyramid: Pyramid) -> Verdict | None:
    """None where the reading cannot be put down to a part of the line being out of sight."""
    text = reading.text or ""
    is_part, strangers = is_piece(text, track.text), foreign(text, track.text)
    is_part &= track.state is State.COVERED or _is_in_place(track, reading)
    sticks_out = not track.reading.partial and cover(track.quad, quad_of_xyxy(0, 0, *pyramid.size)) < 0.97
    if reading.partial and reaches_edge(track.quad, pyramid.size) and (is_part or sticks_out):
        return Verdict(Meaning.LESS)
    if reading.confidence >= SURE and strangers > max(GARBLED, len(text) * GARBLED_SHARE):
        return None
    remains, quad = track.template.remains(pyramid, track.quad)
    is_recognised = bool(remains or is_part or track.fit.is_alike)
    if (is_recognised or track.state is State.COVERED) and is_crossed(track, quad, pyramid):
        if not is_recognised:
            return Verdict(Meaning.NOTHING)
        meaning = Meaning.LESS if is_part and not strangers else Meaning.RIVAL
        is_reworded = reading.confidence >= SURE and strangers > GARBLED
        return Verdict(meaning, math.inf if is_part else STEADY if is_reworded else PERSISTENT, True, quad)
    if not is_part:
        return None
    if track.told is None and track.doubted and track.ground and track.ground.has_step:  # it has had no clear view
        return Verdict(Meaning.LESS, is_covered=True, quad=quad)
    is_untroubled = not track.doubted and not track.rival
    if _shortfall(track, reading) > (0.3 if is_untroubled else 1 if remains >= INTACT else math.inf):
        return Verdict(Meaning.LESS, quad=quad)
    # The line has lost a character, unless something of the ground's own colour is passing.
    return Verdict(Meaning.RIVAL, STEADY, quad=quad) if remains else None


def _is_in_place(track: Track, piece: Detection) -> bool:
    """Whether a piece lies where its characters do in the line, unlike a new subtitle that repeats a word."""
    text, (length, height) = piece.text or "", sides(track.quad)
    along = axes(track.quad)[0] / max(length, 1)
    middle = float((piece.quad - track.quad).mean(axis=0) @ along)
    places = [at for at in range(len(track.text)) if track.text.startswith(text, at)]
    offsets = (length * ((at + len(text) / 2) / len(track.text) - 0.5) for at in places)
    return not places or any(abs(abs(offset) - abs(middle)) < height / 2 + length / 10 for offset in offsets)


def _overhang(track: Track, reading: Detection) -> float:
    """By how many of the track's heights the reading goes on beyond one of its ends."""
    length, height = sides(track.quad)
    reached = (reading.quad - track.quad.mean(axis=0)) @ axes(track.quad)[0] / max(length, 1)
    return (float(np.abs(reached).max()) - length / 2) / max(height, 1)


def _shortfall(track: Track, reading: Detection) -> float:
    """By how many of its heights the track's box is the longer."""
    length, height = sides(track.quad)
    return (length - sides(reading.quad)[0]) / max(height, 1)
