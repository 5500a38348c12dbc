"""Tells the pieces of a thing from things of their own, so that no piece is announced."""

from collections.abc import Sequence
from difflib import SequenceMatcher

import numpy as np

from vision_text.core.formats import LINEAR
from vision_text.core.geometry import cover, grown, is_on_code, sides
from vision_text.core.result import Detection
from vision_text.tracking.clock import Moment
from vision_text.tracking.motion import REACH
from vision_text.tracking.places import MOSTLY, OVERLAP, Places
from vision_text.tracking.track import Track
from vision_text.tracking.votes import SURE, content

GARBLED, GARBLED_SHARE = 2, 1 / 3  # of a piece's characters, by the cuts at its two ends
SHORTEST_WORD = 3  # characters
WORD_GAP, ROW_INSET = 1.5, 0.3  # heights: beyond a line's ends, and within its sides, where its next word would be


def foreign(piece: str, whole: str) -> int:
    """How many of a text's characters are not in another, in order."""
    piece, whole = (text.replace(" ", "") for text in (piece, whole))
    return len(piece) - sum(block.size for block in SequenceMatcher(None, piece, whole, False).get_matching_blocks())


def is_piece(piece: str, whole: str) -> bool:
    """Whether a text may be what is left of another when something hides a part."""
    return len(piece) < len(whole) and foreign(piece, whole) <= min(GARBLED, (len(piece) + 1) * GARBLED_SHARE)


def is_part_of(reading: Detection, track: Track) -> bool:
    """For a further reading at a track's place. The box of a piece beside a passer-by may be of any shape."""
    return cover(reading.quad, track.quad) >= OVERLAP or is_piece(reading.text or "", track.text)


def is_repeat(reading: Detection, track: Track) -> bool:
    """A line may be read in two boxes, the looser with scraps around it, and a barcode at several heights."""
    if reading.text is None or track.unseen:
        return False
    is_looser = (
        track.told and reading.kind == "text" and reading.confidence < SURE and is_piece(track.text, reading.text)
    )
    if not is_looser and content(reading) != content(track.reading):
        return False
    if reading.format in LINEAR:
        return cover(track.quad, grown(reading.quad, 0, sides(reading.quad)[0] / 10)) > 0.1
    return max(cover(track.quad, reading.quad), cover(reading.quad, track.quad)) > OVERLAP


def may_go_on(track: Track, entering: Sequence[np.ndarray]) -> bool:
    """Whether a piece that is still coming into view may turn out to be the next word of a new line."""
    if track.told or track.reading.partial or track.kind != "text":
        return False
    height = sides(track.quad)[1]
    return any(cover(quad, grown(track.quad, WORD_GAP * height, -ROW_INSET * height)) for quad in entering)


def is_absorbed(track: Track, others: Places, now: Moment) -> bool:
    """Whether it has turned out to be a part of another line, or of a code."""
    if track.told is None and track.kind == "text":
        wholes = (each for each in others.at(track.quad, "text") if each.anchored == now or (each.told and each.shown))
        if any(is_piece(track.text, whole.text) and cover(_spine(whole.quad), track.quad) for whole in wholes):
            return True
    return track.anchored != now and _is_overwritten(track, others, now)


def _spine(line: np.ndarray) -> np.ndarray:
    """Its middle, which the boxes of its neighbours do not reach."""
    inset = -ROW_INSET * min(sides(line))
    return grown(line, inset, inset)


def _is_overwritten(track: Track, others: Places, now: Moment) -> bool:
    """By a reading of this frame. A scrap gives way to anything, and what was announced only to a sure reading."""
    is_cut = track.reading.partial or (track.ground is not None and track.ground.is_abutted)
    is_scrap = track.told is None and (is_cut or len(track.text) < SHORTEST_WORD)
    reach = REACH if is_scrap and is_cut and track.doubted else 0  # it may have drifted while it was hidden
    for whole in others.at(grown(track.quad, reach, reach), track.kind):
        if whole.anchored == now and (track.told is None or whole.votes.lead >= SURE):
            is_in_its_text = foreign(track.text, whole.text) <= len(track.text) * GARBLED_SHARE
            is_on_it = cover(track.quad, whole.quad) > MOSTLY and (is_scrap or is_in_its_text)
            if is_on_it or (reach and is_in_its_text and 0 < len(track.text) < len(whole.text)):
                return True
    codes = others.at(track.quad, "code") if track.kind == "text" and is_scrap else {}
    return any(code.anchored == now and code.text and is_on_code(track.quad, code.quad) for code in codes)
