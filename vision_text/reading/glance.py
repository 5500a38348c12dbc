"""The `glance` reader: our own very small recogniser, for print in the letters, digits and signs of ASCII."""

import math
import string
from collections.abc import Sequence
from itertools import groupby, pairwise
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from vision_text_models import FOLDER

from vision_text.core.errors import UsageError
from vision_text.core.kernels import kernel
from vision_text.core.onnx import own_session
from vision_text.core.reader import Reading, reader

FORMAT = {"format": "vision-text glance", "version": "1"}
OTHER = "\ufffd"  # stands for any run of characters that the alphabet lacks
ALPHABET = ["", OTHER, " ", *string.digits, *string.ascii_letters, *string.punctuation]
SPACE = ALPHABET.index(" ")
HEIGHT, STEP = 24, 4  # pixels of an input, and of its width for each output
CROP_HEIGHT = 36  # larger, since shrinking it takes out the aliasing of the cut
STRETCH, SECOND_STRETCH = 1.1, 0.9  # of the width; the first gives narrow letters enough outputs
LIKELY, CERTAIN = 0.5, 0.97


def knows(languages: Sequence[str]) -> bool:
    return set(languages) <= {"en"}


def plane(crop: np.ndarray, width: int) -> np.ndarray:
    """The network's input for a line's crop: its most contrasted colour, with a mean of 0 and a deviation of 1."""
    small = cv2.resize(crop, (width, HEIGHT), interpolation=cv2.INTER_AREA)
    means, deviations = cv2.meanStdDev(small)
    best = deviations.argmax()
    return (small[..., best] - np.float32(means.item(best))) / np.float32(deviations.item(best) + 2)


class Glimpse(NamedTuple):
    text: str
    chance: float  # that its worst word is right, to the last character
    legibility: float  # the chance of a typical character
    foreign: float  # how many runs of other characters it expects
    upside_down: float  # the log-odds

    @property
    def confidence(self) -> float:
        return min(1.0, self.chance**0.5)


@reader(kind="text", image="colour", name="glance", height=CROP_HEIGHT, thread_safe=True)
class Glance:
    """`model` is a file from `vision-text train glance`."""

    def __init__(self, model: str | None = None, lang: Sequence[str] = ()) -> None:
        if not knows(lang):
            raise UsageError("reader glance reads only the language 'en': use --reader rapidocr")
        self._session = own_session(Path(model or FOLDER / "glance.onnx"), FORMAT)

    def __call__(self, crop: np.ndarray) -> Reading | None:
        seen = self.glimpse(crop)
        return None if OTHER in seen.text else Reading(seen.text, seen.confidence)

    def prepare(self) -> None:
        self.glimpse(np.zeros((HEIGHT, HEIGHT, 3), np.uint8))

    def glimpse(self, crop: np.ndarray) -> Glimpse:
        """A likely reading is checked at another width, which both confirms more lines and shows up slips."""
        first = self._seen(crop, STRETCH)
        if not LIKELY < first.chance < CERTAIN:
            return first
        second = self._seen(crop, SECOND_STRETCH)
        agrees = second.text == first.text and second.chance > LIKELY
        return first._replace(chance=max(first.chance, second.chance) if agrees else LIKELY)

    def _seen(self, crop: np.ndarray, stretch: float) -> Glimpse:
        width = STEP * max(4, round(crop.shape[1] / len(crop) * HEIGHT * stretch / STEP))
        (signs,), (upside_down,) = self._session.run(None, {"plane": plane(crop, width)[None, None]})
        best = signs.argmax(axis=1).tolist()
        starts = [step for step in range(1, len(best)) if best[step] == SPACE != best[step - 1]]
        words = [_word(signs[start:stop], best[start:stop]) for start, stop in pairwise([0, *starts, len(best)])]
        text, chances = "".join(word for word, _ in words), [chance for _, chance in words]
        # A lone character, however clear, may be a 0 or an O.
        legibility = math.prod(chance ** (1 / max(2, len(text))) for chance in chances)
        foreign = float(np.exp(signs[:, ALPHABET.index(OTHER)]).sum())
        return Glimpse(" ".join(text.split()), min(chances), legibility, foreign, float(upside_down))


def _word(signs: np.ndarray, best: list[int]) -> tuple[str, float]:
    spelt = [index for index, _ in groupby(best) if index]
    path = np.zeros(2 * len(spelt) + 1, np.int64)
    path[1::2] = spelt
    return "".join(ALPHABET[index] for index in spelt), _chance(signs, path, np.zeros(len(path)))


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
