"""Parts a line into the words that the glance is sure of, and the stretch between them that needs a better reader."""

import math
from itertools import groupby, takewhile
from typing import NamedTuple

import cv2
import numpy as np

from vision_text.reading.text.network import ALPHABET, FOREIGN, OTHER, Glimpse

SURE = 0.985  # the chance of a word, with the spaces around it
LEAST_CONTEXT = 4  # characters; with fewer, a reader cannot tell O from 0
SPACE = ALPHABET.index(" ")


class Word(NamedTuple):
    text: str
    chance: float
    first: int  # the steps of its first and its last character
    last: int

    @property
    def is_sure(self) -> bool:
        return self.chance >= SURE and OTHER not in self.text and FOREIGN not in self.text


class Parted(NamedTuple):
    crop: np.ndarray  # what is left to read
    before: str = ""
    after: str = ""
    chance: float = 1.0  # of both

    def around(self, text: str) -> str:
        return " ".join(f"{self.before} {text} {self.after}".split())


def parted(crop: np.ndarray, seen: Glimpse) -> Parted:
    """A line without a doubtful word stays whole, since the doubt is then about all of it."""
    words = _words(seen)
    if all(word.is_sure for word in words):
        return Parted(crop)
    start, kept = (len([*takewhile(lambda word: word.is_sure, each)]) for each in (words, reversed(words)))
    stop = len(words) - kept
    while sum(len(word.text) for word in words[start:stop]) < LEAST_CONTEXT and stop - start < len(words):
        start, stop = (start - 1, stop) if start else (start, stop + 1)
    zoom = crop.shape[1] / len(seen.signs)
    left = _gap(crop, zoom, *words[start - 1 : start + 1]) if start else 0
    right = _gap(crop, zoom, *words[stop - 1 : stop + 1]) if stop < len(words) else crop.shape[1]
    before, after = (" ".join(word.text for word in side) for side in (words[:start], words[stop:]))
    chance = math.prod(word.chance for word in words[:start] + words[stop:])
    return Parted(np.ascontiguousarray(crop[:, left:right]), before, after, chance)


def _words(seen: Glimpse) -> list[Word]:
    best = seen.signs.argmax(axis=1)
    runs = groupby(np.flatnonzero(best).tolist(), lambda step: best[step] == SPACE)
    spans = [((steps := [*run])[0], steps[-1]) for is_space, run in runs if not is_space]
    words = []
    starts, stops = [-1, *(last for _, last in spans)], [*(first for first, _ in spans[1:]), len(best)]
    for start, (first, last), stop in zip(starts, spans, stops, strict=False):
        own = Glimpse(seen.signs[start + 1 : stop], seen.ways)
        spaced = " " * (start >= 0) + own.text + " " * (stop < len(best))
        words.append(Word(own.text, own.chance(spaced), first, last))
    return words


def _gap(crop: np.ndarray, zoom: float, left: Word, right: Word) -> int:
    """The column in the middle of the space between two words, where the fewest edges are."""
    start, stop, rim = int(left.last * zoom), int((right.first + 1) * zoom), len(crop) // 6
    edges = np.abs(np.diff(crop[rim:-rim, start:stop].astype(np.float32), axis=1)).sum(axis=(0, 2))
    return start + 1 + int(cv2.GaussianBlur(edges[None], (0, 0), len(crop) / 12).argmin())
