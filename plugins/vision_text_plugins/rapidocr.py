"""The default text reader: the PP-OCR recogniser that RapidOCR ships.

Only the model file is taken from the `rapidocr` package. Importing it would add most of a second and a log
handler, and its decoder hides the probabilities that `allow` needs.
"""

from collections.abc import Sequence
from importlib.util import find_spec
from itertools import groupby
from pathlib import Path
from threading import Lock
from typing import Any

import cv2
import numpy as np

from vision_text import ReaderUnavailable, Reading, UsageError, onnx_session, reader

BUNDLED_MODEL = "models/PP-OCRv6_rec_small.onnx"
LANGUAGES = {  # whose letters the bundled model has
    *("af", "ca", "cs", "cy", "da", "de", "en", "es", "et", "eu", "fi", "fr", "ga", "gl", "hr", "hu", "id", "is"),
    *("it", "ja", "la", "lt", "lv", "ms", "mt", "nl", "no", "pl", "pt", "ro", "sk", "sl", "sq", "sv", "sw", "tr", "zh"),
}
HEIGHT = 48
STEP = 8  # pixels of width for each output
SQUEEZE = 0.8  # of the width; the time goes with it, and the accuracy barely does
FAINT_SPACE = 0.08  # the model is shy of spaces
DOUBTFUL_END = 0.6  # the chance below which a character at an end is dropped
LOOKALIKES = ("0Oo〇○。", "1lI|丨")
PLAUSIBLE = 0.02  # an allowed character replaces a forbidden one only if it was at least this likely

Sign = tuple[str, float]  # a character and its chance


@reader(kind="text", image="colour", name="rapidocr", height=HEIGHT, thread_safe=True)
class RapidOcr:
    """`model` is a PP-OCR recogniser in ONNX that carries its alphabet, as RapidOCR's do."""

    def __init__(self, model: str | None = None, allow: str | None = None, lang: Sequence[str] = ()) -> None:
        if model is None and (lacking := [code for code in lang if code not in LANGUAGES]):
            raise UsageError(
                f"reader rapidocr cannot read the language {lacking[0]!r}: use --reader tesseract, "
                "or give it a model for that script with --reader-option rapidocr.model=FILE"
            )
        self._path, self._allow = Path(model) if model else _bundled_model(), allow
        self._lock = Lock()
        self._session: Any = None
        if model:
            self.prepare()

    def prepare(self) -> None:
        """Loads the model, which otherwise waits for the first line."""
        with self._lock:
            if self._session is None:
                session = onnx_session(self._path)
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
        self.prepare()
        width = STEP * max(4, round(crop.shape[1] * HEIGHT / crop.shape[0] * SQUEEZE / STEP))
        pixels = cv2.resize(crop, (width, HEIGHT), interpolation=cv2.INTER_AREA).transpose(2, 0, 1)[None]
        feed = {self._session.get_inputs()[0].name: pixels.astype(np.float32, order="C") / 127.5 - 1}
        words = self._words(self._session.run(None, feed)[0][0])
        if not words:
            return None
        # Empty text with a high confidence says that the line is upright, and holds nothing that is allowed.
        spelt = [word for word in words if all(sign for sign, _ in word)]
        mean = float(np.mean([chance for word in spelt or words for _, chance in word]))
        # The model is overconfident: below a mean of 0.8, which the cube makes a half, most readings are noise.
        text = " ".join("".join(sign for sign, _ in word) for word in spelt)
        return Reading(text.replace("°℃", "°C"), min(1.0, mean**3))  # it tends to read that ring twice

    def _words(self, chances: np.ndarray) -> list[list[Sign]]:
        """Greedy CTC decoding. A character that is not allowed, and has no likely substitute, is empty."""
        best, previous = chances.argmax(axis=1), 0
        signs: list[Sign] = []
        for index, run in groupby(range(len(best)), best.__getitem__):
            if index:
                step = max(run, key=chances[:, index].__getitem__)
                if signs and chances[previous:step, -1].max() > FAINT_SPACE:
                    signs.append((" ", 1.0))
                signs.append(self._restricted(self._alphabet[index], chances[step], index))
                previous = step
        # What the crop's ends show of a neighbour or a frame comes out as a doubtful character.
        # A digit stays, as a number without it would look just as right. So does a degree's unit, which has two forms.
        for end in (0,) if "°" in [sign for sign, _ in signs[-2:]] else (0, -1):
            if len(signs) > 3 and signs[end][0] and not signs[end][0].isdigit() and signs[end][1] < DOUBTFUL_END:
                del signs[end]
        return [list(word) for is_space, word in groupby(signs, lambda sign: sign[0].isspace()) if not is_space]

    def _restricted(self, sign: str, chances: np.ndarray, index: int) -> Sign:
        if self._allow is None:
            return sign, float(chances[index])
        # The allowed characters settle the doubt between shapes that are the same.
        chance = float(chances[self._lookalikes.get(sign, [index])].sum())
        if sign in self._allow or sign.isspace():
            return sign, chance
        substitute = max(self._allowed, key=chances.__getitem__, default=0)
        return self._alphabet[substitute] if chances[substitute] >= PLAUSIBLE else "", chance


def _bundled_model() -> Path:
    package = find_spec("rapidocr")
    if not (package and package.origin and (path := Path(package.origin).parent / BUNDLED_MODEL).exists()):
        raise ReaderUnavailable("reader rapidocr needs its engine: pip install 'rapidocr>=3.10,<3.11'")
    return path
