"""The names of code formats."""

import re
from collections.abc import Sequence

from vision_text.core.errors import UsageError

SQUARE = ("QRCode", "MicroQRCode", "RMQRCode", "DataMatrix", "Aztec")  # the code cascade finds these
LINEAR = ("EAN13", "EAN8", "UPCA", "UPCE", "Code128", "Code39", "Code93", "Codabar", "ITF", "DataBar", "DataBarExp")
DEFAULT = ALL = (*SQUARE, "PDF417", *LINEAR)
NAMES = {name.lower(): (name,) for name in ALL} | {"qr": SQUARE[:3], "1d": LINEAR, "default": DEFAULT, "all": ALL}


def parse_formats(names: Sequence[str]) -> tuple[str, ...]:
    formats: list[str] = []
    for name in names:
        if (key := re.sub(r"[-_ ]", "", name).lower()) not in NAMES:
            raise UsageError(f"there is no code format {name!r}; there are: {', '.join(NAMES)}")
        formats += NAMES[key]
    return tuple(dict.fromkeys(formats))


def has_bars(formats: Sequence[str]) -> bool:
    """Whether any of them is one that the code cascade does not find."""
    return not set(formats) <= set(SQUARE)
