"""Stands between the pipeline and a reader, so that a faulty reader cannot take a stream down."""

import inspect
import logging
from collections.abc import Callable, Sequence
from contextlib import nullcontext, suppress
from threading import Lock
from typing import Any

import numpy as np

from vision_text.core.errors import UsageError
from vision_text.core.reader import Reading
from vision_text.core.workers import Workers
from vision_text.reading.binarize import STYLES

log = logging.getLogger(__name__)


def name_of(reader: Any) -> str:
    return str(getattr(reader, "name", None) or getattr(reader, "__name__", type(reader).__name__))


class GuardedReader:
    """Always answers with a list of valid readings. Each kind of fault is logged once."""

    def __init__(self, reader: Any) -> None:
        self.reader = reader
        self.name = name_of(reader)
        self.kind: str = getattr(reader, "kind", "text")
        self.image: str = getattr(reader, "image", "colour")
        self.height: int = getattr(reader, "height", 48)
        self.thread_safe = getattr(reader, "thread_safe", False)
        self.takes_batches = hasattr(reader, "read_batch")
        self._lock = nullcontext() if self.thread_safe else Lock()
        self._reported: set[type] = set()
        self.faults = 0
        if not (callable(reader) or self.takes_batches):
            raise UsageError(f"{reader!r} is not a reader: it cannot be called with a crop")
        if self.image not in STYLES:
            raise UsageError(f"reader {self.name} asks for the image {self.image!r}; there are: {', '.join(STYLES)}")
        self.has_emissions = hasattr(reader, "emissions")
        self._hints = _parameters(reader) if callable(reader) else ()

    def prepare(self) -> None:
        """Lets a reader that loads its engine late do so now."""
        try:
            getattr(self.reader, "prepare", lambda: None)()
        except Exception as error:
            self._report(error)

    def read(self, crop: np.ndarray, **hints: Any) -> list[Reading]:
        """A reader is given those `hints` that it has parameters for."""
        hint = {name: value for name, value in hints.items() if name in self._hints}
        batched = getattr(self.reader, "read_batch", None)
        return self._guarded(lambda: batched([crop]) if batched else [self.reader(crop, **hint)], 1)[0]

    def read_all(self, crops: Sequence[np.ndarray], pool: Workers) -> list[list[Reading]]:
        if crops and self.takes_batches:
            return self._guarded(lambda: self.reader.read_batch(crops), len(crops))
        return serving([self], pool).map(self.read, crops)

    def emissions(self, crop: np.ndarray) -> tuple[Sequence[str], np.ndarray] | None:
        try:
            with self._lock:
                alphabet, chances = self.reader.emissions(crop)
            if np.ndim(chances) != 2 or np.shape(chances)[1] > len(alphabet) or alphabet[0]:
                raise ValueError("its emissions are not an alphabet that starts with '', and chances for each step")
            return alphabet, np.asarray(chances)
        except Exception as error:
            self._report(error)
            return None

    def _guarded(self, call: Callable[[], Any], count: int) -> list[list[Reading]]:
        try:
            with self._lock:
                answers = [_checked(answer) for answer in call()]
            if len(answers) != count:
                raise TypeError(f"it gave {len(answers)} answers for {count} crops")
            return answers
        except Exception as error:
            self._report(error)
            return [[] for _ in range(count)]

    def _report(self, error: Exception) -> None:
        self.faults += 1
        if type(error) not in self._reported:
            self._reported.add(type(error))
            log.error("reader %s failed, and its crops are passed on: %s: %s", self.name, type(error).__name__, error)


def serving(readers: Sequence[GuardedReader], pool: Workers) -> Workers:
    """A reader that is not thread-safe stays on the caller's thread."""
    return pool if all(reader.thread_safe for reader in readers) else Workers(1)


def _parameters(function: Callable[..., Any]) -> tuple[str, ...]:
    with suppress(ValueError):  # compiled functions may have no signature
        return tuple(inspect.signature(function).parameters)
    return ()


def _checked(answer: Any) -> list[Reading]:
    readings = [] if answer is None else answer if isinstance(answer, list) else [answer]
    for reading in readings:
        if not isinstance(reading, Reading) or not isinstance(reading.text, str):
            raise TypeError(f"it returned {reading!r}, not a Reading of a string")
        if not 0 <= reading.confidence <= 1:
            raise ValueError(f"its confidence {reading.confidence} is not between 0 and 1")
        if reading.quad is not None and not (np.shape(reading.quad) == (4, 2) and np.isfinite(reading.quad).all()):
            raise ValueError("its quad is not four (x, y) corners")
        if not isinstance(reading.bytes, bytes | None) or not isinstance(reading.format, str | None):
            raise TypeError("its bytes or its format have the wrong type")
    return readings
