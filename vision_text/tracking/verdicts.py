"""What a reading means for its track. The text alone cannot tell, so the pixels are asked too."""

import math
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from vision_text.core.formats import LINEAR
from vision_text.core.geometry import in_frame, reaches_edge, sides
from vision_text.core.pyramid import Pyramid
from vision_text.core.result import Detection
from vision_text.tracking.comparison import CHARACTER, Comparison
from vision_text.tracking.ledger import STEADY
from vision_text.tracking.motion import centre
from vision_text.tracking.occlusion import SHIFT, Ground, ground_of
from vision_text.tracking.pieces import GARBLED, GARBLED_SHARE, is_piece
from vision_text.tracking.states import State
from vision_text.tracking.track import Track
from vision_text.tracking.votes import SURE, content, is_respaced

PERSISTENT = 0.5  # seconds after which a rival wins that blur or something in front might also explain
IN_FRAME = 0.97  # the share of a line that may still have all its characters in view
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
    """The first explanation that fits. `is_cut` says that this frame has nothing in common with the last."""
    held, is_alike, compared = track.reading, track.fit.is_alike, Comparison(track, reading, pyramid)
    is_lost_in_cut = is_cut and not is_alike
    if content(reading) == content(held) or (is_alike and is_respaced(reading, held)):
        return Verdict(Meaning.OPINION)
    if reading.text is None:
        return Verdict(Meaning.NOTHING)
    if held.text is None or _shows_more(compared):
        return Verdict(Meaning.MORE)
    if track.kind == "text" and not is_lost_in_cut and (verdict := _if_hidden(compared)):
        return verdict
    if track.unseen or is_lost_in_cut:
        return Verdict(Meaning.OTHER)
    if track.kind == "code":  # error correction vouches for a reading, but a barcode has none
        return Verdict(Meaning.RIVAL if track.doubted or reading.format not in LINEAR else Meaning.OPINION)
    return _if_in_full_view(compared)


def is_crossed(track: Track, quad: np.ndarray, pyramid: Pyramid) -> bool:
    """Whether something lies over a line's ground. A code has no ground, and only what remains of it can tell."""
    return track.ground is None or ground_of(pyramid, quad, track.ground).is_crossed(track.ground)


def _shows_more(compared: Comparison) -> bool:
    """Whether the track has only been a part of a line, and what hid the rest has moved."""
    track = compared.track
    if not track.ground or (track.told and not track.reading.partial) or compared.is_less:
        return False
    return _has_come_in(compared) or _has_come_out(compared, track.ground)


def _has_come_in(compared: Comparison) -> bool:
    """Over the frame's edge. A new line may come too fast for its template."""
    track, first = compared.track, compared.track.reading.quad
    has_slid = abs(centre(track.quad) - centre(first)) > SHIFT * sides(first)[1]
    return compared.was_at_edge and (has_slid if track.fit.is_alike else track.told is None)


def _has_come_out(compared: Comparison, ground: Ground) -> bool:
    """From behind something."""
    track, held = compared.track, compared.track.reading
    has_shrunk = len(compared.text) < len(track.text) and (compared.shortfall > CHARACTER or held.confidence >= SURE)
    is_same_view = not track.doubted and abs(compared.shortfall) < CHARACTER
    if ground.is_open or has_shrunk or is_same_view:
        return False
    was_covered = held.partial and track.told is None and not compared.was_at_edge
    if was_covered or is_piece(track.text, compared.text):
        return True
    return not track.unseen and ground.has_step and ground_of(compared.pyramid, track.quad, ground).has_shifted(ground)


def _if_hidden(compared: Comparison) -> Verdict | None:
    """None where the reading cannot be put down to a part of the line being out of sight."""
    track = compared.track
    if _is_leaving(compared):
        return Verdict(Meaning.LESS)
    if compared.is_sure and compared.new_characters > max(GARBLED, GARBLED_SHARE * len(compared.text)):
        return None
    remains, quad = track.template.remains(compared.pyramid, track.quad)
    is_recognised = bool(remains or compared.is_piece or track.fit.is_alike)
    if (is_recognised or track.state is State.COVERED) and is_crossed(track, quad, compared.pyramid):
        return _if_covered(compared, quad) if is_recognised else Verdict(Meaning.NOTHING)
    return _if_shortened(compared, remains, quad) if compared.is_piece else None


def _is_leaving(compared: Comparison) -> bool:
    """Over the frame's edge. Once a whole line sticks out, even a garbled reading is only what is left of it."""
    track, size = compared.track, compared.pyramid.size
    sticks_out = not track.reading.partial and in_frame(track.quad, size) < IN_FRAME
    is_rest = sticks_out or is_piece(compared.text, track.text)
    return compared.reading.partial and reaches_edge(track.quad, size) and is_rest


def _if_covered(compared: Comparison, quad: np.ndarray) -> Verdict:
    """A piece never wins against its line, however long it lasts. Other words do, the sooner the more they differ."""
    if compared.is_piece:
        return Verdict(Meaning.RIVAL if compared.new_characters else Meaning.LESS, math.inf, True, quad)
    is_reworded = compared.is_sure and compared.new_characters > GARBLED
    return Verdict(Meaning.RIVAL, STEADY if is_reworded else PERSISTENT, True, quad)


def _if_shortened(compared: Comparison, remains: float, quad: np.ndarray) -> Verdict | None:
    """A piece, with nothing to be seen in front of the line."""
    track = compared.track
    if track.told is None and track.doubted and track.ground and track.ground.has_step:  # it has had no clear view
        return Verdict(Meaning.LESS, is_covered=True, quad=quad)
    is_untroubled = not track.doubted and not track.rival
    lost = compared.shortfall / CHARACTER  # one character may fade and leave the template intact
    if (lost > 1 and is_untroubled) or (lost > 2 and remains >= INTACT):  # only the locator has cut it
        return Verdict(Meaning.LESS, quad=quad)
    # The line has lost a character, unless something of the ground's own colour is passing.
    return Verdict(Meaning.RIVAL, STEADY, quad=quad) if remains else None


def _if_in_full_view(compared: Comparison) -> Verdict:
    """The clearer the change, in the pixels and in the reading, the less its rival has to wait."""
    track = compared.track
    if track.is_altered and (compared.is_sure or not track.fit.is_alike):
        return Verdict(Meaning.RIVAL)
    if track.is_altered or (track.doubted and compared.is_sure) or compared.shortfall < -CHARACTER:
        return Verdict(Meaning.RIVAL, STEADY if compared.is_sure or track.reading.confidence < SURE else PERSISTENT)
    return Verdict(Meaning.OPINION)
