"""Crops of single lines with their text, framed as loosely as the line stage frames them."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from vision_text.core.crops import cut
from vision_text.core.errors import InputError
from vision_text.core.geometry import axes, quad_of_xyxy, sides
from vision_text.core.pyramid import Pyramid
from vision_text.reading.lines import END_MARGIN, SIDE_MARGIN
from vision_text.sources.images import load_image
from vision_text.training.labels import Scene
from vision_text.training.synthesis.camera import photographed
from vision_text.training.synthesis.fonts import families, pick_font
from vision_text.training.synthesis.paint import log_uniform, pick, printed
from vision_text.training.synthesis.phrases import phrase, with_foreign_sign
from vision_text.training.synthesis.text import han_phrase, ink_of

DICTIONARY = Path("/usr/share/dict/words")
FONT_SIZE = 32
DRAWN_LINES = 400_000  # drawing letters is slow, so each line is seen in several ways
PHOTO_SHARE, EMPTY_SHARE = 0.16, 0.03


class Crop(NamedTuple):
    image: np.ndarray
    text: str

    @property
    def aspect(self) -> float:
        return self.image.shape[1] / self.image.shape[0]


class Crops:
    """Draws a crop at random: a photographed word, a piece of a photograph without text, or a synthetic line."""

    def __init__(self, photos: Sequence[Scene], words: dict[Path, str], seed: int) -> None:
        labels = [(photo, label) for photo in photos for label in dict.fromkeys([*photo.labels, *photo.lines])]
        self._photographed = [
            (photo.pyramid, label.quad, label.text)
            for photo, label in labels
            if label.kind == "text" and label.text and not label.ignore
        ]
        for path, text in words.items():
            pyramid = Pyramid(load_image(path))
            inset = 0.07 * pyramid.size[1]
            self._photographed.append((pyramid, quad_of_xyxy(inset, inset, *np.subtract(pyramid.size, inset)), text))
        self._photographed = [each for each in self._photographed if 0.3 < np.divide(*sides(each[1])) < 12]
        self._backgrounds = [photo.pyramid for photo in photos if not photo.labels]
        if not DICTIONARY.exists():
            raise InputError(f"{DICTIONARY} is missing: apt install wamerican")
        known = [word for word in DICTIONARY.read_text().split() if word.isascii() and word.isalpha()]
        self._vocabulary = known + 4 * [text for _, _, text in self._photographed if text.isascii() and text.isalpha()]
        self._seed, self._line = seed, cache(self._drawn)

    def __call__(self, rng: Generator) -> Crop:
        kind = rng.random()
        if kind < PHOTO_SHARE and self._photographed:
            pyramid, quad, text = pick(self._photographed, rng)
            image = _framed(pyramid, quad, min(sides(quad)[1] * 1.3, log_uniform(rng, 16, 56)), rng)
            image = 255 - image if rng.random() < 0.5 else image
            return Crop(photographed(image, rng) if len(image) > 26 and rng.random() < 0.5 else image, text)
        if kind > 1 - EMPTY_SHARE and self._backgrounds:
            return Crop(self._scenery(int(log_uniform(rng, 24, 150)), 24, rng), "")
        ink, text, accents = self._line(int(rng.integers(DRAWN_LINES)))
        among, quad = self._among_others(ink, rng)
        quad[:2, 1] += accents * rng.uniform(0.3, 1)  # the line stage leaves out most of what sits above capitals
        paint = Pyramid(printed(among, [], rng, on_panel=True).paint)
        image = _framed(paint, quad, log_uniform(rng, 19, 50), rng, stretch=log_uniform(rng, 0.65, 1.2))
        if self._backgrounds and rng.random() < 0.4:
            share = rng.uniform(0, 0.3)
            image = cv2.addWeighted(image, 1 - share, self._scenery(image.shape[1], len(image), rng), share, 0)
        return Crop(photographed(image, rng) if rng.random() < 0.75 else image, text)

    def _drawn(self, number: int) -> tuple[np.ndarray, str, int]:
        """The ink of a line, its text, and the rows by which accents rise above the letters."""
        rng = np.random.default_rng([self._seed, number, 1])
        script = rng.choice(["latin", "european", "han", "segments"], p=[0.79, 0.15, 0.05, 0.01])
        script, text = script if script in families() else "latin", phrase(self._vocabulary, rng)
        plain = text
        if script == "european":
            text = with_foreign_sign(text, rng)
        elif script == "han":
            text = han_phrase(int(rng.integers(1, 6)), rng) + text[: pick((0, 0, 3), rng)].strip()
        elif script == "segments":
            text = f"{rng.uniform(0, 10 ** rng.integers(1, 6)):.{rng.integers(3)}f}"
        font = pick_font(script, FONT_SIZE, rng)
        if font.getbbox("p")[3] < font.getbbox("x")[3] + 2:  # it has only capitals
            text = text.upper()
        spacing = pick((0, 0, 0, 0, 0, 0, -0.03, 0.05, 0.12, 0.25), rng)
        ink = ink_of(text, font, spacing, space=1 if spacing else rng.uniform(0.6, 1.2))
        accents = int(font.getbbox(plain)[1] - font.getbbox(text)[1]) if script == "european" else 0
        return (
            (ink, text, min(accents, len(ink) // 4))
            if len(ink) > 10 and ink.any()
            else self._drawn(number + DRAWN_LINES)
        )

    def _among_others(self, ink: np.ndarray, rng: Generator) -> tuple[np.ndarray, np.ndarray]:
        """A larger mask, with the edges of neighbouring lines and of a frame, and the line's quad in it."""
        (height, width), room = ink.shape, len(ink) // 2
        mask = cv2.copyMakeBorder(ink, room, room, height, height, cv2.BORDER_CONSTANT)
        for upwards in (mask[room - 1 :: -1], mask[room + height :]):
            gap, kind = int(height * rng.uniform(0.06, 0.4)), rng.random()
            if kind < 0.25:
                upwards[gap:] = np.roll(mask[room : 2 * room - gap], rng.integers(width), axis=1)
            elif kind < 0.33:
                upwards[gap : gap + rng.integers(1, room)] = 255
        for outwards in (mask[:, height - 1 :: -1], mask[:, height + width :]):
            if rng.random() < 0.1:
                outwards[:, int(height * rng.uniform(0.15, 0.5)) :][:, : rng.integers(2, height)] = 255
        if rng.random() < 0.25:  # bolder
            mask = cv2.dilate(mask, np.ones(rng.integers(1, 3, 2), np.uint8))
        return mask, quad_of_xyxy(height, room, height + width, room + height)

    def _scenery(self, width: int, height: int, rng: Generator) -> np.ndarray:
        pyramid = pick(self._backgrounds, rng)
        corner = rng.uniform(0, 0.8, 2) * pyramid.size
        quad = quad_of_xyxy(*corner, *corner + np.multiply((width, height), log_uniform(rng, 0.5, 3)))
        return cut(pyramid, quad, (width, height))


def _framed(pyramid: Pyramid, quad: np.ndarray, height: float, rng: Generator, stretch: float = 1) -> np.ndarray:
    """The line with uneven margins, a little slanted and tilted, in a crop of about this height."""
    length, thickness = sides(quad)
    along, down = axes(quad)
    outwards = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]])
    ends = (END_MARGIN * rng.uniform(0.2, 1.5, 2))[[0, 1, 1, 0]] / stretch + rng.normal(0, 0.07) * np.array([1, -1] * 2)
    rims = (SIDE_MARGIN * rng.uniform(0.2, 1.9, 2))[[0, 0, 1, 1]] + rng.normal(0, 0.05, 4)
    loose = quad + (np.column_stack([ends, rims]) * outwards) @ np.array([along * thickness / length, down])
    rows = max(8, int(height))
    columns = max(8, int(rows * np.divide(*sides(loose)) * stretch * rng.uniform(0.9, 1.1)))
    return cut(pyramid, loose.astype(np.float32), (columns, rows))
