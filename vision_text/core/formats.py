"""The names of code formats."""

import re
from collections.abc import Sequence

from vision_text.core.errors import UsageError

QR = ("QRCode", "MicroQRCode", "RMQRCode")
MATRIX = (*QR, "DataMatrix", "Aztec")
RETAIL = ("EAN13", "EAN8", "UPCA", "UPCE")
LINEAR = (*RETAIL, "Code128", "Code39", "Code93", "Codabar", "ITF", "DataBar", "DataBarExp")
BARS = ("PDF417", *LINEAR)
DEFAULT = (*MATRIX, *BARS)
# An ArUco name without a count stands for all 1,000 ids. The smaller dictionaries are the first ids of that one.
ARUCO = tuple(f"ArUco{side}x{side}{count}" for side in range(4, 8) for count in ("", "-50", "-100", "-250"))
MARKERS = (*ARUCO, "ArUcoOriginal", "AprilTag16h5", "AprilTag25h9", "AprilTag36h10", "AprilTag36h11")
GROUPS = {"qr": QR, "databar": LINEAR[-2:], "1d": LINEAR, "default": DEFAULT, "all": DEFAULT}


def parse_formats(names: Sequence[str]) -> tuple[str, ...]:
    known = {_key(name): (name,) for name in (*DEFAULT, *MARKERS)} | GROUPS
    if unknown := [name for name in names if _key(name) not in known]:
        listed = ", ".join(dict.fromkeys([*GROUPS, *map(str.lower, DEFAULT), *map(str.lower, MARKERS)]))
        raise UsageError(f"there is no code format {unknown[0]!r}; there are: {listed}")
    return tuple(dict.fromkeys(each for name in names for each in known[_key(name)]))


def among(formats: Sequence[str], family: Sequence[str]) -> tuple[str, ...]:
    return tuple(name for name in formats if name in family)


def _key(name: str) -> str:
    return re.sub(r"[-_ ]", "", name).lower()
