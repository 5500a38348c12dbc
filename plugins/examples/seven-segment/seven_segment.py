"""Reads seven-segment displays, upright or slanted: digits, a minus sign, decimal points and colons."""

import cv2
import numpy as np

from vision_text import Reading, reader

# Where each segment's middle lies in a digit's box: left, top, right and bottom, as shares.
SEGMENTS = {
    "a": (0.35, 0.0, 0.65, 0.15),
    "b": (0.7, 0.2, 1.0, 0.35),
    "c": (0.7, 0.65, 1.0, 0.8),
    "d": (0.35, 0.85, 0.65, 1.0),
    "e": (0.0, 0.65, 0.3, 0.8),
    "f": (0.0, 0.2, 0.3, 0.35),
    "g": (0.35, 0.42, 0.65, 0.58),
}
HOLES = (0.4, 0.22, 0.6, 0.34), (0.4, 0.66, 0.6, 0.78)  # no digit has ink here, and most letters do
DIGITS = {"abcdef": "0", "abdeg": "2", "abcdg": "3", "bcfg": "4", "acdfg": "5", "acdefg": "6", "cdefg": "6"}
DIGITS |= {"abc": "7", "abcf": "7", "abcdefg": "8", "abcdfg": "9", "abcfg": "9"}


@reader(kind="text", image="otsu", name="seven-segment", height=64, thread_safe=True)
class SevenSegment:
    """`lit` is the share of a segment's place that must be inked."""

    def __init__(self, lit: float = 0.25) -> None:
        self.lit = lit

    def __call__(self, crop: np.ndarray) -> Reading | None:
        ink = _upright(_without_frame(crop == 0))
        rows = np.flatnonzero(ink.any(axis=1))
        if len(rows) < 20:
            return None
        ink = ink[rows[0] : rows[-1] + 1]
        # A point may sit under its digit's corner, so the digits are told apart above it.
        signs = [(left, self._sign(ink[:, left:right])) for left, right in _runs(ink[: -len(ink) // 6].any(axis=0))]
        gaps = ~ink[: -len(ink) // 6].any(axis=0)
        signs += [(left, ".") for left, right in _runs(ink.any(axis=0) & gaps) if right - left >= len(ink) / 20]
        text = "".join(sign for _, sign in sorted(signs))
        return Reading(text, 0.95) if "?" not in text and any(map(str.isdigit, text)) else None

    def _sign(self, ink: np.ndarray) -> str:
        height, width = ink.shape
        inked = ink.any(axis=1)
        if not (inked[: height // 5].any() or inked[-height // 5 :].any()):
            return ":" if len(_runs(inked)) == 2 else "-" if width > height / 5 else ""
        if width < height / 3.5:
            return "1" if inked.mean() > 0.6 else ":"
        if any(_share(ink, *hole) > 0.2 for hole in HOLES):
            return "?"
        return DIGITS.get("".join(name for name, box in SEGMENTS.items() if _share(ink, *box) > self.lit), "?")


def _share(ink: np.ndarray, left: float, top: float, right: float, bottom: float) -> float:
    height, width = ink.shape
    return float(ink[int(top * height) : int(bottom * height) + 1, int(left * width) : int(right * width) + 1].mean())


def _runs(flags: np.ndarray) -> list[list[int]]:
    return np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2).tolist()


def _without_frame(ink: np.ndarray) -> np.ndarray:
    """Drops what touches the crop's top or bottom, such as the bezel."""
    owners = cv2.connectedComponents(ink.view(np.uint8))[1]
    return ink & ~np.isin(owners, owners[[0, -1]])


def _upright(ink: np.ndarray) -> np.ndarray:
    """Undoes the slant under which the ink piles up in the fewest columns."""
    height, width = ink.shape
    shears = (np.array([[1, slant, -slant * height / 2], [0, 1, 0]]) for slant in np.arange(-0.06, 0.3, 0.02))
    views = (cv2.warpAffine(ink.view(np.uint8), shear, (width, height)) > 0 for shear in shears)
    return max(views, key=lambda view: (view.sum(axis=0) ** 2).sum())
