"""The characters that are printed with a barcode. Guard bars cut through them, so they are often misread."""

import re
from collections.abc import Iterable, Sequence
from difflib import SequenceMatcher

import cv2

from vision_text.core.formats import LINEAR
from vision_text.core.geometry import sides
from vision_text.core.result import Detection, Readings

NEAR = 1.5  # a line's heights, from its middle to the bars
GUARD_BARS = "[\"'|]"  # what they are read as
ALIKE = 0.6  # the share of its characters that a caption has in common with the payload


def without_false_captions(readings: Readings, others: Iterable[Detection]) -> Readings:
    """Leaves out each line that lies at a barcode among `others` and repeats its payload, but not exactly or whole."""
    barcodes = [each for each in others if each.format in LINEAR]
    return {
        region: [each for each in found if each.kind != "text" or not _is_false(each, barcodes)]
        for region, found in readings.items()
    }


def _is_false(line: Detection, barcodes: Sequence[Detection]) -> bool:
    centre, reach = line.quad.mean(axis=0).tolist(), NEAR * sides(line.quad)[1]
    near = (code for code in barcodes if cv2.pointPolygonTest(code.quad, centre, True) > -reach)
    text, payloads = _bare(line.text), [_bare(code.text) for code in near]
    return text not in payloads and any(_repeats(re.sub(GUARD_BARS, "", text), payload) for payload in payloads)


def _bare(text: str | None) -> str:
    """Without what printers add to a payload."""
    return re.sub(r"[\s\x1d()*<>-]", "", text or "")


def _repeats(text: str, payload: str) -> bool:
    """A line with a word of its own, as in `ISBN 0-596-00857-0`, says more than the bars."""
    if re.match(r"\D{3}", text) and not set(text[:3]) & set(payload[:3]):
        return False
    blocks = SequenceMatcher(None, text, payload, autojunk=False).get_matching_blocks()
    return sum(block.size for block in blocks if block.size >= min(2, len(text))) >= ALIKE * len(text)
