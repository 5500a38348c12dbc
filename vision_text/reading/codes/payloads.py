"""A code's payload as it is printed, whichever reader read it."""

import re
from collections.abc import Sequence

import numpy as np

from vision_text.core.reader import Reading
from vision_text.core.result import Detection

SEPARATOR = "\x1d"


def detection(reading: Reading, quad: np.ndarray, reader: str, formats: Sequence[str]) -> Detection:
    """An EAN-13 that starts with a zero has the bars of a UPC-A, and is that unless only EAN-13 is asked for."""
    text, name = reading.text, reading.format
    if name == "EAN13" and text.startswith("0") and "UPCA" in formats:
        text, name = text[1:], "UPCA"
    values = gs1_values(text) if reading.is_gs1 else None
    return Detection("code", text, reading.confidence, quad, None, reader, name, reading.bytes, gs1=values)


def gs1_values(text: str) -> dict[str, str] | None:
    """By application identifier. None for a message that breaks GS1's rules, as its values would be guesses."""
    from biip import ParseError  # its table takes a third of a second to load
    from biip.gs1_application_identifiers import GS1ApplicationIdentifier

    values: dict[str, str] = {}
    for rest in text.split(SEPARATOR):
        while rest:
            try:
                identifier = GS1ApplicationIdentifier.extract(rest)
            except ParseError:
                return None
            element = re.match(identifier.pattern.removesuffix("$"), rest)
            if not element or (identifier.separator_required and element[0] != rest):
                return None
            value, rest = element[0].removeprefix(identifier.ai), rest[element.end() :]
            if values.setdefault(identifier.ai, value) != value:
                return None
    return values
