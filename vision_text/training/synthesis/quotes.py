"""Patches that say what labelled photographs say, in other fonts. A dictionary does not know which words are common."""

import re
from collections.abc import Callable, Sequence

import cv2
import numpy as np
from numpy.random import Generator

from vision_text.training.labels import Scene
from vision_text.training.synthesis import phrases
from vision_text.training.synthesis.lettering import lettered
from vision_text.training.synthesis.paint import Patch, blend, log_uniform, mottled, pick
from vision_text.training.synthesis.text import in_rows, painted

LONGEST = 28  # characters
CASES: tuple[Callable[[str], str], ...] = str, str, *phrases.CASES


class Quotes:
    def __init__(self, photos: Sequence[Scene]) -> None:
        texts = {line.text for photo in photos for line in photo.lines if line.text and not line.ignore}
        self._texts = sorted({re.sub(r"\d", "#", text) for text in texts})

    def sign(self, rng: Generator) -> Patch | None:
        lines = lettered([self._quote(rng) for _ in range(4)], int(log_uniform(rng, 18, 48)), rng)
        return painted(in_rows(lines, log_uniform(rng, 0.15, 0.8), rng), rng)

    def receipt(self, rng: Generator) -> Patch | None:
        """From a thermal or needle printer: coarse dots, worn in streaks and patches."""
        says = self._quote, self._quote, phrases.number, phrases.numbers, phrases.serial
        texts = [pick(says, rng)(rng) for _ in range(6)]
        lines = lettered(texts, int(log_uniform(rng, 13, 28)), rng, pick(("any", "fixed", "fixed"), rng), plain=True)
        if not lines:
            return None
        coarse, labels = in_rows(lines, log_uniform(rng, 0.2, 0.7), rng).cut(rng)
        dots = coarse > rng.uniform(50, 150)
        dots &= (rng.random(dots.shape) > rng.exponential(0.04)) & (rng.random(dots.shape[1]) > rng.exponential(0.02))
        zoom = 2 * log_uniform(rng, 0.65, 1.1), 2
        ink = cv2.resize(dots * np.uint8(255), None, fx=zoom[0], fy=zoom[1], interpolation=cv2.INTER_NEAREST)
        ink[1::2] //= pick((1, 1, 3), rng)
        wear = cv2.resize(rng.uniform(rng.uniform(0.3, 1), 1, (4, 24)), ink.shape[::-1])
        ink = cv2.GaussianBlur(ink, (0, 0), rng.uniform(0.5, 1.1)) * wear
        paint = blend(mottled(ink.shape, np.full(3, rng.uniform(200, 255)), rng), rng.uniform(0, 70, 3), ink)
        return Patch(paint, np.full(ink.shape, 255, np.uint8), [label.moved(np.diag([*zoom, 1])) for label in labels])

    def _quote(self, rng: Generator) -> str:
        """Some of a line's words, with other digits, and in any case."""
        words = (pick(self._texts, rng) if self._texts else phrases.phrase(LONGEST, rng)).split() or ["#"]
        first = int(rng.integers(len(words))) * int(rng.integers(2))
        text = " ".join(words[first : first + int(rng.integers(1, 5))])[:LONGEST].strip()
        return pick(CASES, rng)(re.sub("#", lambda _: str(rng.integers(10)), text))
