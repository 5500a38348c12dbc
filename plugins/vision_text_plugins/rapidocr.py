"""The default text reader: the PP-OCR recogniser that RapidOCR ships.

Only the model file is taken from the `rapidocr` package. Importing it would add most of a second and a log
handler, and its decoder hides the probabilities that `allow` needs.
"""

import math
import re
import unicodedata
from collections.abc import Sequence
from importlib.util import find_spec
from itertools import groupby
from pathlib import Path
from threading import Lock
from typing import Any

import cv2
import numpy as np

from vision_text import ReaderUnavailable, Reading, UsageError, onnx_session, quantised_session, reader

LANGUAGES = {  # whose letters the bundled model has
    *("af", "ca", "cs", "cy", "da", "de", "en", "es", "et", "eu", "fi", "fr", "ga", "gl", "hr", "hu", "id", "is"),
    *("it", "ja", "la", "lt", "lv", "ms", "mt", "nl", "no", "pl", "pt", "ro", "sk", "sl", "sq", "sv", "sw", "tr", "zh"),
}
HEIGHT = 48
STEP = 8  # pixels of width for each output
SQUEEZE = 0.8  # of the width; the time goes with it, and the accuracy barely does
SHYNESS = 16  # by which the model understates the odds of a space
LOOKALIKES = ("0Oo〇○。", "1lI|丨")
PLAUSIBLE = 0.02  # an allowed character replaces a forbidden one only if it was at least this likely

Sign = tuple[str, float]  # a character and its chance


@reader(kind="text", image="colour", name="rapidocr", height=HEIGHT, thread_safe=True)
class RapidOcr:
    """`model` is a PP-OCR recogniser in ONNX that carries its alphabet, as RapidOCR's do. It runs as it is,
    while the bundled one runs in 8 bits.
    """

    def __init__(self, model: str | None = None, allow: str | None = None, lang: Sequence[str] = ()) -> None:
        if model is None and (lacking := [code for code in lang if code not in LANGUAGES]):
            raise UsageError(
                f"reader rapidocr cannot read the language {lacking[0]!r}: use --reader tesseract, "
                "or give it a model for that script with --reader-option rapidocr.model=FILE"
            )
        self._path, self._allow = Path(model) if model else bundled_model("rec"), allow
        self._open = onnx_session if model else quantised_session
        self._lock = Lock()
        self._session: Any = None
        if model:
            self.prepare()

    def prepare(self) -> None:
        """Loads the model, which otherwise waits for the first line."""
        with self._lock:
            if self._session is None:
                session = self._open(self._path)
                characters = session.get_modelmeta().custom_metadata_map.get("character")
                if characters is None:
                    raise ReaderUnavailable(f"{self._path}: this model does not carry its alphabet")
                self._alphabet = ["", *characters.splitlines(), " "]
                self._allowed = [
                    index for index, sign in enumerate(self._alphabet) if sign and sign in (self._allow or "")
                ]
                groups = (
                    [index for index, sign in enumerate(self._alphabet) if sign and sign in group]
                    for group in LOOKALIKES
                )
                self._lookalikes = {self._alphabet[index]: group for group in groups for index in group}
                self._session = session

    def __call__(self, crop: np.ndarray) -> Reading | None:
        signs, complete = self._decoded(self._chances(crop, SQUEEZE))
        text, chance = "".join(sign for sign, _ in signs), complete * math.prod(chance for _, chance in signs)
        return Reading(_tidied(text), min(1.0, chance)) if text else None

    def emissions(self, crop: np.ndarray) -> tuple[Sequence[str], np.ndarray]:
        """The alphabet, whose first sign is CTC's blank, and the chance of each sign at each step along the line."""
        chances = self._chances(crop, 1)  # few lines come here, and those are the doubtful ones
        chances[:, -1] *= SHYNESS
        return self._alphabet, chances / chances.sum(axis=1, keepdims=True)

    def _chances(self, crop: np.ndarray, squeeze: float) -> np.ndarray:
        self.prepare()
        width = STEP * max(4, round(crop.shape[1] * HEIGHT / crop.shape[0] * squeeze / STEP))
        pixels = cv2.resize(crop, (width, HEIGHT), interpolation=cv2.INTER_AREA).transpose(2, 0, 1)[None]
        feed = {self._session.get_inputs()[0].name: pixels.astype(np.float32, order="C") / 127.5 - 1}
        return self._session.run(None, feed)[0][0]

    def _decoded(self, chances: np.ndarray) -> tuple[list[Sign], float]:
        """Greedy CTC decoding, and the chance that nothing is missing between its characters."""
        best, previous = chances.argmax(axis=1), 0
        signs: list[Sign] = []
        complete, last = 1.0, 0
        for index, run in [*((index, [*run]) for index, run in groupby(range(len(best)), best.__getitem__)), (-1, [])]:
            if index in (0, len(self._alphabet) - 1):  # a blank or a space
                continue
            step = max(run, key=chances[:, index].__getitem__, default=len(best))
            between = chances[previous:step]
            complete *= float(between[:, [*{0, -1, index, last}]].sum(axis=1).min(initial=1))
            if signs and run and (space := float(between[:, -1].max())) > 0:
                odds = SHYNESS * space / (SHYNESS * space + 1 - space)
                signs += [(" ", odds)] * (odds > 0.5)
                complete *= max(odds, 1 - odds)
            if run:
                signs.append(self._restricted(self._alphabet[index], chances[step], index))
            previous, last = step, index
        return signs, complete

    def _restricted(self, sign: str, chances: np.ndarray, index: int) -> Sign:
        if self._allow is None:
            return sign, float(chances[index])
        # The allowed characters settle the doubt between shapes that are the same.
        chance = float(chances[self._lookalikes.get(sign, [index])].sum())
        if sign in self._allow or sign.isspace():
            return sign, chance
        substitute = max(self._allowed, key=chances.__getitem__, default=0)
        return self._alphabet[substitute] if chances[substitute] >= PLAUSIBLE else sign, chance


def _tidied(text: str) -> str:
    """The model has several signs for one shape. Full-width ones belong only among Chinese or Japanese."""
    text = re.sub("°?℃", "°C", text)  # it tends to read the ring twice
    if any(unicodedata.east_asian_width(sign) == "W" for sign in text):
        return text
    return re.sub("[！-～￠-￦]", lambda wide: unicodedata.normalize("NFKC", wide[0]), text)


def bundled_model(task: str) -> Path:
    """The file of the recogniser, "rec", or of the detector, "det"."""
    package, name = find_spec("rapidocr"), f"models/PP-OCRv6_{task}_small.onnx"
    if not (package and package.origin and (path := Path(package.origin).parent / name).exists()):
        raise ReaderUnavailable("reader rapidocr needs its engine: pip install 'rapidocr>=3.10,<3.11'")
    return path
