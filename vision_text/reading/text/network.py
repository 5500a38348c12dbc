"""Runs the glance network, a very small recogniser that spells Western European print and tells how a line lies."""

import math
import string
import unicodedata
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import groupby, product
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from vision_text_models import FOLDER

from vision_text.core.kernels import kernel
from vision_text.core.onnx import own_session

FORMAT = {"format": "vision-text glance", "version": "3"}
OTHER = "\ufffd"  # stands for a run of rarer accents, symbols, Chinese or Japanese
FOREIGN = "\ufffc"  # and this for a run of letters that RapidOCR lacks too
ACCENTED = "àáâãäåçèéêëìíîïñòóôõöøùúûüßÀÁÄÇÈÉÍÑÓÖÚÜ€£°"
# Version 1 ends before FOREIGN, and version 2 after it.
ALPHABET = ["", OTHER, " ", *string.digits, *string.ascii_letters, *string.punctuation, FOREIGN, *ACCENTED]
FOREIGN_SCRIPTS = ("CYRILLIC", "HANGUL", "ARABIC", "HEBREW", "THAI", "DEVANAGARI")
LOOKALIKES: dict[int, int | str] = {
    **str.maketrans("АВЕКМНОРСТХаеорсухΑΒΕΖΗΙΚΜΝΟΡΤΥΧο−", "ABEKMHOPCTXaeopcyxABEZHIKMNOPTYXo-")
}
LOOKALIKES |= {ord("℃"): "°C"}
SAME_SHAPES = "0Oo", "1lI|"
HEIGHT, STEP = 24, 4  # pixels of an input, and of its width for each output
CROP_HEIGHT = 36  # larger, since shrinking it takes out the aliasing of the cut
STRETCH = 1.1  # of the width, which gives narrow letters enough outputs
CLEAR_ODDS = 1000


class Way(NamedTuple):
    """How a line lies in its crop."""

    is_stacked: bool = False  # its letters stand one below the other
    is_mirrored: bool = False
    is_turned: bool = False  # by half a circle

    def applied(self, crop: np.ndarray) -> np.ndarray:
        """Mirrors and turns a crop, which also undoes that."""
        return crop[:: -1 if self.is_turned else 1, :: -1 if self.is_turned != self.is_mirrored else 1]


WAYS = [Way(*flags) for flags in product((False, True), repeat=3)]


def plane(crop: np.ndarray, width: int) -> np.ndarray:
    """The network's input for a line's crop: its most contrasted colour, with a mean of 0 and a deviation of 1."""
    small = cv2.resize(crop, (width, HEIGHT), interpolation=cv2.INTER_AREA)
    means, deviations = cv2.meanStdDev(small)
    best = deviations.argmax()
    return (small[..., best] - np.float32(means.item(best))) / np.float32(deviations.item(best) + 2)


def spelling(text: str) -> str:
    """A text in the network's alphabet."""
    runs = groupby(map(_sign, text.translate(LOOKALIKES)))
    return "".join(sign if sign in (OTHER, FOREIGN) else "".join(run) for sign, run in runs)


def indices(text: str) -> list[int]:
    return [ALPHABET.index(sign) for sign in spelling(text)]


@cache
def _sign(character: str) -> str:
    name = unicodedata.name(character, "")
    is_vietnamese = "\u1ea0" <= character <= "\u1ef9"
    if is_vietnamese or name.startswith(FOREIGN_SCRIPTS) or (name.startswith("GREEK") and " WITH " in name):
        return FOREIGN
    return character if character in ALPHABET else OTHER


@dataclass(frozen=True)
class Glimpse:
    """What the network makes of one crop."""

    signs: np.ndarray  # (steps, alphabet): log-chances
    ways: np.ndarray  # the log-chance of each of WAYS

    @cached_property
    def text(self) -> str:
        """The likeliest sign at each step."""
        return " ".join("".join(ALPHABET[index] for index, _ in groupby(self.signs.argmax(axis=1).tolist())).split())

    @cached_property
    def sureness(self) -> float:
        return self.chance(self.text)

    @property
    def legibility(self) -> float:
        """The chance of a typical character."""
        return self.sureness ** (1 / len(self.text)) if self.text else 0.0

    def chance(self, text: str) -> float:
        """That the crop shows this text."""
        path = np.zeros(2 * len(spelt := indices(text)) + 1, np.int64)
        path[1::2] = spelt
        path[path >= self.signs.shape[1]] = ALPHABET.index(OTHER)  # for a network of an earlier version
        return min(1.0, _chance(self.signs, path, np.zeros(len(path))))

    def respaced(self, text: str, chance: float) -> str:
        """Another reader's text, without the spaces that this network denies far more firmly than that one is sure."""
        if text == self.text or text.replace(" ", "") != self.text.replace(" ", ""):
            return text
        for gap in reversed([at for at, sign in enumerate(text) if sign == " "]):
            joined = text[:gap] + text[gap + 1 :]
            text = joined if self.chance(joined) * (1 - chance) > CLEAR_ODDS * self.chance(text) * chance else text
        return text

    def within(self, allow: str) -> "Glimpse":
        """The allowed characters settle the doubt between shapes that are the same."""
        signs = self.signs.copy()
        for group in SAME_SHAPES:
            if allowed := [ALPHABET.index(sign) for sign in group if sign in allow]:
                others = [ALPHABET.index(sign) for sign in group if sign not in allow]
                signs[:, allowed[0]] = np.logaddexp.reduce(signs[:, [allowed[0], *others]], axis=1)
                signs[:, others] = -np.inf
        return Glimpse(signs, self.ways)

    def peak(self, sign: str) -> float:
        """The highest chance that a sign has at any step."""
        return math.exp(self.signs[:, ALPHABET.index(sign)].max())


class GlanceNetwork:
    def __init__(self, path: Path = FOLDER / "glance.onnx") -> None:
        self._session = own_session(path, FORMAT)

    def __call__(self, crop: np.ndarray, stretch: float = STRETCH) -> Glimpse:
        width = STEP * max(4, round(crop.shape[1] / len(crop) * HEIGHT * stretch / STEP))
        (signs,), (ways,) = self._session.run(None, {"plane": plane(crop, width)[None, None]})
        return Glimpse(signs, ways)


@kernel
def _chance(signs: np.ndarray, path: np.ndarray, reached: np.ndarray) -> float:
    """Summed over every way to spread a text over the steps (CTC). `path` has a blank around each character."""
    reached[0] = 1
    for step in range(len(signs)):
        for at in range(len(path) - 1, -1, -1):
            total = reached[at] + (reached[at - 1] if at else 0)
            if at > 1 and path[at] != path[at - 2]:
                total += reached[at - 2]
            reached[at] = total * math.exp(signs[step, path[at]]) if total > 1e-30 else 0
    return reached[-1] + (reached[-2] if len(path) > 1 else 0)
