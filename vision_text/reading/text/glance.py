"""The `glance` reader: our own very small recogniser, for print in ASCII and the common accented letters."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from vision_text.core.errors import UsageError
from vision_text.core.reader import Reading, reader
from vision_text.reading.text.network import ALPHABET, CROP_HEIGHT, FOREIGN, OTHER, GlanceNetwork

STRETCH = 1.0  # narrower than the look that settles the way up, so that the two check each other


def knows(languages: Sequence[str]) -> bool:
    return set(languages) <= {"en"}


@reader(kind="text", image="colour", name="glance", height=CROP_HEIGHT, thread_safe=True)
class Glance:
    """`model` is a file from `vision-text train glance`."""

    def __init__(self, model: str | None = None, allow: str | None = None, lang: Sequence[str] = ()) -> None:
        if not knows(lang):
            raise UsageError("reader glance reads only the language 'en': use --reader rapidocr")
        self._network = GlanceNetwork(Path(model)) if model else GlanceNetwork()
        self._allowed = {" ", *(allow or ALPHABET)} - {OTHER, FOREIGN}

    def __call__(self, crop: np.ndarray) -> Reading | None:
        seen = self._network(crop, STRETCH)
        reading = Reading(seen.text, seen.sureness)
        return reading if self._allowed.issuperset(reading.text) else None

    def emissions(self, crop: np.ndarray) -> tuple[Sequence[str], np.ndarray]:
        chances = np.exp(self._network(crop, STRETCH).signs)
        return ALPHABET[: chances.shape[1]], chances

    def prepare(self) -> None:
        self(np.zeros((CROP_HEIGHT, CROP_HEIGHT, 3), np.uint8))
